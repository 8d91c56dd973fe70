name: i3d_r50
weights: kinetics400
family: resnet
