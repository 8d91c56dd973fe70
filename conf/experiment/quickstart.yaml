# @package _global_
# Three mini families x two frame counts x two intervals on the synthetic data: minutes on two cores.
trainer:
  epochs: 20
  batch_size: 8
recipe:
  lr: 0.001
  betas: [0.9, 0.95]
  mix: 0.0
  augment: []
sweep:
  parallel: 2
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: mvit_v2_mini,swin3d_mini,resnet3d_mini
      sampler.frames: 8,16
      sampler.interval: 1,2
