name: tsm_resnet18
weights: imagenet
family: resnet
