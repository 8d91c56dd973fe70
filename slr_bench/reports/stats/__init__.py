"""Scores, intervals and tests, from saved predictions."""
