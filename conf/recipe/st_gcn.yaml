# @package _global_
# OpenHands (arXiv 2110.05877), for ASL Citizen's 100 epochs (arXiv 2304.05934). See docs/baselines.md.
defaults:
  - plain@recipe
  - _self_
recipe:
  name: st_gcn
  epochs: 100
  schedule: periodic
  half_period: 10
  augment:
    - {name: shear, std: 0.1}
    - {name: rotate, std: 0.1}
optimizer:
  _target_: torch.optim.Adam
trainer:
  batch_size: 32
