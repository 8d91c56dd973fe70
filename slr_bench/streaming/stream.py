"""Timed glosses from a long video or a live source, in memory that does not grow with its length."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

from pydantic import Field

from slr_bench.config.validation import Section
from slr_bench.inference.classifiers import Classifier, Loaded
from slr_bench.results.calibration import Scores
from slr_bench.streaming.feeds import open_feed
from slr_bench.streaming.spotting import Gloss, Scored, Spotter
from slr_bench.streaming.windows import Window, Windower
from slr_bench.video.pictures import Framing, Pixels
from slr_bench.video.reading import Picture, read_pictures

_UNIFORM_WINDOW_SECONDS = 2.5  # a uniform sampler stretches over any clip, and isolated signs last about this
_HOP, _SMOOTHING = 1 / 6, 0.4  # of a window; so a score is the mean of three windows'
_MOTION_SIDE = 96


class StreamSettings(Section):
    """Times are in seconds. None takes the value from the model's own clip length."""

    threshold: float = Field(default=0.5, ge=0, le=1)
    window: float | None = Field(default=None, ge=0.25, le=60)
    hop: float | None = Field(default=None, gt=0, le=60)
    smoothing: float | None = Field(default=None, ge=0, le=60)
    pause: float = Field(default=0.3, gt=0, le=60)
    motion: float = Field(default=0.002, ge=0, le=1)
    mirror: bool = False


class LiveFrame(NamedTuple):
    pixels: Pixels  # [H, W, 3] RGB
    seconds: float  # since the source began


class Update(NamedTuple):
    """What scoring one window gave."""

    glosses: list[Gloss]
    window: Window
    inputs: Any  # of one view; None if a pose model saw nobody
    probabilities: Scores | None


def _clip_seconds(model: Loaded) -> float:
    reach = model.preprocessing.sampler.build().reach
    return reach / model.fps if reach else _UNIFORM_WINDOW_SECONDS


class Stream:
    """One video or one live source, from its start to its end."""

    def __init__(self, loaded: Classifier, settings: StreamSettings) -> None:
        length = settings.window or max(map(_clip_seconds, loaded.members))
        self._loaded, self._mirror, self.feed = loaded, settings.mirror, open_feed(loaded)
        self._windower: Windower = Windower(
            self.feed.keep,
            length=length,
            hop=settings.hop or _HOP * length,
            pause=settings.pause,
            motion=settings.motion,
        )
        self._spotter = Spotter(
            loaded.card.classes,
            length=length,
            smoothing=_SMOOTHING * length if settings.smoothing is None else settings.smoothing,
            threshold=settings.threshold,
        )
        self._movement, self._clock = 0, 0.0
        self.dropped = 0  # windows of a live source that were not scored

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.feed.close()

    def read(self, path: Path) -> Iterator[Gloss]:
        """Score every window of a file."""
        for window in self._windower.over(self.feed.pictures(path)):
            yield from self._score(window).glosses

    def catch_up(self, frames: Sequence[LiveFrame], *, last: bool = False) -> Update | None:
        """Take the frames that came since the previous call, and score only the newest window among them.

        So a call costs at most one pass of the model, however late it is.
        """
        windows = []
        stride = -(-len(frames) // self.feed.live_frames) or 1
        for pixels, seconds in frames[(len(frames) - 1) % stride :: stride]:
            if seconds > self._clock:
                windows += self._windower.add(Picture(self.feed.fit(pixels), self._clock, seconds))
                self._clock = seconds
        if last:
            windows += self._windower.finish()
        self.dropped += len(windows[:-1])
        return self._score(windows[-1]) if windows else None

    def _score(self, window: Window) -> Update:
        # A movement's last window may have been dropped.
        glosses = self._spotter.pause() if window.movement != self._movement else []
        self._movement, scores = window.movement, None
        inputs: Any = self.feed.inputs(window)
        if inputs is not None:
            inputs = self._loaded.mirrored(inputs) if self._mirror else inputs
            scores = self._loaded.probabilities(inputs)
            glosses += self._spotter.add(Scored(float(window.times[0]), float(window.times[-1]), scores))
        if window.last:
            glosses += self._spotter.pause()
        return Update(glosses, window, inputs, scores)


def longest_movement(path: Path) -> tuple[float, float] | None:
    """Its start and end in seconds, or None if nothing moves."""
    usual = StreamSettings()
    windower = Windower(lambda _: None, length=math.inf, hop=math.inf, pause=usual.pause, motion=usual.motion)
    pictures = read_pictures(path, 0.0, None, reader="pyav", framing=Framing(_MOTION_SIDE, "pad"))
    spans = ((float(window.times[0]), float(window.times[-1])) for window in windower.over(pictures))
    return max(spans, key=lambda span: span[1] - span[0], default=None)
