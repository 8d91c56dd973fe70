# @package _global_
# Transfer from a Slovo run, given as model.weights=RUN: a linear probe, then fine-tuning.
defaults:
  - override /dataset: wlasl100
  - override /model: mvit_v2_s
model:
  weights: SLOVO_RUN  # not ???, which would leave the Kinetics default in place
trainer:
  epochs: 30
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      trainer.probe: true,false
