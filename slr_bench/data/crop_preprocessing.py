"""From a video and its keypoints to crops of the hands and the face, and where they are."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import ClassVar, Self

import numpy as np

from slr_bench.card import ModelCard
from slr_bench.config.inputs import TransformSettings
from slr_bench.config.recipe import AugmentationSettings
from slr_bench.config.settings import Settings
from slr_bench.data.augmentation import Timing, draws_for
from slr_bench.data.pose_augmentation import _distortion
from slr_bench.data.preprocessing import Augmenter, Preprocessing
from slr_bench.errors import InputError
from slr_bench.manifest import Sample
from slr_bench.pose.crops import Crops, CropStore, shows_body
from slr_bench.pose.keypoints import Points
from slr_bench.pose.store import KeypointStore
from slr_bench.video.reading import Reader

_POINTS, _BOX = slice(0, 8), slice(8, 10)  # of a part's numbers

Rows = Callable[[Sample], Points]


def rows(places: Points, looks: np.ndarray) -> Points:
    """[T, 3, 10 + D]: each part's places, and then its pixels or what an encoder made of them."""
    return np.concatenate([part.reshape(len(part), 3, -1) for part in (places, looks)], 2, dtype=np.float32)


class CropPreprocessing(Preprocessing):
    """Clips, and a model's inputs, are float32 [T, 3, 10 + size * size * 3]; see `pose.crops.Crops`.

    Only the moments of the test views are cut. Training draws its frames from those.
    """

    sections: ClassVar = ("sampler", "transform", "reader")
    item_key: ClassVar = "crops"
    usual: ClassVar = {"sampler": "uniform", "recipe": "crops"}

    transform: TransformSettings
    reader: Reader

    @classmethod
    def of(cls, settings: Settings, fps: float, trained: ModelCard | None = None) -> Self:
        if not settings.sampler.kind.even:
            raise InputError(
                "Hands and faces are cut at evenly spaced moments of a single sign. "
                "Use sampler=uniform and task=classification."
            )
        unusable = {
            "corruption": settings.corruption,
            "recipe.mix": settings.recipe.mix,
            "transform.fade": settings.transform.fade,
        }
        for key in filter(unusable.get, unusable):
            raise InputError(f"{key} does not apply to crops of the hands and face. Leave it out.")
        return super().of(settings, fps)

    @cached_property
    def store(self) -> CropStore:
        count = self.sampler.frames * self.sampler.views
        return CropStore(count, self.transform.size, self.reader, KeypointStore(self.keypoints))

    def cache_bytes(self, samples: Sequence[Sample]) -> float:
        return len(samples) * self.store.count * 9 * self.store.size**2

    def digest(self, samples: Sequence[Sample]) -> str:
        return self.store.keypoints.digest(samples)

    def without_person(self, samples: Sequence[Sample]) -> list[str]:
        return [sample.id for sample in samples if not shows_body(self.store.keypoints.open(sample))]

    def views_of(self, clip: Crops) -> Points:
        return self.views_from(rows(clip.places, clip.pixels))

    def views_from(self, moments: Points) -> Points:
        """All of a clip's `rows` -> [views, T, 3, 10 + D]."""
        return moments[self.sampler.build()(len(moments))]

    def mirrored(self, inputs: Points) -> Points:
        """The hands' crops only change places, as the left one is mirrored already. The face's stays."""
        other = inputs[..., [1, 0, 2], :]
        other[..., _POINTS][..., ::2] *= -1
        return other

    def why_not_streamed(self) -> str | None:
        return (
            "This model cuts the hands at moments that are spread over a whole sign, so it cannot follow a "
            "stream. Give it clips of one sign, or use a pose or RGB model."
        )

    def augmenter(self, settings: AugmentationSettings, seed: int, rows_of: Rows | None = None) -> Augmenter:
        """No pixel is changed, so `rows_of` may give features in their place."""
        if settings.augment:
            raise InputError("This recipe changes pixels or landmarks, and not crops. Use recipe=crops.")
        timing = Timing(self.sampler.build(), settings.time)
        return partial(self._augmented, rows_of or self._rows, timing, settings, seed)

    def _rows(self, sample: Sample) -> Points:
        crops = self.store.open(sample)
        return rows(crops.places, crops.pixels)

    def _augmented(
        self,
        rows_of: Rows,
        timing: Timing,
        settings: AugmentationSettings,
        seed: int,
        sample: Sample,
        epoch: int,
    ) -> Points:
        rng, limits, moments = draws_for(sample, epoch, seed), settings.points, rows_of(sample)
        clip = moments[timing(len(moments), rng)[0]]
        if settings.flip and rng.random() < (limits.mirror if limits else 0.5):
            clip = self.mirrored(clip)
        if limits is None:
            return clip
        change = _distortion(rng, limits.rotate, limits.scale)[:2, :2]
        clip[..., _POINTS] = (clip[..., _POINTS].reshape(-1, 2) @ change).reshape(len(clip), 3, -1)
        clip[..., _BOX] *= np.linalg.norm(change, axis=0)
        for hand in range(2):
            first = rng.integers(len(clip))
            lost = clip[first : first + rng.integers(limits.drop, endpoint=True), hand]
            lost[:, :2] = lost[:, _BOX] = np.nan  # its centre and its box; the arm stays
        return clip
