name: swin3d_s
weights: kinetics400
family: swin
