# The training strategies of the Slovo makers' follow-up (arXiv 2412.11553), with strengths of our own.
name: strong
epochs: 60
lr: 0.001
betas: [0.9, 0.999]
weight_decay: 0.05
warmup: 0.1  # a share of the schedule
schedule: cosine
backbone_lr: 1.0  # this and layer_decay apply to pre-trained weights only
layer_decay: 0.9
clip_grad: 5.0
label_smoothing: 0.1
dropout: null  # the model's own
drop_path: null
ema_decay: 0.999
mix: 0.3  # the chance that a batch gets MixUp or CutMix
margin: 1.143  # 256 / 224
flip: ${dataset.flip}
time:
  speed: 0.25
  shift: 0.1
  drop: 0.05
  repeat: 0.05
  steps: []  # [1, 2] draws the interval in training, in place of sampler.interval
augment:  # albumentations transforms, in order
  - {name: Affine, scale: [0.85, 1.2], keep_ratio: true, rotate: [-8, 8], border_mode: 1, p: 0.8}
  - {name: RGBShift, p: 0.5}
  - {name: RandomBrightnessContrast, brightness_limit: [-0.3, 0.2], p: 0.7}
  - {name: GaussNoise, std_range: [0.01, 0.04], p: 0.1}
  - {name: GaussianBlur, blur_limit: 3, p: 0.1}
  - {name: ImageCompression, quality_range: [30, 80], p: 0.1}
