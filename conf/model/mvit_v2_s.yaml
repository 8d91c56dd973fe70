name: mvit_v2_s
weights: kinetics400
family: mvit
