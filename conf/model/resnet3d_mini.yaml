name: resnet3d_mini
weights: none
family: resnet
size: 48
