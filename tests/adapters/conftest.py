import itertools
import re
import shlex
from pathlib import Path

import numpy as np
import pytest

from slr_bench.adapters import load_manifest
from slr_bench.errors import InputError
from slr_bench.video.reading import read_video
from slr_bench.video.writing import write_video

STEP = 2  # grey levels a frame


@pytest.fixture(scope="session")
def video():
    """video(path, frames, fps) writes pictures of its own, whose brightness numbers its frames."""
    serial = itertools.count()

    def write(path, frames=6, fps=25):
        number = next(serial)  # told by the size, which leaves every pixel free for the frame's number
        shape = (16 + 2 * (number % 32), 16 + 2 * (number // 32), 3)
        path.parent.mkdir(parents=True, exist_ok=True)
        write_video(
            path, (np.full(shape, STEP * i % 256, np.uint8) for i in range(frames)), fps=fps, form="mp4"
        )
        return path

    return write


@pytest.fixture(scope="session")
def shown():
    """shown(sample) is (its first frame's number in the file, to within one; how many frames it has)."""

    def read(sample):
        frames = read_video(sample.path, start_seconds=sample.start_seconds, end_seconds=sample.end_seconds)
        return pytest.approx(frames[0].mean() / STEP, abs=1), len(frames)

    return read


@pytest.fixture(scope="session")
def inputs():
    return Path(__file__).parents[1] / "user_inputs"


@pytest.fixture(scope="session")
def advice():
    """advice(name, root, ...) must be refused. It gives the message, and its settings as keywords."""

    def refused(*arguments, **options):
        with pytest.raises(InputError) as error:
            load_manifest(*arguments, **options)
        offers = []
        for key, typed in re.findall(
            r"dataset\.([\w.]+)=('[^']*'|[^\s,]*(?:,\S+)*[^\s.,])", str(error.value)
        ):
            group, _, column = key.partition(".")
            value = None if typed == "null" else shlex.split(typed)[0]
            offers.append({group: {column: value} if column else value})
        return str(error.value), offers

    return refused
