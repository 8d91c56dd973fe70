# @package _global_
# Our models on WLASL100's official split; see experiments/wlasl100.
defaults:
  - override /dataset: wlasl100
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: pose_conv,hand_crops
      seed: 0,1,2
