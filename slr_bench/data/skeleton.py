"""The 50 points that pose models see, in the signer's own frame of reference.

They are the nose, the mouth, the shoulders, elbows and wrists (left, then right), the left hand and the right
hand. The origin lies between the shoulders, and the unit is the shoulders' width.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slr_bench.pose import keypoints as source
from slr_bench.pose.keypoints import Keypoints, Points

HANDS = slice(-42, -21), slice(-21, None)  # from the end, so that they hold for the 75 landmarks too
_SHOULDERS, _HAND_WRISTS = [2, 3], [-42, -21]
_OTHER_SIDE = np.r_[0, 1, 3, 2, 5, 4, 7, 6, 29:50, 8:29]
_PALMS_ACROSS_SHOULDERS = 4.0


class Skeleton(NamedTuple):
    points: Points  # [T, 50, 3], NaN where absent
    times: NDArray[np.float64]  # each row's start and then the end, in seconds from 0

    def at(self, moments: NDArray[np.float64]) -> Points:
        """[...] seconds -> [..., 50, 3], blending the two nearest rows; beside a gap, the nearest alone."""
        place = np.interp(moments, self.times[:-1], np.arange(len(self.points)))
        before = place.astype(np.int64)
        share = (place - before).astype(np.float32)[..., None, None]
        first, second = self.points[before], self.points[np.minimum(before + 1, len(self.points) - 1)]
        blend = first + share * (second - first)
        return np.where(np.isnan(blend), np.where(share < 0.5, first, second), blend)


def normalized(keypoints: Keypoints) -> Skeleton:
    """One origin and unit serve the whole clip, so that leaning and stepping stay visible."""
    given = keypoints.points * np.array([keypoints.aspect, 1, keypoints.aspect], np.float32)
    arms = [*source.SHOULDERS, *source.ELBOWS, *source.WRISTS]
    mouth = given[:, source.MOUTH].mean(1, keepdims=True)
    parts = [
        given[:, [source.NOSE]],
        mouth,
        given[:, arms],
        given[:, source.LEFT_HAND],
        given[:, source.RIGHT_HAND],
    ]
    points = np.concatenate(parts, axis=1)
    shoulders = _complete(points[:, _SHOULDERS, :2])
    if len(shoulders):
        origin, unit = np.median(shoulders.mean(1), axis=0), _span(shoulders)
    else:  # hands alone
        palms = _complete(points[:, [[8, 17], [29, 38]], :2].reshape(-1, 2, 2))
        origin, unit = np.array([keypoints.aspect / 2, 0.5]), _PALMS_ACROSS_SHOULDERS * _span(palms)
    points[..., :2] -= origin
    return Skeleton(points / np.float32(unit), keypoints.times)


def _complete(pairs: Points) -> Points:
    return pairs[~np.isnan(pairs).any((1, 2))]


def _span(pairs: Points) -> float:
    """The median length of pairs of points [N, 2, 2]."""
    return (
        max(1e-3, float(np.median(np.linalg.norm(pairs[:, 0] - pairs[:, 1], axis=1)))) if len(pairs) else 1.0
    )


def mirrored(points: Points) -> Points:
    """[..., 50, 3] as a signer of the other handedness would sign it."""
    return points[..., _OTHER_SIDE, :] * np.array([-1, 1, 1], np.float32)


def bridged(skeleton: Skeleton, seconds: float) -> Skeleton:
    """With each hand carried across gaps of up to `seconds`, in which it was mostly lost to its own blur."""
    points, starts = skeleton.points.copy(), skeleton.times[:-1]
    for hand in HANDS:
        shown = np.flatnonzero(~np.isnan(points[:, hand.start, 0]))
        if len(shown) > 1:
            lost = np.setdiff1d(np.arange(shown[0], shown[-1]), shown)
            following = np.searchsorted(shown, lost)
            lost = lost[starts[shown[following]] - starts[shown[following - 1]] <= seconds]
            found = Skeleton(points[shown, hand], np.append(starts[shown], skeleton.times[-1]))
            points[lost, hand] = found.at(starts[lost])
    return Skeleton(points, skeleton.times)


def trimmed(skeleton: Skeleton) -> Skeleton:
    """From the first row that shows a hand to the last."""
    shown = np.flatnonzero(~np.isnan(skeleton.points[:, _HAND_WRISTS, 0]).all(1))
    if not len(shown):
        return skeleton
    times = skeleton.times[shown[0] : shown[-1] + 2]
    return Skeleton(skeleton.points[shown[0] : shown[-1] + 1], times - times[0])
