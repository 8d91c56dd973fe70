name: mvit_v2_mini
weights: none
family: mvit
size: 48
