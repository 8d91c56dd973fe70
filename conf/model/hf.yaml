# VideoMAE, TimeSformer, ViViT, V-JEPA 2 or X-CLIP from transformers: a name on the hub, or a folder.
name: microsoft/xclip-base-patch32
library: hf
weights: null  # the published ones
family: library
size: null  # that of the weights
