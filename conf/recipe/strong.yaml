# The training strategies of the Slovo makers' follow-up (arXiv 2412.11553), with strengths of our own.
name: strong
epochs: 60
lr: 0.001
betas: [0.9, 0.999]
weight_decay: 0.05
warmup: 0.1  # a share of the schedule
schedule: cosine
# Pre-trained layers learn at lr x backbone_lr, times layer_decay for each block from the head.
backbone_lr: ${oc.select:recipe.families.${model.rates}.backbone_lr,0.1}
layer_decay: ${oc.select:recipe.families.${model.rates}.layer_decay,1.0}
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

# Published rates of Adam and AdamW fine-tunings, scaled to a batch of 16. Any other family gets MViTv2's.
families:
  # 1e-4: mmaction2's MViTv2-S on Something-Something v2, 1.6e-3 at a batch of 256, scaled linearly
  mvit: {backbone_lr: 0.1, layer_decay: 1.0}
  # 5e-5: mmaction2's Swin-T on Kinetics-400, 1e-4 in the backbone at 64, scaled by the square root
  swin: {backbone_lr: 0.05, layer_decay: 1.0}
  # 2.7e-4: WLASL's I3D on WLASL2000, 1e-4 at 6, scaled linearly
  resnet: {backbone_lr: 0.27, layer_decay: 1.0}
  # 8.8e-5: VideoMAE-B on UCF101, 2.5e-4 at 128, scaled by the square root, with its layer decay
  library: {backbone_lr: 0.088, layer_decay: 0.7}
  # No published weights: these go on from a run of yours at nearly the rate that trained it
  mini: {backbone_lr: 1.0, layer_decay: 0.9}
