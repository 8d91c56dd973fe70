# @package _global_
# MediaPipe's 75 points as they lie in the picture, which the published baselines read.
defaults:
  - override /sampler: uniform
  - override /recipe: plain
model:
  inputs: landmarks
