name: resnet3d_mini
weights: none
