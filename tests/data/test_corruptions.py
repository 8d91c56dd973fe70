from itertools import pairwise

import numpy as np
import pytest

from slr_bench.data.corruptions import Corruption, corruptions
from slr_bench.data.skeleton import mirrored, normalized
from slr_bench.errors import InputError
from slr_bench.pose.keypoints import LEFT_HAND, RIGHT_HAND, Keypoints, at_rate, seen
from slr_bench.video.packing import Frames

RNG = np.random.default_rng(0)
PIXELS = RNG.integers(40, 216, (40, 12, 16, 3), np.uint8).repeat(8, 1).repeat(8, 2)
POINTS = RNG.uniform(0.2, 0.8, (40, 75, 3)).astype(np.float32)
PIXELS.flags.writeable = False
CLIPS = {
    True: Frames(np.arange(41) / 25, lambda index, rows=None: PIXELS[index]),
    False: at_rate(POINTS, 25, 4 / 3),
}
POINTS.flags.writeable = False
KINDS = sorted({(c.name, side) for side in CLIPS for c in corruptions("all", None, pictures=side)[:-1]})


def content(clip):
    rows = clip.points if isinstance(clip, Keypoints) else [clip.read(index) for index in range(40)]
    return np.append(np.nan_to_num(np.array(rows, float), nan=-1), clip.times)


@pytest.mark.parametrize(("name", "pictures"), KINDS)
def test_damage_grows_with_strength_and_follows_from_the_clips_id(name, pictures):
    clip, (*spoilt, clean) = CLIPS[pictures], corruptions(name, None, pictures=pictures)
    damage = [np.abs(content(each(clip, "a")) - content(clip)).sum() for each in (clean, *spoilt)]
    assert damage[0] == 0
    assert all(less < more for less, more in pairwise(damage))
    first, again, other = (content(spoilt[-1](clip, clip_id)) for clip_id in "aab")
    assert (first == again).all()
    random = name in ("noise", "low_light", "occlusion", "jitter", "lost_hands", "dropped_frames")
    assert (first != other).any() == random


def test_the_amounts_are_as_documented():
    frames, points = CLIPS[True], CLIPS[False]
    assert (Corruption("noise", 2)(frames, "a").read(3) - PIXELS[3].astype(int)).std() == pytest.approx(
        16, 0.03
    )
    assert (Corruption("occlusion", 4)(frames, "a").read(3) != PIXELS[3]).mean() == pytest.approx(0.2, 0.05)
    assert Corruption("speed", 3)(frames, "a").times[-1] == pytest.approx(0.8)
    lost = Corruption("lost_hands", 2)(points, "a").points
    assert seen(lost, LEFT_HAND).sum() == seen(lost, RIGHT_HAND).sum() == 30
    held = Corruption("dropped_frames", 3)(points, "a").points
    assert len(np.unique(held, axis=0)) == 1 + round(0.4 * 39)
    shifts = Corruption("jitter", 3)(points, "a").points - POINTS
    assert shifts[..., :2].std((0, 1)) * [4 / 3, 1] == pytest.approx([0.01, 0.01], 0.05)


def test_mirrored_keypoints_give_the_mirrored_skeleton():
    found = normalized(Corruption("mirror", 1)(CLIPS[False], "a")).points
    np.testing.assert_allclose(found, mirrored(normalized(CLIPS[False]).points), atol=1e-4)


@pytest.mark.parametrize(("name", "cause"), [("blur", "reads keypoints"), ("fog", "is not known")])
def test_one_that_does_not_fit_is_refused(name, cause):
    with pytest.raises(InputError, match=f"{cause}.*jitter"):
        corruptions(name, 1, pictures=False)
