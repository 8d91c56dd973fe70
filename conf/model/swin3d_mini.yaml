name: swin3d_mini
weights: none
