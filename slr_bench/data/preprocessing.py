"""What is asked of a model's inputs, whatever their kind."""

from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, ClassVar, Protocol, Self

import numpy as np
from pydantic import Field

from slr_bench.card import ModelCard
from slr_bench.config.inputs import SamplerSettings
from slr_bench.config.recipe import AugmentationSettings
from slr_bench.config.settings import Settings
from slr_bench.config.validation import Section
from slr_bench.manifest import Manifest, Sample
from slr_bench.plugins import revision_of
from slr_bench.sampling import length_at

Augmenter = Callable[[Sample, int], np.ndarray]  # a sample and the epoch, to one training clip


class Inputs(Protocol):
    """What planning a run needs to know of what its model reads."""

    sections: ClassVar[tuple[str, ...]]  # of the settings about inputs, those that count

    @property
    def cache_key(self) -> Hashable:
        """Equal for inputs that fill the same cache."""

    @property
    def label(self) -> str:
        """Of the sampling, for a run's name."""

    def prepare(self, samples: Sequence[Sample]) -> dict[str, str]:
        """Fill the cache. Returns id -> reason for the clips that fail."""

    def cache_bytes(self, samples: Sequence[Sample]) -> float:
        """Roughly, if that is enough to matter."""

    def digest(self, samples: Sequence[Sample]) -> str | None:
        """Of the keypoints that the result depends on, if any."""

    def without_person(self, samples: Sequence[Sample]) -> list[str]:
        """The ids of prepared clips of which the model would see nothing."""

    def padding(self, manifest: Manifest) -> float:
        """The share of the test clips' frames that lie past their ends."""


class Preprocessing(Section):
    """The one path from a clip to a network's input, shared by training, evaluation and prediction."""

    sections: ClassVar[tuple[str, ...]]
    item_key: ClassVar[str]  # of a clip among a loader's items
    sees_pictures: ClassVar[bool] = False  # so its views can be shown to people
    usual: ClassVar[dict[str, str]]  # the sampler and the recipe that suit it

    sampler: SamplerSettings
    fps: float
    keypoints: Path | None = Field(None, exclude=True)  # ready-made ones; None extracts them

    @classmethod
    def of(cls, settings: Settings, fps: float, trained: ModelCard | None = None) -> Self:
        """`trained` is the card of a model that is only scored."""
        own = {name: getattr(settings, name) for name in cls.sections}
        return cls(**own, fps=fps, keypoints=settings.dataset.keypoint_source)

    @property
    def store(self) -> Any:
        """The cache, with `prepare(samples)`, `open(sample)` and `open_once(path)`."""
        raise NotImplementedError

    @property
    def cache_key(self) -> Hashable:
        return self.store

    @property
    def label(self) -> str:
        return self.sampler.build().label

    def prepare(self, samples: Sequence[Sample]) -> dict[str, str]:
        return self.store.prepare(samples)

    def cache_bytes(self, samples: Sequence[Sample]) -> float:
        return 0

    def digest(self, samples: Sequence[Sample]) -> str | None:
        return None

    def without_person(self, samples: Sequence[Sample]) -> list[str]:
        return []

    def padding(self, manifest: Manifest) -> float:
        sampler, test = self.sampler.build(), manifest.split("test")
        return fmean([sampler.padding(length_at(sample.seconds, self.fps)) for sample in test] or [0])

    @property
    def view_count(self) -> int:
        return self.sampler.views

    def views(self, sample: Sample) -> np.ndarray:
        """The clips that are scored, [views, T, ...], as they lie in memory."""
        return self.views_of(self.store.open(sample))

    def views_of(self, clip: Any) -> np.ndarray:
        """The same, of what the store opens."""
        raise NotImplementedError

    def arranged(self, clips: Any) -> Any:
        """Views or training clips, as arrays or tensors, with their axes in a model's order. No copy."""
        return clips

    def open(self, path: Path, start_seconds: float = 0.0, end_seconds: float | None = None) -> Any:
        """A file that is read once, to be predicted. One with no rate has that of the training clips."""
        return self.store.open_once(path, start_seconds, end_seconds, self.fps)

    def inputs(self, clip: Any) -> np.ndarray:
        """What a model is given for one clip that was opened: [views, ...]."""
        return self.arranged(self.views_of(clip))

    def read(self, path: Path) -> np.ndarray:
        return self.inputs(self.open(path))

    def mirrored(self, inputs: np.ndarray) -> np.ndarray:
        """With left and right exchanged."""
        raise NotImplementedError

    def why_not_streamed(self) -> str | None:
        return None

    def augmenter(self, settings: AugmentationSettings, seed: int) -> Augmenter:
        raise NotImplementedError

    def as_trained_on(self, samples: Sequence[Sample]) -> Self:
        return self

    def for_card(self) -> dict[str, Any]:
        fields = self.model_dump()
        return {**fields, "code": code} if (code := revision_of(fields)) else fields
