# Nothing added: a constant rate, no regularisation and no augmentation. The baselines' recipes start from it.
name: plain
epochs: 100
lr: 0.001
betas: [0.9, 0.999]
weight_decay: 0.0
warmup: 0.0
schedule: constant  # or cosine, step, plateau, periodic
milestones: [0.6, 0.8]  # step: the shares of the schedule at which the rate falls
lr_factor: 0.1  # step and plateau: by how much
lr_patience: 5  # plateau: the epochs without a lower loss that are borne
half_period: 10  # periodic: the epochs in which a cosine falls to 0, before it rises again
loss: cross_entropy  # or binary_steps, I3D's
backbone_lr: 1.0
layer_decay: 1.0
clip_grad: null
label_smoothing: 0.0
dropout: null  # the model's own
drop_path: null
ema_decay: 0.0
mix: 0.0
margin: 1.0
flip: false
time: {}
augment: []
