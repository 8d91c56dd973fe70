"""What a stream keeps of each frame, and how a window of those becomes a model's input."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from slr_bench.data.pixel_preprocessing import PixelPreprocessing
from slr_bench.data.pose_preprocessing import PosePreprocessing
from slr_bench.data.preprocessing import Preprocessing
from slr_bench.errors import InputError
from slr_bench.pose.extraction import MIN_STEP_SECONDS, Extractor
from slr_bench.pose.keypoints import Keypoints, Points
from slr_bench.streaming.windows import Window
from slr_bench.video.packing import Frames
from slr_bench.video.pictures import Pixels
from slr_bench.video.reading import Picture, read_pictures

BACKLOG_FRAMES = 96  # three seconds; a live source forgets older ones while the model is busy


class PixelFeed:
    live_frames = BACKLOG_FRAMES  # the most that are used of those that a live source hands over at once

    def __init__(self, preprocessing: PixelPreprocessing) -> None:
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

    def inputs(self, window: Window) -> np.ndarray | None:
        frames = Frames(window.times - window.times[0], lambda index, rows=None: window.frames[index]())
        return self._preprocessing.inputs(frames)

    def close(self) -> None:
        pass


class PoseFeed:
    live_frames = 8  # finding one frame's keypoints can take longer than the frame lasts

    def __init__(self, preprocessing: PosePreprocessing) -> None:
        self._preprocessing, self._extractor, self._aspect = preprocessing, Extractor(), 1.0

    def pictures(self, path: Path) -> Iterator[Picture]:
        """Thinned as for a single clip. A picture lasts until the next one that is kept."""
        held = None
        for picture in read_pictures(path, 0.0, None, reader="pyav", fps=self._preprocessing.fps):
            if held and picture.start - held.start < MIN_STEP_SECONDS:
                held = held._replace(end=picture.end)
                continue
            if held:
                yield held
            held = picture
        if held:
            yield held

    def fit(self, pixels: Pixels) -> Pixels:
        return pixels

    def keep(self, pixels: Pixels) -> Points:
        self._aspect = pixels.shape[1] / pixels.shape[0]
        return self._extractor(pixels)

    def keypoints(self, window: Window) -> Keypoints:
        return Keypoints(np.stack(window.frames), window.times - window.times[0], self._aspect)

    def inputs(self, window: Window) -> np.ndarray | None:
        """None if nobody is there."""
        keypoints = self.keypoints(window)
        return None if np.isnan(keypoints.points).all() else self._preprocessing.inputs(keypoints)

    def close(self) -> None:
        self._extractor.close()


_FEEDS: dict[type, Any] = {PixelPreprocessing: PixelFeed, PosePreprocessing: PoseFeed}


def open_feed(preprocessing: Preprocessing) -> PixelFeed | PoseFeed:
    if cause := preprocessing.why_not_streamed():
        raise InputError(cause)
    # Overlapping windows already are several views of each sign.
    single = preprocessing.model_copy(update={"sampler": preprocessing.sampler.with_one_view()})
    return next(feed for kind, feed in _FEEDS.items() if isinstance(single, kind))(single)
