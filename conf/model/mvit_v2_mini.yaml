name: mvit_v2_mini
weights: none
family: mvit
rates: mini
size: 48
