# @package _global_
# pose_conv on INCLUDE-50's official split; see experiments/include50.
defaults:
  - override /dataset: include50
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: pose_conv
      seed: 0,1,2
