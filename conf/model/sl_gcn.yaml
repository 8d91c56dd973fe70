# @package _global_
# SAM-SLR's graph network, on joints alone.
defaults:
  - override /recipe: sl_gcn
model:
  name: sl_gcn
  weights: none
  family: pose
  inputs: landmarks
sampler:
  frames: 100
  interval: 1
  short: loop
pose:
  trim: false
  mirror_view: false
  bridge_seconds: 0
