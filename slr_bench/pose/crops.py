"""Squares round a signer's hands and face, cut at evenly spaced moments of a sign, and their cache."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NamedTuple

import cv2
import numpy as np

from slr_bench.errors import InputError
from slr_bench.manifest import Sample
from slr_bench.pose.keypoints import (
    ELBOWS,
    LEFT_HAND,
    MOUTH,
    NOSE,
    RIGHT_HAND,
    SHOULDERS,
    WRISTS,
    Keypoints,
    NoPerson,
    Points,
    seen,
)
from slr_bench.pose.store import KeypointStore
from slr_bench.storage import cache_path
from slr_bench.video.cache import NO_VIDEO, clip_pictures, has_video
from slr_bench.video.clip_cache import ClipCache, Entry, clip_key, read_arrays
from slr_bench.video.forms import is_keypoint_file
from slr_bench.video.pictures import Pixels, fit_plane
from slr_bench.video.reading import Reader

_VERSION = 1  # raise it, and the revision of hand_crops, when any pixel or place changes
_EYES, _KNUCKLES = [2, 5], ([17, 19], [18, 20])  # the body's own coarse points
_ROOM, _LEAST_SIDE, _USUAL_SIDE = 0.12, 0.35, 0.65  # in shoulder widths
_FACE_HELD = 4  # moments that share one picture of the face, which changes little and costs as much as a hand
_GREY = (114, 114, 114)


class Crops(NamedTuple):
    """The three parts are the signer's left hand, right hand and face.

    A part's places are its centre, three points of the body (a hand's wrist, elbow and shoulder; the face's
    mouth, eyes and neck), and its box's width and height. They are in shoulder widths from the neck, and NaN
    where absent. A hand that only the body's points show has a centre and no box.
    """

    pixels: Pixels  # [T, 3, size, size, 3]; the left hand is mirrored, so that it looks like a right one
    places: Points  # [T, 3, 5, 2]


def _followed(centres: Points, coarse: Points, aspect: float) -> Points:
    """A hand's centres [T, 2]. Where it is lost, as to blur, it keeps its offset from the body's point."""
    offsets, guesses = centres - coarse, coarse.copy()
    if len(known := np.flatnonzero(np.isfinite(offsets[:, 0]))):
        guesses += np.transpose([np.interp(range(len(coarse)), known, axis) for axis in offsets[known].T])
    guesses[~((guesses > 0) & (guesses < (aspect, 1))).all(1)] = np.nan
    return np.where(np.isnan(centres), guesses, centres)


def _places(points: Points, aspect: float) -> Points:
    """[T, 75, 2] -> [T, 3, 5, 2], both in shares of the picture's height."""
    parts = []
    for side, hand in enumerate((LEFT_HAND, RIGHT_HAND)):
        low, high = np.fmin.reduce(points[:, hand], 1), np.fmax.reduce(points[:, hand], 1)
        centres = _followed((low + high) / 2, points[:, _KNUCKLES[side]].mean(1), aspect)
        arm = (points[:, joint[side]] for joint in (WRISTS, ELBOWS, SHOULDERS))
        parts.append([centres, *arm, high - low])
    head = (points[:, pair].mean(1) for pair in (MOUTH, _EYES, SHOULDERS))
    parts.append([points[:, NOSE], *head, np.full_like(points[:, NOSE], np.nan)])
    return np.array(parts).transpose(2, 0, 1, 3)


def _bodies(points: Points) -> Points:
    """[N, 3, ...]: the nose and shoulders, in the frames that have all three."""
    bodies = points[:, [NOSE, *SHOULDERS]]
    return bodies[np.isfinite(bodies).all((1, 2))]


def shows_body(keypoints: Keypoints) -> bool:
    return len(_bodies(keypoints.points)) > 0


def _rows(keypoints: Keypoints, count: int) -> np.ndarray:
    """The middles of `count` equal stretches, from the first row that shows a hand to the last."""
    points, times, _ = keypoints
    shown = np.flatnonzero(seen(points, LEFT_HAND) | seen(points, RIGHT_HAND))
    start, end = times[[shown[0], shown[-1] + 1] if len(shown) else [0, -1]]
    return np.searchsorted(times, start + (np.arange(count) + 0.499) / count * (end - start)) - 1


def _square(picture: Pixels, centre: Points, side: float, size: int) -> Pixels:
    """`centre` and `side` are in shares of the picture's height. What lies outside the picture is grey."""
    # Sampling skips pixels where it shrinks, so a large hand is cut at its own size and then scaled.
    cut = max(size, round(min(side, 1) * len(picture)))
    step = side * len(picture) / cut
    left, top = centre * len(picture) - 0.5 - step * (cut - 1) / 2
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    source = np.array([[step, 0, left], [0, step, top]])
    square = cv2.warpAffine(picture, source, (cut, cut), flags=flags, borderValue=_GREY)
    return fit_plane(square, keep=(1, 1), size=(size, size))


@dataclass(frozen=True)
class CropStore(ClipCache[Crops]):
    """`count` moments of each sample, with crops of `size` pixels."""

    count: int
    size: int
    reader: Reader
    keypoints: KeypointStore

    def prepare(self, samples: Sequence[Sample]) -> dict[str, str]:
        """Fill the cache on all cores. Returns id -> reason for the samples that fail."""
        failed = {sample.id: NO_VIDEO for sample in samples if not has_video(sample)}
        failed |= self.keypoints.prepare([sample for sample in samples if sample.id not in failed])
        fresh = self._uncached([sample for sample in samples if sample.id not in failed])
        return failed | self._fill(fresh, "Cutting hands and faces")

    def open_once(
        self, path: Path, start_seconds: float = 0.0, end_seconds: float | None = None, fps: float = 0.0
    ) -> Crops:
        """A span of a video, with nothing kept on the disk."""
        if is_keypoint_file(path):
            raise InputError(
                f"{path} holds keypoints alone, and this model looks at the hands. Give a video."
            )
        if not shows_body(keypoints := self.keypoints.open_once(path, start_seconds, end_seconds, fps)):
            raise NoPerson(path)
        return self._cut(keypoints, path, start_seconds, end_seconds, fps)

    def _cut(self, keypoints: Keypoints, path: Path, start: float, end: float | None, fps: float) -> Crops:
        pixels = np.full((self.count, 3, self.size, self.size, 3), _GREY[0], np.uint8)
        points = keypoints.points[..., :2] * np.array([keypoints.aspect, 1], np.float32)
        if not shows_body(keypoints):
            return Crops(pixels, np.full((self.count, 3, 5, 2), np.nan, np.float32))
        # One origin and unit serve the whole clip. From the side, the shoulders overlap.
        nose, left, right = np.median(_bodies(points), axis=0)
        neck = (left + right) / 2
        unit = max(np.hypot(*(left - right)), np.hypot(*(nose - neck)), 1e-3)
        rows = _rows(keypoints, self.count)
        places = _places(points, keypoints.aspect)[rows]
        sides = np.maximum(places[:, :, 4].max(2) / unit + _ROOM, _LEAST_SIDE)
        sides = unit * np.nan_to_num(sides, nan=_USUAL_SIDE)
        pictures = clip_pictures(path, start, end, reader=self.reader, fps=fps)
        picture = first = next(pictures)
        for step, moment in enumerate((keypoints.times[rows] + keypoints.times[rows + 1]) / 2):
            while picture.end - first.start <= moment and (following := next(pictures, None)):
                picture = following
            for part in np.flatnonzero(np.isfinite(places[step, :, 0, 0])):
                pixels[step, part] = _square(
                    picture.pixels, places[step, part, 0], sides[step, part], self.size
                )
        pixels[:, 0] = pixels[:, 0, :, ::-1]
        middles = np.arange(self.count) // _FACE_HELD * _FACE_HELD + _FACE_HELD // 2
        pixels[:, 2] = pixels[np.minimum(middles, self.count - 1), 2]
        places[:, :, :4] -= neck
        return Crops(pixels, places / np.float32(unit))

    def _entry(self, sample: Sample) -> Entry:
        folder = cache_path("crops") / f"v{_VERSION}-{self.count}x{self.size}-{self.reader}"
        points = self.keypoints._entry(sample)
        return Entry(folder, [*clip_key(sample), points.folder.name, points.key], ".npz")

    def _origins(self, sample: Sample) -> list[Path]:
        return self.keypoints._origins(sample)

    def _write(self, sample: Sample, file: BinaryIO) -> None:
        span = sample.path, sample.start_seconds, sample.end_seconds
        np.savez(file, **self._cut(self.keypoints.open(sample), *span, sample.fps)._asdict())

    def _read(self, path: Path) -> Crops:
        return Crops(**read_arrays(path))
