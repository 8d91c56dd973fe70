# @package _global_
# Li et al. (arXiv 1910.11006), for WLASL100. See docs/baselines.md.
defaults:
  - plain@recipe
  - _self_
recipe:
  name: i3d_inception
  epochs: 216  # their 64,000 steps, on the 1,780 clips of dataset.protocol=trainval
  weight_decay: 1.0e-7
  schedule: plateau
  lr_factor: 0.3
  loss: binary_steps
  margin: 1.143  # 256 / 224
  flip: true
optimizer:
  _target_: torch.optim.Adam
trainer:
  batch_size: 6
