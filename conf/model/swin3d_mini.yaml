name: swin3d_mini
weights: none
family: swin
size: 48
