"""From keypoints to the skeletons that a pose model gets."""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from slr_bench.card import ModelCard
from slr_bench.config.inputs import PoseSettings
from slr_bench.config.recipe import AugmentationSettings
from slr_bench.config.settings import Settings
from slr_bench.data.pose_augmentation import PoseAugmentation
from slr_bench.data.preprocessing import Augmenter, Preprocessing
from slr_bench.data.skeleton import Skeleton, bridged, mirrored, normalized, trimmed
from slr_bench.errors import InputError
from slr_bench.manifest import Sample
from slr_bench.pose.keypoints import BODY, Keypoints, Points, seen, with_person
from slr_bench.pose.store import KeypointStore
from slr_bench.sampling import Indices, length_at


class PosePreprocessing(Preprocessing):
    """Clips, and a model's inputs, are float32 [T, 50, 3]."""

    sections: ClassVar = ("sampler", "pose")
    item_key: ClassVar = "keypoints"
    usual: ClassVar = {"sampler": "uniform", "recipe": "pose"}

    pose: PoseSettings
    # What the training keypoints had. Others are cut down to that, or the model would misread them.
    body: bool = True
    depth: bool = True

    @classmethod
    def of(cls, settings: Settings, fps: float, trained: ModelCard | None = None) -> Self:
        if settings.recipe.mix:
            raise InputError("recipe.mix blends pixels, and a pose model has none. Use recipe=pose.")
        had = {key: trained.preprocessing.get(key, True) for key in ("body", "depth") if trained}
        return super().of(settings, fps).model_copy(update=had)

    @cached_property
    def store(self) -> KeypointStore:
        return KeypointStore(self.keypoints)

    def digest(self, samples: Sequence[Sample]) -> str:
        return self.store.digest(samples)

    def without_person(self, samples: Sequence[Sample]) -> list[str]:
        return self.store.without_person(samples)

    @property
    def view_count(self) -> int:
        return self.sampler.views * (1 + self.pose.mirror_view)

    def views(self, sample: Sample) -> Points:
        return self._views(self.skeleton_of(sample))

    def views_of(self, clip: Keypoints) -> Points:
        return self._views(self._skeleton(clip))

    def open(self, path: Path, start_seconds: float = 0.0, end_seconds: float | None = None) -> Keypoints:
        return with_person(super().open(path, start_seconds, end_seconds), path)

    def placed(self, keypoints: Keypoints) -> Skeleton:
        """The points that the model gets, in its frame of reference. The hands come last."""
        return normalized(keypoints)

    def mirrored(self, inputs: Points) -> Points:
        return mirrored(inputs)

    def augmenter(self, settings: AugmentationSettings, seed: int) -> Augmenter:
        return PoseAugmentation(self, settings, seed)

    def transforms(self, steps: list[dict[str, Any]]) -> Sequence[Callable[..., None]]:
        """Those that `recipe.augment` names. Each takes a clip, which it changes, and a generator."""
        if steps:
            raise InputError("This recipe changes pixels or landmarks, and not skeletons. Use recipe=pose.")
        return ()

    def _skeleton(self, keypoints: Keypoints) -> Skeleton:
        points = keypoints.points * np.array([1, 1, self.depth], np.float32)
        if not self.body:
            points[:, BODY] = np.nan
        skeleton = bridged(self.placed(keypoints._replace(points=points)), self.pose.bridge_seconds)
        return trimmed(skeleton) if self.pose.trim else skeleton

    def as_trained_on(self, samples: Sequence[Sample]) -> Self:
        """OpenPose gives no depth, and Slovo's keypoints no body."""
        body = any(seen(self.store.open(sample).points, BODY).any() for sample in samples)
        depth = any(np.nan_to_num(self.store.open(sample).points[..., 2]).any() for sample in samples)
        return self.model_copy(update={"body": body, "depth": depth})

    def _views(self, skeleton: Skeleton) -> Points:
        views = self.clips(skeleton, self.sampler.build())
        return np.concatenate([views, self.mirrored(views)]) if self.pose.mirror_view else views

    def skeleton_of(self, sample: Sample) -> Skeleton:
        return _remembered(self, sample)

    def clips(self, skeleton: Skeleton, choose: Callable[[int], Indices]) -> Points:
        """[views, T, 50, 3]. `choose` is given the length at the stated rate."""
        return skeleton.at(choose(length_at(skeleton.times[-1], self.fps)) / self.fps)


@lru_cache(maxsize=8192)  # about 250 MB of isolated signs
def _remembered(preprocessing: PosePreprocessing, sample: Sample) -> Skeleton:
    return preprocessing._skeleton(preprocessing.store.open(sample))
