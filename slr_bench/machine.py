"""What this process may use."""

import os


def usable_cores() -> int:
    """The cores granted to this process, which under Slurm are fewer than the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
