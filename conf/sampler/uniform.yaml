name: uniform
frames: 32
views: 1
average: probabilities
interval: null  # has no effect; here so that one sweep can cover both samplers
