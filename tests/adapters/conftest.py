import itertools

import numpy as np
import pytest

from slr_bench.video.reading import read_video
from slr_bench.video.writing import write_video

STEP = 2  # grey levels a frame


@pytest.fixture(scope="session")
def video(tmp_path_factory):
    """video(path, frames, fps) writes a file with bytes of its own, whose brightness numbers its frames."""
    folder, serial = tmp_path_factory.mktemp("masters"), itertools.count()

    def write(path, frames=6, fps=25):
        master = folder / f"{frames}-{fps}.mp4"
        if not master.exists():
            write_video(
                master, (np.full((16, 16, 3), STEP * i % 256, np.uint8) for i in range(frames)), fps=fps
            )
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(master.read_bytes() + b"\0\0\0\x10free" + next(serial).to_bytes(8))
        return path

    return write


@pytest.fixture(scope="session")
def shown():
    """shown(sample) is (its first frame's number in the file, to within one; how many frames it has)."""

    def read(sample):
        frames = read_video(sample.path, start_seconds=sample.start_seconds, end_seconds=sample.end_seconds)
        return pytest.approx(frames[0].mean() / STEP, abs=1), len(frames)

    return read
