# @package _global_
# A frozen DINOv2-S on crops of the hands; see docs/hand-crops.md.
defaults:
  - override /sampler: uniform
  - override /recipe: crops
model:
  name: hand_crops
  weights: pretrained
  family: crops
  inputs: crops
  size: 98  # of a crop: 7 x 7 patches
  method: slr_bench.runs.cached.CachedTraining
sampler:
  frames: 8
  views: 2  # frames x views moments are cut and encoded, and training draws its frames from them
trainer:
  batch_size: 32
