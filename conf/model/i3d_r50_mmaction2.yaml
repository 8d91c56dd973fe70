# A ResNet-50. The I3D of published sign-language tables is i3d_inception.
name: i3d_r50_mmaction2
weights: imagenet
family: resnet
