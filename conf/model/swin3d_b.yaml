name: swin3d_b
weights: kinetics400
family: swin
