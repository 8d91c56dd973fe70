"""Skeleton videos: keypoints over their video, or on a blank ground."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from slr_bench.pose.drawing import blank_ground, draw_skeleton
from slr_bench.pose.keypoints import Keypoints
from slr_bench.storage import replacing
from slr_bench.video.pictures import Pixels
from slr_bench.video.reading import middle, read_pictures, timeline
from slr_bench.video.writing import write_video

_BLANK_SIDE = 720


def write_overlay(path: Path, keypoints: Keypoints, video: Path, fps: float = 0.0) -> None:
    """Every frame of `video`, with the row of keypoints that is current at its moment."""

    def drawn(pixels: Pixels, moment: float) -> Pixels:
        row = int(np.searchsorted(keypoints.times, moment, side="right")) - 1
        return draw_skeleton(pixels, keypoints.points[row]) if row < len(keypoints.points) else pixels

    pictures = read_pictures(video, 0.0, None, reader="pyav", fps=fps)
    times, _, lead = timeline(video, fps)
    _write(path, (drawn(p.pixels, middle(p.start, p.end) - lead) for p in pictures), times)


def write_skeleton(path: Path, keypoints: Keypoints) -> None:
    ground = blank_ground(keypoints.aspect, _BLANK_SIDE)
    _write(path, (draw_skeleton(ground, points) for points in keypoints.points), keypoints.times)


def _write(path: Path, frames: Iterable[Pixels], times: np.ndarray) -> None:
    with replacing(path) as temporary:
        write_video(temporary, frames, fps=(len(times) - 1) / times[-1], form="mp4")
