# @package _global_
# Li et al. (arXiv 1910.11006), for WLASL100. They train on dataset.protocol=trainval. See docs/baselines.md.
defaults:
  - plain@recipe
  - _self_
recipe:
  name: pose_tgcn
  epochs: 200
optimizer:
  _target_: torch.optim.Adam
  eps: 0.001
trainer:
  batch_size: 64
