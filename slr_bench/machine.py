"""What this process may use, and how it keeps its memory."""

import ctypes
import gc
import math
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from slr_bench.errors import InputError

_OWN_GROUPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # from glibc's malloc.h


def usable_cores() -> int:
    """The cores granted to this process, which under Slurm or in a container are fewer than the machine's."""
    own = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else math.inf
    return int(min(own, shared_cores()))


def shared_cores() -> int:
    """For this process and its neighbours together: within a container's quota, and `SLR_BENCH_CORES`."""
    limits = [os.cpu_count() or 1]
    if cap := os.environ.get("SLR_BENCH_CORES"):
        if not cap.isdecimal() or not int(cap):
            raise InputError(f"SLR_BENCH_CORES is {cap!r}. Set it to a whole number from 1, or unset it.")
        limits.append(int(cap))
    for quota, period in (*_limits("", "cpu.max"), *_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")):
        limits.append(math.ceil(quota / period))
    return min(limits)


def free_memory() -> int:
    """In bytes, within the limit of a container or a Slurm job."""
    import psutil

    left = [limit - psutil.Process().memory_info().rss for (limit,) in _limits("", "memory.max")]
    return min([psutil.virtual_memory().available, *left])


def _limits(controller: str, *files: str) -> Iterator[list[int]]:
    """The numbers in these files, for each control group that holds this process and sets them.

    Version 1 of control groups has a tree for each controller. Version 2 has one, whose controller is "".
    """
    for line in _text(_OWN_GROUPS).splitlines():
        _, controllers, group = line.split(":", 2)
        if controller in controllers.split(","):
            own = Path(group.lstrip("/"))
            for folder in (own, *own.parents):
                words = " ".join(_text(_GROUPS / controller / folder / file) for file in files).split()
                if words and all(map(str.isdecimal, words)):  # no limit is "max" or -1
                    yield list(map(int, words))


def _text(path: Path) -> str:
    with suppress(OSError):
        return os.fsdecode(path.read_bytes())
    return ""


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
        release_freed_memory()


def release_freed_memory() -> None:
    """Once, and also the pieces between what is in use, which a long loop can leave without end."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
