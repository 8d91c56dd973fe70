"""COCO-WholeBody's 133 points, as MMPose, RTMPose, DWPose and AlphaPose give them."""

import numpy as np

from slr_bench.pose import keypoints
from slr_bench.pose.keypoints import Points

POINTS = 133
PARTS = ([68, 21, 21], [POINTS])  # the sizes of a .pose file's last components
_FACE, _HANDS = 23, 91
_SURE = 0.3  # these models place every point, seen or not. MMPose draws those that score above this
# Our index: theirs. They have no points for the body's own fingers.
_SOURCES = {
    **{0: 0, 2: 1, 5: 2, 7: 3, 8: 4},  # nose, eyes, ears
    **{1: _FACE + 42, 3: _FACE + 45, 4: _FACE + 39, 6: _FACE + 36},  # the eyes' corners
    **{9: _FACE + 54, 10: _FACE + 48},  # and the mouth's
    **{11 + joint: 5 + joint for joint in range(6)},  # arms
    **{23 + joint: 11 + joint for joint in range(6)},  # legs
    **{29: 19, 30: 22, 31: 17, 32: 20},  # heels and big toes
    **{33 + joint: _HANDS + joint for joint in range(42)},
}


def from_wholebody(raw: np.ndarray, width: float, height: float) -> Points:
    """[T, 133, 3] of x, y and a score, or [T, 133, 2], to our [T, 75, 3] with z = 0."""
    chosen = raw[:, list(_SOURCES.values())]
    found = np.zeros((*chosen.shape[:2], 3), np.float32)
    found[..., :2] = chosen[..., :2] / (width, height)
    points = np.full((len(raw), keypoints.POINTS, 3), np.nan, np.float32)
    points[:, list(_SOURCES)] = np.where((chosen[..., 2:] > _SURE).all(-1, keepdims=True), found, np.nan)
    return points
