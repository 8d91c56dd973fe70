"""A user's sampler behind the interface of ours, and the table that stands for it in an export."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from slr_bench.errors import InputError
from slr_bench.plugins import TARGET, Code, describe_error, make_callable
from slr_bench.sampling import Indices, Sampler

TABLE_FRAMES = 1800  # the longest clip that an export can sample: a minute at 30 fps

_CONTRACT = (
    "A sampler is called as sampler(length, rng), with a NumPy generator in training and None in testing, "
    "and returns whole numbers from 0 to length - 1"
)


@dataclass(frozen=True, kw_only=True)
class OwnSampler(Sampler):
    draw: Callable[[int, np.random.Generator | None], Any]
    name: str
    frames: int
    views: int

    @classmethod
    def of(cls, code: Code, *, frames: int, views: int, interval: int | None) -> "OwnSampler":
        offered = {"frames": frames, "views": views} | ({"interval": interval} if interval else {})
        sampler = cls(draw=make_callable(code, **offered), name=code[TARGET], frames=frames, views=views)
        for generator in (lambda: None, lambda: np.random.default_rng(0)):
            if any(not np.array_equal(sampler(n, generator()), sampler(n, generator())) for n in (50, 997)):
                raise InputError(
                    f"{sampler.name} gave other frames when it was asked again, so a run could not be "
                    "repeated. Draw only from the rng that it is given, and not at all when that is None."
                )
        return sampler

    @classmethod
    def from_table(cls, table: Sequence[str], *, frames: int, views: int) -> "OwnSampler":
        def draw(length: int, _: object) -> Indices:
            if length > len(table):
                raise InputError(
                    f"This clip has {length:,} frames, and the export holds its sampler's choices for up to "
                    f"{len(table):,}. Cut the clip, or use the run's folder."
                )
            if not table[length - 1]:
                raise InputError(f"This model's sampler takes no clip of {length} frames. Give another clip.")
            return np.array(table[length - 1].split(), np.int64).reshape(views, frames)

        return cls(draw=draw, name="The export's sampler", frames=frames, views=views)

    def __call__(self, length: int, rng: np.random.Generator | None = None) -> Indices:
        try:
            indices = np.atleast_2d(np.asarray(self.draw(length, rng)))
        except InputError:
            raise
        except Exception as error:
            raise InputError(
                f"{self.name} failed on a clip of {length} frames ({describe_error(error)}). {_CONTRACT}."
            ) from error
        shapes = [(self.views, self.frames), (self.views if rng is None else 1, self.frames)]
        if indices.shape not in shapes:
            raise InputError(
                f"{self.name} gave {list(indices.shape)} indices, where sampler.views={self.views} and "
                f"sampler.frames={self.frames} ask for {list(shapes[1])}. Its constructor is given `frames` "
                "and `views` if it names them."
            )
        if indices.dtype.kind not in "iu" or indices.min() < 0 or indices.max() >= length:
            raise InputError(
                f"{self.name} gave {indices.dtype} values from {indices.min()} to {indices.max()} for a clip "
                f"of {length} frames. {_CONTRACT}."
            )
        return indices[: shapes[1][0]].astype(np.int64)

    @property
    def label(self) -> str:
        return f"{self.frames}c"

    def padding(self, length: int) -> float:
        """The share of a clip's frames that are repeats."""
        return 1 - len(np.unique(self(length)[0])) / self.frames

    def table(self) -> tuple[str, ...]:
        """The test indices for each length from 1; empty for a length that the sampler refuses."""

        def row(length: int) -> str:
            try:
                return " ".join(map(str, self(length).ravel().tolist()))
            except InputError:
                return ""

        return tuple(map(row, range(1, TABLE_FRAMES + 1)))
