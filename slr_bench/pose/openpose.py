"""OpenPose's output: a folder with one JSON file for each frame."""

import json
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from slr_bench.pose.keypoints import MAX_ROWS, POINTS, Keypoints, Points, at_rate
from slr_bench.video.forms import OPENPOSE_FRAME
from slr_bench.video.probing import VideoInfo
from slr_bench.video.streams import UnreadableVideo

PARTS = {
    "pose_keypoints_2d": 25,
    "face_keypoints_2d": 70,
    "hand_left_keypoints_2d": 21,
    "hand_right_keypoints_2d": 21,
}
FACE, HANDS = 25, slice(95, 137)
WIDTH, HEIGHT, FPS = 1280, 720, 24.0  # without a video; those of most How2Sign clips

_NECK = 1
_NOBODY = np.zeros((0, HANDS.stop, 3), np.float32)
# Our index: OpenPose's. It has no points for the inner and outer eye, nor the body's own for the fingers.
_SOURCES = {
    **{0: 0, 2: 16, 5: 15, 7: 18, 8: 17},  # nose, eyes, ears
    **{1: FACE + 42, 3: FACE + 45, 4: FACE + 39, 6: FACE + 36, 9: FACE + 54, 10: FACE + 48},  # their corners
    **{11: 5, 12: 2, 13: 6, 14: 3, 15: 7, 16: 4},  # arms
    **{23: 12, 24: 9, 25: 13, 26: 10, 27: 14, 28: 11, 29: 21, 30: 24, 31: 19, 32: 22},  # legs
    **{33 + joint: HANDS.start + joint for joint in range(42)},
}


def is_openpose_folder(path: Path) -> bool:
    if not path.is_dir():
        return False
    with os.scandir(path) as entries:
        return any(OPENPOSE_FRAME.fullmatch(entry.name) for entry in entries)


def read_openpose(folder: str | os.PathLike[str]) -> Points:
    """The signer's raw points: [T, 137, 3] of x and y in pixels and a confidence, which is 0 where absent.

    The order is 25 of the body, 70 of the face and 21 of each hand, the left first. A frame without a file
    is absent.
    """
    folder = Path(folder)
    names = [match for name in os.listdir(folder) if (match := OPENPOSE_FRAME.fullmatch(name))]  # noqa: PTH208
    if not names:
        raise UnreadableVideo(folder, "it holds no OpenPose frames, named NAME_000000000000_keypoints.json")
    if len(videos := sorted({match[1] or "" for match in names})) > 1:
        raise UnreadableVideo(folder, f"it mixes the frames of {videos[0]}* and {videos[1]}*")
    files = {int(match[2]): folder / match[0] for match in names}
    if max(files) >= MAX_ROWS:
        raise UnreadableVideo(folder, f"it is over the limit of {MAX_ROWS:,} frames")
    return follow_signer([_people(files[n]) if n in files else _NOBODY for n in range(max(files) + 1)])


def _people(path: Path) -> Points:
    try:
        people = json.loads(path.read_bytes())["people"]
        raw = np.zeros((len(people), HANDS.stop, 3), np.float32)
        for row, person in zip(raw, people, strict=True):
            if (count := len(person["pose_keypoints_2d"]) // 3) != FACE:
                raise ValueError(f"it has {count} body points, not the {FACE} of BODY_25")
            parts = [np.reshape(person.get(key) or [0] * 3 * n, (n, 3)) for key, n in PARTS.items()]
            row[:] = np.concatenate(parts)
        return raw
    except (ValueError, KeyError, TypeError) as error:
        cause = f"it has no {error.args[0]}" if isinstance(error, KeyError) else error
        raise UnreadableVideo(path.parent, f"{path.name} is not an OpenPose frame ({cause})") from None


def follow_signer(frames: Sequence[Points]) -> Points:
    """From each frame's [people, 137, 3] to [T, 137, 3]. OpenPose lists people in no steady order.

    The signer stands where the largest and surest person mostly does, and is absent when nobody is there.
    """
    raw = np.zeros((len(frames), HANDS.stop, 3), np.float32)
    frames = [people[(people[:, :FACE, 2] > 0).any(1)] for people in frames]
    if max(map(len, frames), default=0) <= 1:
        for row, people in zip(raw, frames, strict=True):
            row[:] = people.sum(0)
        return raw
    figures = [[_figure(person) for person in people] for people in frames]
    leading = sorted(max(some, key=lambda figure: figure.weight) for some in figures if some)
    usual = leading[len(leading) // 2]
    for row, people, some in zip(raw, frames, figures, strict=True):
        distances = [math.dist(figure[:2], usual[:2]) for figure in some]
        if min(distances, default=math.inf) <= usual.size / 3:
            row[:] = people[np.argmin(distances)]
    return raw


class _Figure(NamedTuple):
    x: float
    y: float
    size: float
    weight: float


def _figure(person: Points) -> _Figure:
    body = person[:FACE][person[:FACE, 2] > 0, :2]
    x, y = person[_NECK, :2] if person[_NECK, 2] > 0 else body.mean(0)
    size = float(np.hypot(*np.ptp(body, axis=0)))
    return _Figure(x, y, size, size * float(person[:, 2].sum()))


def from_openpose(raw: Points, width: int, height: int) -> Points:
    """[T, 137, 3] in pixels to our [T, 75, 3], with z = 0."""
    chosen = raw[:, list(_SOURCES.values())]
    points = np.full((len(raw), POINTS, 3), np.nan, np.float32)
    points[:, list(_SOURCES)] = np.where(chosen[..., 2:] > 0, chosen * (1 / width, 1 / height, 0), np.nan)
    return points


def openpose_keypoints(folder: Path, video: VideoInfo | None, fps: float = 0.0) -> Keypoints:
    width, height = (video.width, video.height) if video else (WIDTH, HEIGHT)
    return at_rate(from_openpose(read_openpose(folder), width, height), fps or FPS, width / height)
