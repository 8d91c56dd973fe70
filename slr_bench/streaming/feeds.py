"""What a stream keeps of each frame, and how a window of those becomes a model's input."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from slr_bench.data.pixel_preprocessing import PixelPreprocessing
from slr_bench.data.pose_preprocessing import PosePreprocessing
from slr_bench.data.preprocessing import Preprocessing
from slr_bench.errors import InputError
from slr_bench.inference.classifiers import Classifier, Fused
from slr_bench.pose.extraction import MIN_STEP_SECONDS, Extractor
from slr_bench.pose.keypoints import Keypoints, Points
from slr_bench.streaming.windows import Window
from slr_bench.video.packing import Frames
from slr_bench.video.pictures import Pixels
from slr_bench.video.reading import Picture, read_pictures

BACKLOG_FRAMES = 96  # three seconds; a live source forgets older ones while the model is busy


class Finder:
    """A stream's one keypoint extractor. Each frame goes through it once, however many feeds ask."""

    def __init__(self) -> None:
        self._extractor: Extractor | None = None
        self._last: tuple[Pixels, Points] | None = None

    def start(self) -> Extractor:
        self._extractor = self._extractor or Extractor()
        return self._extractor

    def __call__(self, pixels: Pixels) -> Points:
        if self._last is None or self._last[0] is not pixels:
            self._last = pixels, self.start()(pixels)
        return self._last[1]

    def close(self) -> None:
        if self._extractor:
            self._extractor.close()


class PixelFeed:
    live_frames = BACKLOG_FRAMES  # the most that are used of those that a live source hands over at once

    def __init__(self, preprocessing: PixelPreprocessing, finder: Finder) -> None:
        self._preprocessing, self._store = preprocessing, preprocessing.store

    def pictures(self, path: Path) -> Iterator[Picture]:
        store = self._store
        return read_pictures(
            path,
            0.0,
            None,
            reader=store.reader,
            framing=store.framing,
            threads=0,
            fps=self._preprocessing.fps,
        )

    def fit(self, pixels: Pixels) -> Pixels:
        """A camera's frame, as `pictures` gives a file's."""
        return self._store.framing.fitted(pixels)

    def keep(self, pixels: Pixels) -> Callable[[], Pixels]:
        return self._store.keep(pixels)

    def keypoints(self, window: Window) -> None:
        return None

    def inputs(self, window: Window) -> np.ndarray | None:
        frames = Frames(window.times - window.times[0], lambda index, rows=None: window.frames[index]())
        return self._preprocessing.inputs(frames)

    def close(self) -> None:
        pass


class PoseFeed:
    live_frames = 8  # finding one frame's keypoints can take longer than the frame lasts

    def __init__(self, preprocessing: PosePreprocessing, finder: Finder) -> None:
        self._preprocessing, self._finder, self._aspect = preprocessing, finder, 1.0
        finder.start()

    def pictures(self, path: Path) -> Iterator[Picture]:
        return _whole_pictures(path, self._preprocessing.fps)

    def fit(self, pixels: Pixels) -> Pixels:
        return pixels

    def keep(self, pixels: Pixels) -> Points:
        self._aspect = pixels.shape[1] / pixels.shape[0]
        return self._finder(pixels)

    def keypoints(self, window: Window) -> Keypoints:
        return Keypoints(np.stack(window.frames), window.times - window.times[0], self._aspect)

    def inputs(self, window: Window) -> np.ndarray | None:
        """None if nobody is there."""
        keypoints = self.keypoints(window)
        return None if np.isnan(keypoints.points).all() else self._preprocessing.inputs(keypoints)

    def close(self) -> None:
        self._finder.close()


class FusedFeed:
    """It keeps a list for each frame, and gives a list of inputs: an item for each of the fusion's models."""

    def __init__(self, fused: Fused, finder: Finder) -> None:
        self._fused, self._finder = fused, finder
        self._feeds = fused.each(lambda index: _feed_for(fused.members[index].preprocessing, finder))
        self.live_frames: int = min(feed.live_frames for feed in self._feeds)

    def pictures(self, path: Path) -> Iterator[Picture]:
        return _whole_pictures(path, self._fused.fps)

    def fit(self, pixels: Pixels) -> Pixels:
        return pixels

    def keep(self, pixels: Pixels) -> list[Any]:
        return self._fused.each(lambda index: self._feeds[index].keep(self._feeds[index].fit(pixels)))

    def keypoints(self, window: Window) -> Keypoints | None:
        found = (feed.keypoints(_share(window, index)) for index, feed in enumerate(self._feeds))
        return next(filter(None, found), None)

    def inputs(self, window: Window) -> list[Any] | None:
        inputs = self._fused.each(lambda index: self._feeds[index].inputs(_share(window, index)))
        return None if any(own is None for own in inputs) else inputs

    def close(self) -> None:
        self._finder.close()


def _share(window: Window, index: int) -> Window:
    return window._replace(frames=[kept[index] for kept in window.frames])


def _whole_pictures(path: Path, fps: float) -> Iterator[Picture]:
    """Thinned as for a single clip's keypoints. A picture lasts until the next one that is kept."""
    held = None
    for picture in read_pictures(path, 0.0, None, reader="pyav", fps=fps):
        if held and picture.start - held.start < MIN_STEP_SECONDS:
            held = held._replace(end=picture.end)
            continue
        if held:
            yield held
        held = picture
    if held:
        yield held


_FEEDS: dict[type, Any] = {PixelPreprocessing: PixelFeed, PosePreprocessing: PoseFeed}


def open_feed(loaded: Classifier) -> PixelFeed | PoseFeed | FusedFeed:
    if cause := loaded.why_not_streamed():
        raise InputError(cause)
    if isinstance(loaded, Fused):
        return FusedFeed(loaded, Finder())
    return _feed_for(loaded.preprocessing, Finder())


def _feed_for(preprocessing: Preprocessing, finder: Finder) -> PixelFeed | PoseFeed:
    # Overlapping windows already are several views of each sign.
    single = preprocessing.model_copy(update={"sampler": preprocessing.sampler.with_one_view()})
    return next(feed for kind, feed in _FEEDS.items() if isinstance(single, kind))(single, finder)
