"""What this process may use."""

import os


def usable_cores() -> int:
    """The cores granted to this process, which under Slurm are fewer than the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def started_ranks() -> int:
    """How many ranks torchrun or Slurm has started for one job, this process among them; 0 if it has not."""
    return int(os.environ["WORLD_SIZE"]) if "LOCAL_WORLD_SIZE" in os.environ else 0


def is_leader() -> bool:
    """False in the processes started for a job's other ranks."""
    return not started_ranks() or os.environ["RANK"] == "0"
