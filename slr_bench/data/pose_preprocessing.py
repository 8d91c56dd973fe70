"""The one path from keypoints to a pose model's input, shared by training, evaluation and prediction."""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
from pydantic import Field

from slr_bench.config.inputs import PoseSettings, SamplerSettings
from slr_bench.config.validation import Section
from slr_bench.data.skeleton import Skeleton, bridged, mirrored, normalized, trimmed
from slr_bench.manifest import Sample
from slr_bench.pose.keypoints import BODY, Keypoints, Points, seen, with_person
from slr_bench.pose.store import KeypointStore
from slr_bench.sampling import Indices, length_at


class PosePreprocessing(Section):
    sampler: SamplerSettings
    pose: PoseSettings
    fps: float
    # What the training keypoints had. Others are cut down to that, or the model would misread them.
    body: bool = True
    depth: bool = True
    keypoints: Path | None = Field(None, exclude=True)  # ready-made ones; None extracts them

    @cached_property
    def store(self) -> KeypointStore:
        return KeypointStore(self.keypoints)

    def views(self, sample: Sample) -> Points:
        """The clips that are scored: [views, T, 50, 3]."""
        return self._views(self.skeleton_of(sample))

    def read(self, path: Path) -> Points:
        return self.inputs(with_person(self.store.open_once(path), path))

    def inputs(self, keypoints: Keypoints) -> Points:
        """What a model is given for one video: [views, T, 50, 3]."""
        return self._views(self._skeleton(keypoints))

    def _skeleton(self, keypoints: Keypoints) -> Skeleton:
        points = keypoints.points * np.array([1, 1, self.depth], np.float32)
        if not self.body:
            points[:, BODY] = np.nan
        skeleton = bridged(normalized(keypoints._replace(points=points)), self.pose.bridge_seconds)
        return trimmed(skeleton) if self.pose.trim else skeleton

    def as_trained_on(self, samples: Sequence[Sample]) -> "PosePreprocessing":
        """OpenPose gives no depth, and Slovo's keypoints no body."""
        body = any(seen(self.store.open(sample).points, BODY).any() for sample in samples)
        depth = any(np.nan_to_num(self.store.open(sample).points[..., 2]).any() for sample in samples)
        return self.model_copy(update={"body": body, "depth": depth})

    def _views(self, skeleton: Skeleton) -> Points:
        views = self.clips(skeleton, self.sampler.build())
        return np.concatenate([views, mirrored(views)]) if self.pose.mirror_view else views

    def skeleton_of(self, sample: Sample) -> Skeleton:
        return _remembered(self, sample)

    def clips(self, skeleton: Skeleton, choose: Callable[[int], Indices]) -> Points:
        """[views, T, 50, 3]. `choose` is given the length at the stated rate."""
        return skeleton.at(choose(length_at(skeleton.times[-1], self.fps)) / self.fps)


@lru_cache(maxsize=8192)  # about 250 MB of isolated signs
def _remembered(preprocessing: PosePreprocessing, sample: Sample) -> Skeleton:
    return preprocessing._skeleton(preprocessing.store.open(sample))
