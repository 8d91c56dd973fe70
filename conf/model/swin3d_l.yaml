name: swin3d_l
weights: kinetics400
family: swin
