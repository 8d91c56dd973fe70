name: resnet3d_mini
weights: none
family: resnet
rates: mini
size: 48
