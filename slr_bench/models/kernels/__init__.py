"""Fast forms of the encoders' costliest operations."""
