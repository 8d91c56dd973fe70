"""Random changes to a training skeleton."""

from typing import TYPE_CHECKING

import numpy as np

from slr_bench.config.recipe import AugmentationSettings
from slr_bench.data.augmentation import Timing, draws_for
from slr_bench.data.skeleton import HANDS
from slr_bench.manifest import Sample
from slr_bench.pose.keypoints import Points

if TYPE_CHECKING:
    from slr_bench.data.pose_preprocessing import PosePreprocessing


class PoseAugmentation:
    """One draw for all of a clip's frames, fixed by the seed, the epoch and the clip's id."""

    def __init__(self, preprocessing: "PosePreprocessing", settings: AugmentationSettings, seed: int) -> None:
        self._transforms = preprocessing.transforms(settings.augment)
        self._preprocessing, self._flip, self._seed = preprocessing, settings.flip, seed
        self._timing, self._points = Timing(preprocessing.sampler.build(), settings.time), settings.points

    def __call__(self, sample: Sample, epoch: int) -> Points:
        """[T, points, 3]."""
        rng, limits = draws_for(sample, epoch, self._seed), self._points
        skeleton = self._preprocessing.skeleton_of(sample)
        points = self._preprocessing.clips(skeleton, lambda length: self._timing(length, rng))[0]
        if self._flip and rng.random() < (limits.mirror if limits else 0.5):
            points = self._preprocessing.mirrored(points)
        for transform in self._transforms:
            transform(points, rng)
        if limits is None:
            return points
        points = points @ _distortion(rng, limits.rotate, limits.scale)
        for hand in HANDS:
            first = rng.integers(len(points))
            points[first : first + rng.integers(limits.drop, endpoint=True), hand] = np.nan
        return points


def _distortion(rng: np.random.Generator, degrees: float, scale: float) -> Points:
    angle = np.radians(rng.uniform(-degrees, degrees))
    turn = np.array([[np.cos(angle), np.sin(angle), 0], [-np.sin(angle), np.cos(angle), 0], [0, 0, 1]])
    return (turn * (1 + scale) ** rng.uniform(-1, 1, 3)).astype(np.float32)
