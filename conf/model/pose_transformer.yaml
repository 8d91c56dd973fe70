# @package _global_
defaults:
  - override /sampler: uniform
  - override /recipe: pose
model:
  name: pose_transformer
  weights: none
  family: pose
  inputs: keypoints
sampler:
  frames: 12
trainer:
  batch_size: 32
