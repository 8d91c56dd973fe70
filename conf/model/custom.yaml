# Your own network. The other keys under `net` are its constructor's arguments: +model.net.width=64
name: ${model.net._target_}
weights: none
family: custom
inputs: pixels  # or keypoints
net:
  _target_: ???
