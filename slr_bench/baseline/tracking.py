"""Following both gloves and the head through a clip, and the cache of these tracks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import BinaryIO, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from skimage.feature import hog

from slr_bench.baseline.detection import HAND_SIDE, Box, Sighting, agreed_face, find_faces, find_glove
from slr_bench.baseline.options import Glove
from slr_bench.manifest import Sample
from slr_bench.video.clip_cache import ClipCache, Entry, clip_key, read_arrays
from slr_bench.video.frame_folders import FrameFolder
from slr_bench.video.pictures import Framing, Pixels
from slr_bench.video.reading import Picture, read_pictures
from slr_bench.video.streams import longest_side, open_stream

RIGHT, LEFT = 0, 1
STEPS = 20  # the moments at which a hand is described, evenly spaced from its first sighting to its last
_VERSION = 1  # raise it when a change to decoding, detection or this file alters any track
_DETECTOR = version("scikit-image")  # the cascade and the histograms are its own
_LONGEST_SIDE = 480
_LEAST_SEEN = 0.25  # of the frames
_FACE_SECONDS, _FACES_WANTED, _FACE_TRIES = 0.2, 3, 25


class Track(NamedTuple):
    """Boxes are in picture heights, and NaN where nothing was found."""

    times: NDArray[np.float64]  # [frames], in seconds
    gloves: NDArray[np.float64]  # [2 hands, frames, box]
    head: Box  # one for the clip, since the hands often hide the face
    shapes: NDArray[np.float16]  # [2 hands, STEPS, features], the gradient histograms of each hand's image

    def share_seen(self, hand: int) -> float:
        return float(np.isfinite(self.gloves[hand, :, 0]).mean())

    def shows(self, hand: int) -> bool:
        return self.share_seen(hand) >= _LEAST_SEEN

    @property
    def shows_head(self) -> bool:
        return bool(np.isfinite(self.head).all())

    def path(self, hand: int) -> NDArray[np.float64]:
        """[STEPS, 2] of a hand that it shows. Straight lines bridge the frames that do not show it."""
        seen = np.isfinite(self.gloves[hand, :, 0])
        times = self.times[seen]
        return np.column_stack(
            [np.interp(_steps(times), times, self.gloves[hand, seen, axis]) for axis in (0, 1)]
        )


def _steps(times: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.linspace(times[0], times[-1], STEPS)


def pictures_of(sample: Sample) -> Iterator[Picture]:
    """Whole pictures, shrunk if they are large."""
    if sample.path.is_dir():
        folder = FrameFolder(sample.path)
        side = max(folder.width, folder.height)
    else:
        with open_stream(sample.path) as stream:
            side = longest_side(stream)
    framing = Framing(min(_LONGEST_SIDE, side), "pad")
    return read_pictures(
        sample.path, sample.start_seconds, sample.end_seconds, reader="pyav", framing=framing, fps=sample.fps
    )


def track_clip(pictures: Iterator[Picture], gloves: tuple[Glove, Glove]) -> Track:
    times: list[float] = []
    sightings: tuple[dict[int, Sighting], ...] = ({}, {})  # by frame
    faces: list[list[Box]] = []  # of each frame that was searched
    for frame, (pixels, start, _) in enumerate(pictures):
        times.append(start)
        hsv = np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2HSV), np.uint8)
        for found, glove in zip(sightings, gloves, strict=True):
            if sighting := find_glove(hsv, glove):
                found[frame] = sighting
        searching = len(faces) < _FACE_TRIES and sum(map(bool, faces)) < _FACES_WANTED
        if searching and start - times[0] >= len(faces) * _FACE_SECONDS:
            faces.append(find_faces(pixels))

    boxes = np.full((2, len(times), 3), np.nan)
    for hand, found in enumerate(sightings):
        for frame, sighting in found.items():
            boxes[hand, frame] = sighting.box
    seconds = np.array(times) - times[0]
    return Track(
        seconds,
        boxes / len(pixels),
        agreed_face([face for found_faces in faces for face in found_faces]) / len(pixels),
        np.array([_shapes(found, seconds) for found in sightings], np.float16),
    )


def _shapes(sightings: dict[int, Sighting], times: NDArray[np.float64]) -> NDArray[np.float64]:
    if not sightings:
        return np.tile(_histograms(np.zeros((HAND_SIDE, HAND_SIDE), np.uint8)), (STEPS, 1))
    frames = np.array(list(sightings))
    nearest = np.abs(_steps(times[frames])[:, None] - times[frames]).argmin(1)
    return np.array([_histograms(sightings[frame].image) for frame in frames[nearest]])


def _histograms(image: Pixels) -> NDArray[np.float64]:
    return hog(image, orientations=9, pixels_per_cell=(8, 8), cells_per_block=(2, 2))


@dataclass(frozen=True)
class TrackStore(ClipCache[Track]):
    """One file for each clip's bytes and span, whatever its name, label or split."""

    root: Path
    gloves: tuple[Glove, Glove]

    def prepare(self, samples: Sequence[Sample]) -> dict[str, str]:
        """Track, on all cores, the samples that are not cached. Returns id -> reason for the unreadable."""
        return self._fill(self._uncached(samples), "Tracking gloves")

    def _entry(self, sample: Sample) -> Entry:
        colours = [glove.model_dump() for glove in self.gloves]
        return Entry(self.root / f"v{_VERSION}", [clip_key(sample), colours, _DETECTOR], ".npz")

    def _write(self, sample: Sample, file: BinaryIO) -> None:
        np.savez(file, **track_clip(pictures_of(sample), self.gloves)._asdict())

    def _read(self, path: Path) -> Track:
        return Track(**read_arrays(path))
