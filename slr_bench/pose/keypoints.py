"""One signer's keypoints over time, in the layout of MediaPipe Holistic."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slr_bench.errors import InputError

POINTS = 75
MAX_ROWS = 500_000  # of one file: over four hours at 30 fps
BODY, LEFT_HAND, RIGHT_HAND = slice(0, 33), slice(33, 54), slice(54, 75)  # the signer's own left and right
NOSE, MOUTH, SHOULDERS, ELBOWS, WRISTS = 0, [9, 10], [11, 12], [13, 14], [15, 16]  # left, then right

Points = NDArray[np.float32]


class Keypoints(NamedTuple):
    points: Points  # [T, 75, 3]; x and y are shares of the picture's width and height; NaN where absent
    times: NDArray[np.float64]  # each row's start and then the clip's end, in seconds from 0
    aspect: float  # the picture's width over its height


class Stored(NamedTuple):
    """What a reader found in a file."""

    keypoints: Keypoints
    timed: bool = True  # these two as in `VideoInfo`
    mended: str = ""


def at_rate(points: Points, fps: float, aspect: float) -> Keypoints:
    """Evenly timed rows from a file, checked. A point at (0, 0) is absent, as most tools write it."""
    if not len(points):
        raise ValueError("it has no frames")
    if not (0 < fps < np.inf and 0 < aspect < np.inf):
        raise ValueError(f"its fps is {fps:g} and its aspect {aspect:g}, and both must be above 0")
    x, y = points[..., 0], points[..., 1]
    present = np.isfinite(x + y + points[..., 2]) & ((x != 0) | (y != 0))
    if 2 * (np.maximum(x, y)[present] > 8).sum() > present.sum():
        raise ValueError("its points are in pixels, not in shares of the picture's width and height")
    points[~present] = np.nan
    return Keypoints(points, np.arange(len(points) + 1) / fps, aspect)


def seen(points: Points, part: slice) -> NDArray[np.bool_]:
    """[T]: whether each frame has any point of `part`."""
    return np.asarray(np.isfinite(points[:, part, 0]).any(1))


class NoPerson(InputError):
    def __init__(self, path: Path | str) -> None:
        super().__init__(
            f"No person was found in {path}, and this model sees only a signer's keypoints. "
            "Give a video that shows the signer's head, shoulders and hands."
        )


def with_person(keypoints: Keypoints, path: Path) -> Keypoints:
    if np.isnan(keypoints.points).all():
        raise NoPerson(path)
    return keypoints
