# @package _global_
# A transformer that ignores the order of frames.
defaults:
  - override /sampler: uniform
  - override /recipe: spoter
model:
  name: spoter
  weights: none
  family: pose
  inputs: landmarks
sampler:
  frames: 64
pose:
  trim: false
  mirror_view: false
  bridge_seconds: 0
