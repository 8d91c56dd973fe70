"""What this process may use, and how it keeps its memory."""

import ctypes
import gc
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # from glibc's malloc.h


def usable_cores() -> int:
    """The cores granted to this process, which under Slurm are fewer than the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def free_memory() -> int:
    """In bytes, within the limit of a container or a Slurm job."""
    import psutil

    limits = [psutil.virtual_memory().available]
    with suppress(OSError):
        own = Path("/proc/self/cgroup").read_text().rpartition("::/")[2].strip()
        for group in (Path(own), *Path(own).parents):
            file = Path("/sys/fs/cgroup", group, "memory.max")
            if file.exists() and (limit := file.read_text().strip()).isdecimal():
                limits.append(int(limit) - psutil.Process().memory_info().rss)
    return min(limits)


def started_ranks() -> int:
    """How many ranks torchrun or Slurm has started for one job, this process among them; 0 if it has not."""
    return int(os.environ["WORLD_SIZE"]) if "LOCAL_WORLD_SIZE" in os.environ else 0


def is_leader() -> bool:
    """False in the processes started for a job's other ranks."""
    return not started_ranks() or os.environ["RANK"] == "0"


@contextmanager
def collector_paused() -> Iterator[None]:
    """Large tables make millions of objects and no cycles, and searching them takes a quarter of the time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def keep_freed_memory(on: bool = True) -> None:
    """glibc maps each large tensor afresh, and on a CPU the page faults cost as much as the arithmetic.

    Kept memory falls into pieces, and a training step may then hold twice what it needs.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0 if on else 2**16)
        libc.mallopt(_M_TRIM_THRESHOLD, -1 if on else 2**17)
        if not on:
            libc.malloc_trim(0)
