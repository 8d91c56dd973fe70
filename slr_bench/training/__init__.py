"""Fitting and scoring models, one run at a time and in sweeps."""
