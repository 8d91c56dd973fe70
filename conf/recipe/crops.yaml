# For hand_crops. Chosen on WLASL100's validation clips. No pixel is changed, as the crops' features are cached.
name: crops
epochs: 60
lr: 0.002
betas: [0.9, 0.98]
weight_decay: 0.1
warmup: 0.1
schedule: cosine
backbone_lr: 1.0
layer_decay: 1.0
clip_grad: null
label_smoothing: 0.4
dropout: null  # the model's own
drop_path: null
ema_decay: 0.0
mix: 0.0
margin: 1.0
flip: true
time:
  shift: 0.15
augment: []
points:  # as in pose.yaml, for the crops' places
  mirror: 0.1
  rotate: 10
  scale: 0.2
  drop: 0
