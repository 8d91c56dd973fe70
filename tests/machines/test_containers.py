"""Little shared memory, a CPU quota, and workers that are killed."""

import os
import shutil
import subprocess
import sys

import pytest

from slr_bench import InputError, machine
from slr_bench.video import isolation

# The mount exists only in the namespace of this one command.
SMALL_SHM = [
    *("unshare", "--user", "--map-root-user", "--mount", "--propagation", "private", "sh", "-c"),
    *('mount -t tmpfs -o size=1m tmpfs /dev/shm && exec "$@"', "sh"),
]
FEEDING = """
import shutil
from types import SimpleNamespace as Fake
import numpy as np, torch
from slr_bench.data.batches import ClipFeed, Request

assert shutil.disk_usage("/dev/shm").total == 2**20
for whole in (False, True):
    inputs = Fake(arranged=lambda clips: clips, sampler=Fake(kind=Fake(whole=whole)), views=None)
    draw = lambda size, epoch: np.full(size, epoch, np.uint8)
    feed = ClipFeed(inputs, draw, device=torch.device("cpu"), workers=2)
    sizes = [10, 10, 2**21, 2**21, 10, 2**21]
    batches = list(feed([Request([size] * 2, epoch) for epoch, size in enumerate(sizes)]))
    assert [int(batch[1].sum()) for batch in batches] == [size * epoch for epoch, size in enumerate(sizes)]
    assert [batch[1].is_shared() for batch in batches[:3]] == [True, True, False]
"""


def test_batches_larger_than_shared_memory_arrive():
    if not shutil.which("unshare") or subprocess.run([*SMALL_SHM, "true"], capture_output=True).returncode:
        pytest.skip("a private mount namespace is not permitted here")
    done = subprocess.run(
        [*SMALL_SHM, sys.executable, "-c", FEEDING], capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("--shm-size") == 1


@pytest.fixture
def host(tmp_path, monkeypatch):
    """64 cores, and control groups of the test's making."""
    monkeypatch.delenv("SLR_BENCH_CORES", raising=False)
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(machine, "_GROUPS", tmp_path)
    monkeypatch.setattr(machine, "_OWN_GROUPS", tmp_path / "own")

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text + "\n")

    return write


V1 = {"own": "4:cpuset:/\n3:cpu,cpuacct:/docker/abc\n0::/", "cpu/cpu.cfs_period_us": "100000"}


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, 64),
        ({"own": "0::/", "cpu.max": "max 100000"}, 64),
        ({"own": "0::/", "cpu.max": "50000 100000"}, 1),
        ({"own": "0::/pod/app", "pod/cpu.max": "250000 100000", "pod/app/cpu.max": "800000 100000"}, 3),
        ({**V1, "cpu/cpu.cfs_quota_us": "200000"}, 2),
        ({**V1, "cpu/cpu.cfs_quota_us": "-1"}, 64),
    ],
)
def test_a_quota_counts(host, files, cores):
    host(files)
    assert machine.usable_cores() == cores


def test_a_memory_limit_counts(host):
    host({"own": "0::/pod/app", "pod/memory.max": "1000", "pod/app/memory.max": "max"})
    assert machine.free_memory() < 1000


def test_the_variable_caps_the_cores(host, monkeypatch):
    for cap, cores in {"5": 5, "100": 64}.items():
        monkeypatch.setenv("SLR_BENCH_CORES", cap)
        assert machine.usable_cores() == cores
    monkeypatch.setenv("SLR_BENCH_CORES", "0")
    with pytest.raises(InputError, match="SLR_BENCH_CORES is '0'"):
        machine.usable_cores()


def test_an_item_whose_worker_was_killed_is_tried_once_more(tmp_path):
    always = "import os; os.kill(os.getpid(), 9)"
    once = f"import os\nif not os.path.exists(mark := {str(tmp_path / 'mark')!r}): os.mkdir(mark); {always}"
    results = list(isolation.run_isolated(exec, [once, always], allowed_seconds=lambda _: 60, description=""))
    killed = isolation.Unreadable("the decoder was killed, probably for lack of memory", lasting=False)
    assert sorted(results, key=lambda pair: len(pair[0])) == [(always, killed), (once, None)]
