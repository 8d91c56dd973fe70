"""A folder with one file for each frame: the files' order in time, and a clip's digest."""

import os
import re
from decimal import Decimal
from itertools import accumulate, pairwise
from pathlib import Path
from statistics import median_low

from slr_bench.storage import file_digest, value_digest
from slr_bench.video.forms import IMAGE_SUFFIXES, OPENPOSE_FRAME, Form, clip_form, numbered

MAX_FRAMES = 500_000
_NUMBER = re.compile(r"[0-9]{10}\.[0-9]+|[0-9]+")  # the first is a time of day from time.time()
_SPARSEST = 4  # frames for each file


def frame_files(folder: Path, suffixes: tuple[str, ...]) -> dict[int, Path]:
    """The files in order, by their frame's number from 0. Raises ValueError if they are not one clip.

    The usual step between the names' numbers is one frame, so 0, 5, 10, 20 are the frames 0, 1, 2 and 4.
    """
    # mmaction2 keeps optical flow beside the pictures.
    names = [n for n in numbered(os.listdir(folder), suffixes) if not n.startswith(("flow_x", "flow_y"))]  # noqa: PTH208
    if not names:
        raise ValueError(f"it is a folder with no numbered frames, such as 1{suffixes[0]}")
    stems = {name: name.rpartition(".")[0] for name in names}
    series = {_NUMBER.sub("0", stem).lower(): name for name, stem in stems.items()}
    if len(series) > 1:
        raise _mixed(*list(series.values())[:2])
    numbers = {name: [Decimal(text) for text in _NUMBER.findall(stem)] for name, stem in stems.items()}
    names.sort(key=numbers.__getitem__)
    places = _places(names, list(zip(*(numbers[name] for name in names), strict=True)))
    if places[-1] >= _SPARSEST * len(names):
        _, before, after = max(zip(map(int.__sub__, places[1:], places), names, names[1:], strict=False))
        raise ValueError(
            f"most of its frames are missing, as between {before} and {after} (number them one by one)"
        )
    if places[-1] >= MAX_FRAMES:
        raise ValueError(f"it is over the limit of {MAX_FRAMES:,} frames")
    return {place: folder / name for place, name in zip(places, names, strict=True)}


def _places(names: list[str], fields: list[tuple[Decimal, ...]]) -> list[int]:
    """`fields` has the names' first numbers, then their second, and so on."""
    if len(names) == 1:
        return [0]
    for field in fields:
        if min(steps := [after - before for before, after in pairwise(field)]) > 0:
            usual = median_low(steps)
            return list(accumulate((max(1, round(step / usual)) for step in steps), initial=0))
    # No number counts through. That is a clock's reading, unless the count begins again.
    last = next((field for field in reversed(fields) if len(set(field)) > 1), [Decimal(0)] * len(names))
    lowest = min(last)
    if len(firsts := [name for name, number in zip(names, last, strict=True) if number == lowest]) > 1:
        raise _mixed(*firsts[:2])
    return list(range(len(names)))


def _mixed(one: str, other: str) -> ValueError:
    return ValueError(f"{one} and {other} are not frames of one series (give each clip a folder of its own)")


def clip_digest(path: Path) -> str:
    """Of a file's bytes, or of the bytes and places of a folder's frames. Raises as `frame_files` does."""
    if not path.is_dir():
        return file_digest(path)
    if frames := sorted(file for file in path.iterdir() if OPENPOSE_FRAME.fullmatch(file.name)):
        return value_digest([(file.name.split("_")[-2], file_digest(file)) for file in frames])
    files = frame_files(path, (".npy",) if clip_form(path) is Form.KEYPOINT_FOLDER else IMAGE_SUFFIXES)
    return value_digest([(place, file_digest(file)) for place, file in files.items()])
