"""MediaPipe's 75 points as they lie in the picture, for models that choose and normalise their own joints."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from slr_bench.data.landmark_transforms import Transform, build_transforms
from slr_bench.data.pose_preprocessing import PosePreprocessing
from slr_bench.data.skeleton import Skeleton
from slr_bench.pose.keypoints import Keypoints, Points

_OTHER_SIDE = np.r_[0, 4:7, 1:4, np.arange(7, 33).reshape(-1, 2)[:, ::-1].ravel(), 54:75, 33:54]


class LandmarkPreprocessing(PosePreprocessing):
    """Clips, and a model's inputs, are float32 [T, 75, 3], NaN where a point is absent.

    The origin is the picture's centre, its longer side runs from -1 to 1, and y points down.
    """

    usual: ClassVar = {"sampler": "uniform", "recipe": "plain"}

    def placed(self, keypoints: Keypoints) -> Skeleton:
        width, height = min(keypoints.aspect, 1), min(1 / keypoints.aspect, 1)
        centred = keypoints.points - np.array([0.5, 0.5, 0], np.float32)
        return Skeleton(centred * np.array([2 * width, 2 * height, 2 * width], np.float32), keypoints.times)

    def transforms(self, steps: list[dict[str, Any]]) -> Sequence[Transform]:
        return build_transforms(steps)

    def mirrored(self, inputs: Points) -> Points:
        return inputs[..., _OTHER_SIDE, :] * np.array([-1, 1, 1], np.float32)
