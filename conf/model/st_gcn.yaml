# @package _global_
# ASL Citizen's and OpenHands' keypoint baseline.
defaults:
  - override /sampler: uniform
  - override /recipe: st_gcn
model:
  name: st_gcn
  weights: none
  family: pose
  inputs: landmarks
sampler:
  frames: 128
pose:
  trim: false
  mirror_view: false
  bridge_seconds: 0
