name: x3d_m
weights: kinetics400
