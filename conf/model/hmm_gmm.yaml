name: hmm_gmm
weights: none
family: hmm
method: slr_bench.runs.hmm.HiddenMarkov
options:
  parts: [position, movement, handshape]  # whose product is scored; every run's ablation has all combinations
  states: 4
  mixtures: 2  # Gaussians in a state
  # Each glove's hues in degrees, from and to, and its least saturation.
  right: {hue: [300, 10], saturation: 0.6}  # magenta to red; skin has these hues too, but is paler
  left: {hue: [65, 170], saturation: 0.4}  # green
