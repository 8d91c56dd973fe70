name: swin3d_mini
weights: none
family: swin
rates: mini
size: 48
