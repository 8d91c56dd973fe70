# Nothing added: a constant rate, no regularisation and no augmentation. The baselines' recipes start from it.
name: plain
epochs: 100
lr: 0.001
betas: [0.9, 0.999]
weight_decay: 0.0
warmup: 0.0
schedule: constant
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
