# @package _global_
# WLASL's keypoint baseline. For WLASL2000: +model.options.width=256 +model.options.depth=24 recipe.lr=3e-4
defaults:
  - override /recipe: pose_tgcn
model:
  name: pose_tgcn
  weights: none
  family: pose
  inputs: landmarks
sampler:
  frames: 50
  interval: 1
  views: 4
  average: logits
pose:
  trim: false
  bridge_seconds: 0
