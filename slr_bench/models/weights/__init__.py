"""Finding, reading, loading and saving weights."""
