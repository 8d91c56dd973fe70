name: swin3d_t
weights: kinetics400
family: swin
