name: slow_r50
weights: kinetics400
family: resnet
