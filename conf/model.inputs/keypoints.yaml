# @package _global_
# Skeletons, sampled and augmented as for pose_conv.
defaults:
  - override /sampler: uniform
  - override /recipe: pose
model:
  inputs: keypoints
sampler:
  frames: 12
trainer:
  batch_size: 32
