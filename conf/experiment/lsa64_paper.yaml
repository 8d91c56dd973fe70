# @package _global_
# The LSA64 paper's protocol: 30 random splits, each with every signer on both sides.
defaults:
  - override /dataset: lsa64
  - override /model: mvit_v2_s
dataset:
  protocol: random
sampler:
  interval: 4  # 32 frames span two seconds at 60 fps
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset.fold: range(30)
