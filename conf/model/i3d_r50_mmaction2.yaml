name: i3d_r50_mmaction2
weights: imagenet
family: resnet
