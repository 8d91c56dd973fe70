# Your own: sampler._target_=mylab.Sampler, with +sampler.KEY=VALUE for its other arguments.
name: custom
_target_: ???
frames: 32
views: 1
average: probabilities
interval: null
