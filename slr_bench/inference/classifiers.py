"""A classifier that is ready to use: one network with its preprocessing, or a fusion of such."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from slr_bench.card import ModelCard
from slr_bench.data.preprocessing import Preprocessing
from slr_bench.pose.keypoints import Keypoints
from slr_bench.pose.sharing import sharing_keypoints
from slr_bench.results.calibration import Scores, calibrated, pool_views
from slr_bench.results.fusion_card import FusionCard

Network = Callable[[np.ndarray], NDArray[np.float32]]  # inputs [B, ...] -> logits [B, classes]


class Loaded(NamedTuple):
    network: Network
    card: ModelCard
    preprocessing: Preprocessing

    @property
    def members(self) -> list["Loaded"]:
        return [self]

    @property
    def calibrated(self) -> bool:
        return self.card.temperature is not None

    @property
    def takes_keypoints(self) -> bool:
        """Whether a keypoint file may stand for the video."""
        return self.card.takes_keypoints

    @property
    def fps(self) -> float:
        return self.preprocessing.fps

    def why_not_streamed(self) -> str | None:
        return self.preprocessing.why_not_streamed()

    def open(self, path: Path, start_seconds: float = 0.0, end_seconds: float | None = None) -> Any:
        return self.preprocessing.open(path, start_seconds, end_seconds)

    def keypoints_in(self, clip: Any) -> Keypoints | None:
        return clip if isinstance(clip, Keypoints) else None

    def inputs(self, clip: Any) -> Any:
        return self.preprocessing.inputs(clip)

    def mirrored(self, inputs: Any) -> Any:
        return self.preprocessing.mirrored(inputs)

    def scores(self, inputs: Any) -> Scores:
        """One clip's inputs [views, ...] -> log probabilities [classes], as in `scores.npz`."""
        return pool_views(self.network(inputs), self.preprocessing.sampler.average)

    def probabilities(self, inputs: Any) -> Scores:
        """[classes], as `predictions.csv` scores them."""
        return calibrated(self.scores(inputs), self.card.temperature)


@dataclass(frozen=True)
class Fused:
    """It answers as `Loaded` does. Its clips and inputs are lists, with an item for each of `members`."""

    card: FusionCard
    parts: Sequence["Classifier"]

    @cached_property
    def members(self) -> list[Loaded]:
        """The single models, however deep they lie."""
        return [member for part in self.parts for member in part.members]

    @property
    def calibrated(self) -> bool:
        return self.card.calibrated

    @property
    def takes_keypoints(self) -> bool:
        return all(member.takes_keypoints for member in self.members)

    @property
    def fps(self) -> float:
        return self.members[0].fps

    def why_not_streamed(self) -> str | None:
        for member in self.members:
            if cause := member.why_not_streamed():
                return f"This fusion's {member.card.name} cannot stream, so neither can the fusion. {cause}"
        return None

    def each(self, make: Callable[[int], Any]) -> list[Any]:
        """`make(index)` for every member. Those that prepare clips alike, as seeds do, share one result."""
        ways = [member.preprocessing for member in self.members]
        firsts = list(map(ways.index, ways))
        made = {index: make(index) for index in dict.fromkeys(firsts)}
        return [made[index] for index in firsts]

    def open(self, path: Path, start_seconds: float = 0.0, end_seconds: float | None = None) -> list[Any]:
        with sharing_keypoints():
            return self.each(lambda index: self.members[index].open(path, start_seconds, end_seconds))

    def keypoints_in(self, clip: Sequence[Any]) -> Keypoints | None:
        return next(filter(None, map(Loaded.keypoints_in, self.members, clip)), None)

    def inputs(self, clip: Sequence[Any]) -> list[Any]:
        return self.each(lambda index: self.members[index].inputs(clip[index]))

    def mirrored(self, inputs: Sequence[Any]) -> list[Any]:
        return self.each(lambda index: self.members[index].mirrored(inputs[index]))

    def scores(self, inputs: Sequence[Any]) -> Scores:
        rest, tables = iter(inputs), []
        for part, stored in zip(self.parts, self.card.parts, strict=True):
            own = list(islice(rest, len(part.members))) if isinstance(part, Fused) else next(rest)
            tables.append(part.scores(own)[None, stored.columns or slice(None)])
        return self.card.fusion(tables)[0]

    def probabilities(self, inputs: Sequence[Any]) -> Scores:
        return calibrated(self.scores(inputs), None)


Classifier = Loaded | Fused
