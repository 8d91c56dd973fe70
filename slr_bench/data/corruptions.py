"""Ways to spoil a clip before it is scored, each at five strengths.

They act on what the cache holds, before frames are chosen or skeletons normalised, so that a model's own
preprocessing meets them as it would in use. The draws depend on the clip's id alone: every model sees the
same damage, and a greater strength adds to that of a lesser one.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple, TypeVar

import cv2
import numpy as np
import simplejpeg
from numpy.random import Generator, default_rng

from slr_bench.data.preprocessing import Preprocessing
from slr_bench.errors import InputError
from slr_bench.manifest import Sample
from slr_bench.pose.keypoints import LEFT_HAND, RIGHT_HAND, Keypoints, seen
from slr_bench.storage import value_digest
from slr_bench.video.packing import Frames
from slr_bench.video.pictures import Pixels

ALL, CLEAN = "all", "none"
Clip = TypeVar("Clip", Frames, Keypoints)

# MediaPipe's points with left and right exchanged: the nose, the eyes, the body's other pairs, the hands.
_OTHER_SIDE = np.r_[0, 4:7, 1:4, np.arange(7, 33).reshape(-1, 2)[:, ::-1].ravel(), RIGHT_HAND, LEFT_HAND]
_DARK_NOISE = 2  # grey levels, which a sensor adds however little light there is


def _blur(pixels: Pixels, share: float, rng: Generator) -> np.ndarray:
    return cv2.GaussianBlur(pixels, (0, 0), share * max(pixels.shape[:2]))


def _noise(pixels: np.ndarray, levels: float, rng: Generator) -> np.ndarray:
    return np.rint(pixels + levels * rng.standard_normal(pixels.shape, np.float32)).clip(0, 255)


def _compression(pixels: Pixels, quality: float, rng: Generator) -> np.ndarray:
    return simplejpeg.decode_jpeg(simplejpeg.encode_jpeg(pixels, int(quality), colorsubsampling="420"))


def _low_light(pixels: Pixels, share: float, rng: Generator) -> np.ndarray:
    return _noise(pixels * np.float32(share), _DARK_NOISE, rng)


def _each_frame(
    change: Callable[[Pixels, float, Generator], np.ndarray], clip: Frames, amount: float, seed: int
) -> Frames:
    def read(index: int, rows: int | None = None) -> Pixels:
        pixels = np.ascontiguousarray(clip.read(index))
        return change(pixels, amount, default_rng([seed, index])).astype(np.uint8, copy=False)

    return clip._replace(read=read)


def _occlusion(clip: Frames, share: float, seed: int) -> Frames:
    """One grey box for the whole clip, as of an object before the signer, who is taken to be central."""
    centre = default_rng(seed).uniform(0.3, 0.7, 2)

    def covered(pixels: Pixels, share: float, rng: Generator) -> Pixels:
        corners = (centre + np.array([[-0.5], [0.5]]) * share**0.5).clip(0, 1) * pixels.shape[:2]
        (top, left), (bottom, right) = np.rint(corners).astype(int)
        pixels = pixels.copy()
        pixels[top:bottom, left:right] = 128
        return pixels

    return _each_frame(covered, clip, share, seed)


def _speed(clip: Clip, factor: float, seed: int) -> Clip:
    return clip._replace(times=clip.times / factor)


def _dropped_frames(clip: Clip, share: float, seed: int) -> Clip:
    """The frame before stays on show, as in a video call."""
    count = len(clip.times) - 1
    shown = np.arange(count)
    shown[1 + default_rng(seed).permutation(count - 1)[: round(share * (count - 1))]] = 0
    shown = np.maximum.accumulate(shown)
    if isinstance(clip, Keypoints):
        return clip._replace(points=clip.points[shown])
    return clip._replace(read=lambda index, rows=None: clip.read(int(shown[index]), rows))


def _mirror(clip: Clip, amount: float, seed: int) -> Clip:
    if isinstance(clip, Keypoints):
        points = clip.points[:, _OTHER_SIDE]
        points[..., 0] = 1 - points[..., 0]
        return clip._replace(points=points)
    return _each_frame(lambda pixels, *_: pixels[:, ::-1].copy(), clip, amount, seed)


def _jitter(clip: Keypoints, share: float, seed: int) -> Keypoints:
    """`share` is of the picture's height."""
    shifts = default_rng(seed).standard_normal(clip.points.shape, np.float32)
    shifts *= share / np.array([clip.aspect, 1, clip.aspect])
    return clip._replace(points=clip.points + shifts)


def _lost_hands(clip: Keypoints, share: float, seed: int) -> Keypoints:
    """Each hand goes in one stretch of the frames that show it."""
    points = clip.points.copy()
    for hand, place in zip((LEFT_HAND, RIGHT_HAND), default_rng(seed).random(2), strict=True):
        shown = np.flatnonzero(seen(points, hand))
        count = round(share * len(shown))
        first = round(place * (len(shown) - count))
        points[shown[first : first + count], hand] = np.nan
    return clip._replace(points=points)


class _Kind(NamedTuple):
    spoil: Callable[[Any, float, int], Any]
    amounts: tuple[float, ...]  # by strength, from 1
    pictures: bool | None = None  # True: only for models that see pictures. False: only for the others


_KINDS: Mapping[str, _Kind] = {
    "blur": _Kind(partial(_each_frame, _blur), (0.004, 0.008, 0.013, 0.02, 0.03), True),
    "noise": _Kind(partial(_each_frame, _noise), (8, 16, 32, 48, 72), True),
    "compression": _Kind(partial(_each_frame, _compression), (30, 18, 10, 6, 3), True),
    "low_light": _Kind(partial(_each_frame, _low_light), (0.7, 0.5, 0.35, 0.2, 0.1), True),
    "occlusion": _Kind(_occlusion, (0.02, 0.05, 0.1, 0.2, 0.3), True),
    "jitter": _Kind(_jitter, (0.002, 0.005, 0.01, 0.02, 0.04), False),
    "lost_hands": _Kind(_lost_hands, (0.1, 0.25, 0.4, 0.6, 0.8), False),
    "speed": _Kind(_speed, (1.25, 1.5, 2, 2.5, 3)),
    "slow_motion": _Kind(_speed, (0.8, 0.67, 0.5, 0.4, 0.33)),
    "dropped_frames": _Kind(_dropped_frames, (0.2, 0.4, 0.6, 0.75, 0.9)),
    "mirror": _Kind(_mirror, (1,)),
}


class Corruption(NamedTuple):
    name: str
    strength: int  # 0 for CLEAN

    @property
    def amount(self) -> float:
        return _KINDS[self.name].amounts[self.strength - 1] if self.strength else 0

    def __call__(self, clip: Clip, clip_id: str) -> Clip:
        if not self.strength:
            return clip
        return _KINDS[self.name].spoil(clip, self.amount, int(value_digest([self.name, clip_id])[:16], 16))

    def views(self, preprocessing: Preprocessing, sample: Sample) -> np.ndarray:
        """As `Preprocessing.views`."""
        return preprocessing.views_of(self(preprocessing.store.open(sample), sample.id))


def corruptions(name: str, strength: int | None, *, pictures: bool) -> list[Corruption]:
    """Those that the settings stand for, and last the unspoilt clips that they are held against."""
    fitting = [key for key, kind in _KINDS.items() if kind.pictures in (None, pictures)]
    if name not in (*fitting, ALL, CLEAN):
        cause = f"does not apply to a model that reads {'pixels' if pictures else 'keypoints'}"
        raise InputError(
            f"corruption={name} {cause if name in _KINDS else 'is not known'}. "
            f"Choose {ALL}, or from: {', '.join(fitting)}."
        )
    chosen = []
    for key in filter(lambda key: name in (key, ALL), fitting):
        most = len(_KINDS[key].amounts)
        chosen += [Corruption(key, s) for s in ([min(strength, most)] if strength else range(1, most + 1))]
    return [*chosen, Corruption(CLEAN, 0)]
