name: strided
frames: 32
interval: 2  # in frames at dataset.fps
views: 1  # clips averaged for each validation and test video
average: probabilities  # of the views; or logits
short: repeat_last  # or loop
