# A ResNet-50. The I3D of published sign-language tables is i3d_inception.
name: i3d_r50_nonlocal
weights: kinetics400
family: resnet
