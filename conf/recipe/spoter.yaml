# @package _global_
# Boháček and Hrúz (WACV Workshops 2022). See docs/baselines.md.
defaults:
  - plain@recipe
  - _self_
recipe:
  name: spoter
  epochs: 100
  augment:
    - name: one_of
      p: 0.5
      steps:
        - {name: rotate, degrees: 13}
        - {name: squeeze, share: 0.15}
        - {name: perspective, share: 0.1}
        - {name: bend_arms, degrees: 4, chance: 0.3}
optimizer:
  _target_: torch.optim.SGD
trainer:
  batch_size: 1
