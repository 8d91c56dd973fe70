name: r3d_18
weights: kinetics400
family: resnet
