# @package _global_
# The joint stream of SAM-SLR (arXiv 2110.06161). See docs/baselines.md.
defaults:
  - plain@recipe
  - _self_
recipe:
  name: sl_gcn
  epochs: 250
  lr: 0.1
  weight_decay: 0.0001
  warmup: 0.08  # 20 epochs
  schedule: step
  milestones: [0.6, 0.8]  # the epochs 150 and 200
  flip: true
optimizer:
  _target_: torch.optim.SGD
  momentum: 0.9
  nesterov: true
trainer:
  batch_size: 64
