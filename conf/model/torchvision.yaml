# One of torchvision's video models.
name: r2plus1d_18
library: torchvision
weights: null  # the published ones
family: library
size: null  # that of the weights
