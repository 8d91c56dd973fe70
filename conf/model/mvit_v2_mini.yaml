name: mvit_v2_mini
weights: none
