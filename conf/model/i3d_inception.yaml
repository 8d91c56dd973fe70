# @package _global_
# The I3D of WLASL's and ASL Citizen's tables. The i3d_r50 models are ResNets, and not this.
defaults:
  - override /recipe: i3d_inception
model:
  name: i3d_inception
  weights: kinetics400
  family: resnet  # for the other recipes' rates
sampler:
  frames: 64
  interval: 1
