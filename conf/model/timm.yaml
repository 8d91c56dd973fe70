# Any of timm's image models on each frame, and a temporal head: +model.options.temporal=gru
name: resnet18.a1_in1k
library: timm
weights: null  # the published ones
family: library
size: null  # that of the weights
