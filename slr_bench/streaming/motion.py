"""Telling the frames in which something moves from those in which the signer rests."""

from collections import deque

import cv2
import numpy as np
from numpy.typing import NDArray

from slr_bench.video.pictures import Pixels, fit_plane
from slr_bench.video.reading import Picture

_CELLS = 48  # a side; averaging over a cell removes a camera's noise
_LEVELS = 10  # of 255, by which a cell must change
_LAG_SECONDS = 0.095  # by time, so that the frame rate does not matter; just short of 3 frames at 30 fps

Thumbnail = NDArray[np.uint8]


class MotionDetector:
    """A frame moves if it differs from the frames a moment before and after it. So a cut is no movement."""

    def __init__(self, share: float) -> None:
        """At least `share` of the picture must change. With 0, every frame moves."""
        self._share = share
        self._waiting: deque[tuple[Picture, Thumbnail, bool]] = deque()
        self._earlier: Thumbnail | None = None

    def add(self, picture: Picture) -> list[tuple[Picture, bool]]:
        """The earlier pictures that can now be judged, each with whether it moves."""
        now, judged = _thumbnail(picture.pixels), []
        while self._waiting and self._waiting[0][0].start <= picture.start - _LAG_SECONDS:
            earlier, self._earlier, changed = self._waiting.popleft()
            judged.append((earlier, changed and self._differ(self._earlier, now)))
        self._waiting.append((picture, now, self._earlier is None or self._differ(self._earlier, now)))
        return judged

    def finish(self) -> list[tuple[Picture, bool]]:
        judged = [(picture, changed) for picture, _, changed in self._waiting]
        self._waiting.clear()
        return judged

    def _differ(self, one: Thumbnail, other: Thumbnail) -> bool:
        changed = cv2.absdiff(one, other) > _LEVELS
        return bool((changed[..., 0] | changed[..., 1] | changed[..., 2]).mean() >= self._share)


def _thumbnail(pixels: Pixels) -> Thumbnail:
    return fit_plane(pixels, keep=(1, 1), size=(_CELLS, _CELLS))
