name: x3d_m
weights: kinetics400
family: resnet
