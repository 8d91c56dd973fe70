"""The schema of a run's settings."""
