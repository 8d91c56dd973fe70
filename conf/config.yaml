defaults:
  - _self_
  - dataset: synthetic
  - sampler: strided
  - recipe: strong
  - model.inputs: null  # for model=custom: pixels, keypoints or landmarks
  - model: resnet3d_mini  # this and the task come late, as they may choose another sampler and recipe
  - task: classification
  - experiment: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

seed: 0
output: runs
label: null  # your own tag, to find these runs by
display_name: null  # of the model, in tables
reader: pyav  # or decord
logger: none  # or tensorboard, or wandb

# For evaluate alone.
corruption: null  # spoil the clips: all, or one such as blur, speed or jitter
strength: null  # of the corruption, from 1 to 5; null: each
embeddings: false  # save each clip's feature vector, and draw a map of them
retrieval: false  # in place of the head, rank the signs by their nearest training clip

dataset:
  root: null
  protocol: null  # the dataset's default
  fold: 0
  folds: null  # the protocol's default
  split_seed: 0  # draws the splits that the makers did not fix; `seed` never moves a clip
  max_classes: null
  shots: null  # keep this many training clips of each class
  fps: null  # the stated rate; for your own data, the training clips' median
  keypoints: null  # a folder or file of ready-made ones; null: extracted from the videos when needed
  target: null  # set by the task; or pseudo_glosses, for task=ctc
  glosses: null  # a table, or a folder of ELAN files
  tiers: null  # the ELAN tiers that hold the glosses, with commas between
  pattern: null  # for dataset=folder: where a path holds what, as in {signer}/{label}/*
  columns:  # for dataset=csv: the table's own names; null: ours or a common one; none: it has no such column
    path: null
    label: null
    sentence: null
    glosses: null
    signer: null
    split: null
    start: null
    end: null
    duration: null
    recording: null
  view: null  # How2Sign's camera: front or side
  distinct_labels: false  # true: labels that differ only in letter case or invisible characters are two classes
  distinct_signers: false  # true: signers such as 1, 01 and 1.0 are different people
  framing: squeeze  # a wide picture is narrowed to a square; or crop to its middle, pad, or signer
  flip: false  # whether recipe=strong mirrors clips
  title: null  # what reports call the data
  caveat: null  # a warning that reports show beside its scores

also: {}  # more datasets to train on, each with a head and a run: +also.slovo.root=PATH

model:
  size: 224  # what its weights were trained at
  normalization: null  # that of the weights; or imagenet, or kinetics
  inputs: pixels
  net:
    _target_: null  # for model=custom
  options: {}  # arguments of its builder
  rates: ${model.family}  # whose fine-tuning rates recipe=strong gives it
  method: slr_bench.runs.training.Training

loss:
  _target_: null  # your own, with +loss.KEY=VALUE for its arguments; null: cross-entropy
optimizer:
  _target_: null  # likewise; null: AdamW

transform:
  size: ${model.size}
  framing: ${dataset.framing}
  margin: ${recipe.margin}  # frames are fitted to size x margin, and a square of size is cut from that
  fade: 0.0  # how far what stands still in a clip, such as the wall and the shirt, is faded to grey

pose:
  trim: true  # leave out the frames before the first hand and after the last
  mirror_view: ${recipe.flip}  # score the mirrored skeleton too, so that left-handed signers fare alike
  bridge_seconds: 1.5  # a hand that is lost for no longer than this is carried across the gap

cache:
  enabled: true
  quality: 93  # JPEG

trainer:
  epochs: ${recipe.epochs}
  batch_size: 16  # clips in one optimiser step, over all devices
  batch_norm_size: null  # clips that batch norm sees together; null: the whole batch
  micro_batch_size: null  # clips whose activations are stored at once; null: as many as fit
  select: best  # the epoch that is kept: the best on validation, or the last
  patience: null  # stop after this many epochs with no better validation score
  score_test: true  # false leaves the test split unscored, for tuning
  probe: false  # train the head alone, on features computed once
  precision: auto  # bf16 on a GPU (fp16 on an old one), fp32 elsewhere
  devices: 1  # processes that share one job
  device: auto  # cuda, mps or cpu
  workers: null  # loader processes; null: none on a CPU, else the job's share of the cores
  compile: false
  checkpoint_activations: false
  checkpoint_seconds: 30  # an epoch ends with a save if the last one is this old
  mid_epoch_seconds: 300  # and so does a step inside an epoch

sweep:
  parallel: null  # jobs at once; null: as many as there are GPUs for, else 1
  dry_run: false
  halving: false

hydra:
  help:
    app_name: slr-bench
  output_subdir: null
  run:
    dir: .
  sweep:
    dir: ${output}/.launches/${now:%Y-%m-%d_%H-%M-%S}
  job:
    chdir: false
