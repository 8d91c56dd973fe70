"""Choosing frame indices. Indices count frames at a dataset's stated rate, whatever a file's own rate is."""

from dataclasses import dataclass, replace
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from slr_bench.errors import InputError

Indices = NDArray[np.int64]


def length_at(seconds: float, fps: float) -> int:
    """How many frames a video of this duration has at the rate `fps`."""
    return max(1, round(seconds * fps))


def frames_shown(times: NDArray[np.float64], indices: Indices, fps: float) -> Indices:
    """The file's own frames that are on screen at `indices` of the rate `fps`.

    `times` holds each frame's start, from 0, and then the video's end. Looking half a frame ahead picks the
    nearest frame, so 29.97 fps read at 30 gives 0, 1, 2, ... and 60 fps read at 30 gives 0, 2, 4, ...
    """
    ahead = 0.499 * min(1 / fps, float(np.median(np.diff(times))))
    return np.clip(np.searchsorted(times, indices / fps + ahead, side="right") - 1, 0, len(times) - 2)


def _require_counts(**values: int) -> None:
    for name, value in values.items():
        if not isinstance(value, int | np.integer) or value < 1:
            raise InputError(f"The sampler's {name} is {value!r}. Give a whole number of at least 1.")


class Sampler:
    whole: ClassVar[bool] = False  # it gives a clip's every step, so clips differ in length
    even: ClassVar[bool] = False  # its frames are evenly spread over a clip, whatever the clip's length

    def __call__(self, length: int, rng: np.random.Generator | None = None) -> Indices:
        """[views, frames] for testing or, given `rng`, one random view [1, frames] for training."""
        raise NotImplementedError

    @property
    def label(self) -> str:
        """For a run's name."""
        raise NotImplementedError

    @property
    def reach(self) -> int | None:
        """How many of a video's frames a clip stands for; None if it stretches over any video."""
        return None

    def padding(self, length: int) -> float:
        """The share of a clip's frames that are there only because the video is short."""
        return 0.0

    def with_interval(self, interval: int) -> "Sampler":
        raise InputError("recipe.time.steps draws an interval, which only sampler=strided has. Unset it.")


@dataclass(frozen=True, kw_only=True)
class StridedSampler(Sampler):
    """Every `interval`-th frame, with the indices that mmaction2's SampleFrames gives.

    Past the end of a video of 5 frames, `frames=4, interval=3` gives 0 3 3 3 with `short="repeat_last"`
    and 0 3 1 4 with `short="loop"`.
    """

    frames: int
    interval: int
    views: int = 1
    short: Literal["repeat_last", "loop"] = "repeat_last"

    def __post_init__(self) -> None:
        _require_counts(frames=self.frames, interval=self.interval, views=self.views)
        if self.short not in ("repeat_last", "loop"):
            raise InputError(f"The sampler's short is {self.short!r}. Choose repeat_last or loop.")

    def __call__(self, length: int, rng: np.random.Generator | None = None) -> Indices:
        """[views, frames] for testing or, given `rng`, one random view [1, frames] for training."""
        _require_counts(length=length)
        slack = max(length - self._span, 0)
        if rng is not None:
            starts = rng.integers(max(length - self.frames * self.interval, 0), size=1, endpoint=True)
        elif self.views == 1:
            starts = np.array([slack // 2])
        else:
            starts = np.round(np.arange(self.views) * (slack / (self.views - 1))).astype(np.int64)
        indices = starts[:, None] + np.arange(self.frames) * self.interval
        if self.short == "loop":
            return indices % length
        return np.maximum.accumulate(np.where(indices < length, indices, 0), axis=1)

    @property
    def label(self) -> str:
        return f"{self.frames}x{self.interval}"

    @property
    def reach(self) -> int:
        return self.frames * self.interval

    def with_interval(self, interval: int) -> "StridedSampler":
        return replace(self, interval=interval)

    @property
    def _span(self) -> int:
        return (self.frames - 1) * self.interval + 1

    def padding(self, length: int) -> float:
        """The share of a clip's frames that lie past the video's end."""
        return max(0.0, 1 - ((length - 1) // self.interval + 1) / self.frames)

    def covered(self, length: int) -> float:
        """The share of the video that one clip spans."""
        return min(1.0, self._span / length)


@dataclass(frozen=True, kw_only=True)
class UniformSampler(Sampler):
    """One frame from each of `frames` equal segments: a random one in training, the middle one in testing."""

    even: ClassVar[bool] = True
    frames: int
    views: int = 1

    def __post_init__(self) -> None:
        _require_counts(frames=self.frames, views=self.views)

    def __call__(self, length: int, rng: np.random.Generator | None = None) -> Indices:
        """[views, frames] for testing or, given `rng`, one random view [1, frames] for training."""
        _require_counts(length=length)
        if rng is not None:
            within = rng.random((1, self.frames))
        else:
            within = (np.arange(self.views)[:, None] + 0.5) / self.views
        indices = ((np.arange(self.frames) + within) * length / self.frames).astype(np.int64)
        return np.minimum(indices, length - 1)

    @property
    def label(self) -> str:
        return f"{self.frames}u"

    def padding(self, length: int) -> float:
        """The share of a clip's frames that are repeats because the video is short."""
        return max(0.0, 1 - length / self.frames)


@dataclass(frozen=True, kw_only=True)
class WholeSampler(Sampler):
    """Every `interval`-th frame of a sentence, however long. Training starts at a random one of the first."""

    whole: ClassVar[bool] = True
    interval: int

    def __post_init__(self) -> None:
        _require_counts(interval=self.interval)

    def __call__(self, length: int, rng: np.random.Generator | None = None) -> Indices:
        """[1, ceil(length / interval)]."""
        _require_counts(length=length)
        offset = 0 if rng is None else rng.integers(self.interval)
        return np.minimum(np.arange(0, length, self.interval) + offset, length - 1)[None]

    @property
    def label(self) -> str:
        return ""


def warp_time(
    length: int, rng: np.random.Generator, *, speed: float, shift: float, drop: float, repeat: float
) -> Indices:
    """A training video's frames played irregularly, in order; a sampler then runs over the result.

    The speed changes by a factor of up to 1 + `speed` either way. Each boundary moves by up to `shift` of the
    length; outwards, it holds the outermost frame. `drop` and `repeat` are each frame's chances.
    """
    first, last = np.array([0, length]) + rng.uniform(-shift, shift, 2) * length
    moments = np.arange(first, last, (1 + speed) ** rng.uniform(-1, 1))
    copies = rng.choice(3, size=len(moments), p=[drop, 1 - drop - repeat, repeat])
    frames = np.repeat(np.clip(moments, 0, length - 1).astype(np.int64), copies)
    return frames if len(frames) else np.arange(length)


def evenly_spaced(count: int, most: int) -> Indices:
    """Up to `most` of `count` places, the first and the last among them."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)
