# Your own network. The other keys under `net` are its constructor's arguments: +model.net.width=64
# It gets pixels, unless model.inputs=keypoints.
name: ${model.net._target_}
weights: none
family: custom
net:
  _target_: null
