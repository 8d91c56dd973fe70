"""Many runs: their processes, their order and their cost."""
