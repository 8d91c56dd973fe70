# @package _global_
# The Slovo paper's 36 runs. Like the paper it trains on all but test; unlike it, nothing is chosen on test.
defaults:
  - override /dataset: slovo
  - override /recipe: slovo_paper
dataset:
  protocol: trainval
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: mvit_v2_s,swin3d_l,i3d_r50_nonlocal
      sampler.frames: 16,32,48
      sampler.interval: 1,2,3,4
