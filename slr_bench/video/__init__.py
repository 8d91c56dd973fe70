"""Decoding videos as a player shows them, and the frame cache."""
