import os
import shutil
from pathlib import Path

import pytest

os.environ["NO_ALBUMENTATIONS_UPDATE"] = os.environ["ORT_DISABLE_TELEMETRY"] = "1"


# Each of xdist's workers keeps to one core, with its jobs. Threads that share a core wait for each other.
if (worker := os.environ.get("PYTEST_XDIST_WORKER")) and hasattr(os, "sched_setaffinity"):
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, {cores[int(worker.removeprefix("gw")) % len(cores)]})


@pytest.fixture(scope="session")
def shared_folder(tmp_path_factory):
    """One for all workers, for what is slow to make and has a lock of its own."""
    own = tmp_path_factory.getbasetemp()
    return own.parent if worker else own


@pytest.fixture(scope="session", autouse=True)
def private_cache(shared_folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SLR_BENCH_CACHE", str(shared_folder / "cache"))
        yield


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("SLR_BENCH_REAL_DATA"):
        pytest.skip("SLR_BENCH_REAL_DATA is not set")
    return Path(os.environ["SLR_BENCH_REAL_DATA"])


@pytest.fixture(scope="session")
def awkward():
    return Path(__file__).parent / "awkward_videos"


@pytest.fixture(scope="session")
def small_table(tmp_path_factory):
    """A csv dataset of real MP4 files: three classes told apart by colour, and one split for each signer."""
    import numpy as np

    from slr_bench.video.writing import write_video

    folder, rng = tmp_path_factory.mktemp("small"), np.random.default_rng(0)
    lines = ["path,label,signer,split"]
    for signer, split in enumerate(["train"] * 4 + ["val"] * 2 + ["test"] * 3):
        for channel, label in enumerate(["red", "green", "blue"]):
            frames = rng.integers(0, 160, (12 + signer, 6, 8, 3), np.uint8).repeat(8, 1).repeat(8, 2)
            frames[..., channel] += 60
            write_video(folder / f"{label}{signer}.mp4", frames, fps=25)
            lines.append(f"{label}{signer}.mp4,{label},s{signer},{split}")
    (folder / "clips.csv").write_text(
        "\n".join(lines[:-2]) + "\n"
    )  # 7 test clips: no count of ranks divides it
    return folder / "clips.csv"


@pytest.fixture
def own_table(small_table, tmp_path):
    """A copy of `small_table` that a test may change."""
    return shutil.copytree(small_table.parent, tmp_path / "data") / small_table.name


@pytest.fixture
def tiny(small_table, tmp_path):
    """Overrides for a run of a second or so, into `tmp_path / "runs"`. Later overrides replace them."""
    return _tiny(small_table, tmp_path / "runs")


def _tiny(table, output):
    small = "sampler.frames=4 transform.size=32 trainer.epochs=2 trainer.batch_size=4"
    return ["dataset=csv", f"dataset.root={table}", f"output={output}", *small.split()]


@pytest.fixture(scope="session")
def tiny_run(private_cache, small_table, tmp_path_factory):
    """The folder of the run that `tiny` makes. Copy it before changing it."""
    from slr_bench import train

    return train(*_tiny(small_table, tmp_path_factory.mktemp("tiny")))[0].folder


@pytest.fixture(scope="session")
def trained_run(private_cache, shared_folder):
    """A run of mvit_v2_mini that knows the synthetic signs. SLR_BENCH_TRAINED_RUN names one to reuse."""
    from slr_bench.cli import run

    if os.environ.get("SLR_BENCH_TRAINED_RUN"):
        return Path(os.environ["SLR_BENCH_TRAINED_RUN"])
    output = shared_folder / "trained"
    chosen = "experiment=quickstart model=mvit_v2_mini sampler.frames=16 sampler.interval=2 sweep.parallel=1"
    assert run(["train", *chosen.split(), f"output={output}"]) == 0
    return next(output.glob("synthetic-*"))
