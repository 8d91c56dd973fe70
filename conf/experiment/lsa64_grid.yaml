# @package _global_
# The sampling grid on LSA64, with an unseen signer for validation and another for test.
defaults:
  - override /dataset: lsa64
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: mvit_v2_s,swin3d_t,i3d_r50
      sampler.frames: 16,32,48
      sampler.interval: 1,2,3,4
