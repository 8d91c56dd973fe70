# The Slovo paper's recipe (arXiv 2305.14527). The makers published no training code: GUESSED marks
# each value that neither the paper nor their contest baseline gives. The batch size is unpublished too.
name: slovo_paper
epochs: 120
lr: 0.001
betas: [0.9, 0.999]
weight_decay: 0.05
warmup: 0.02  # GUESSED: a share of the schedule, close to the 2.5 epochs of mmaction2's Swin config
schedule: ${oc.select:recipe.families.${model.family}.schedule,cosine}
backbone_lr: 0.1  # GUESSED: mmaction2's factor for a pre-trained Swin
layer_decay: 1.0
clip_grad: 5.0  # GUESSED
label_smoothing: 0.1  # published for MViTv2; GUESSED for the others
dropout: null  # the model's own: 0.5, as published for MViTv2; GUESSED for the others
drop_path: null  # the model's own: 0.2, as published for MViTv2; GUESSED for Swin
ema_decay: 0.0
mix: 0.0
margin: 1.339  # 300 / 224
flip: true
time: {}
augment: ${oc.select:recipe.families.${model.family}.augment,${recipe.families.mvit.augment}}

families:  # any other is trained as Swin is
  mvit:
    schedule: constant  # GUESSED: the paper names a linear stage only, most likely the warm-up
    augment:
      - {name: Sharpen, p: 0.5}  # strength and chance GUESSED
  swin:
    schedule: cosine
    augment: ${recipe.families.mvit.augment}
  resnet:
    schedule: cosine
    augment:  # strengths and chances GUESSED
      - {name: SaltAndPepper, amount: [0.001, 0.01], salt_vs_pepper: [1.0, 1.0], p: 0.5}
      - {name: ColorJitter, brightness: 0.2, contrast: 0.2, saturation: 0.2, hue: 0.05, p: 0.5}
