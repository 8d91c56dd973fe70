# @package _global_
# The sampling grid on WLASL100's official split. Add dataset=wlasl2000 for the whole vocabulary.
defaults:
  - override /dataset: wlasl100
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: mvit_v2_s,swin3d_t,i3d_r50
      sampler.frames: 16,32,48
      sampler.interval: 1,2,3,4
