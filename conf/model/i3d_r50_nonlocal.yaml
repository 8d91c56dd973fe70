name: i3d_r50_nonlocal
weights: kinetics400
family: resnet
