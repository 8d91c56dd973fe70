import numpy as np
import pytest
import torch

from slr_bench import create_model
from slr_bench.cli.composing import compose
from slr_bench.config.settings import Settings
from slr_bench.data.pose_preprocessing import PosePreprocessing
from slr_bench.data.skeleton import HANDS, Skeleton, bridged, mirrored, normalized, trimmed
from slr_bench.manifest import Sample
from slr_bench.pose.keypoints import BODY, LEFT_HAND, RIGHT_HAND, Keypoints
from slr_bench.pose.readers import read_keypoints, write_npz


def signing(rows=20, fps=10.0):
    """Every point moves steadily, except the shoulders."""
    start, speed = np.random.default_rng(0).uniform(0.2, 0.6, (2, 75, 3))
    start[11:13], speed[11:13] = [(0.6, 0.5, 0), (0.4, 0.5, 0)], 0
    times = np.arange(rows + 1) / fps
    return Keypoints((start + 0.1 * speed * times[:-1, None, None]).astype(np.float32), times, 1.5)


def preprocessing(**sampler):
    return PosePreprocessing(sampler=sampler, pose={}, fps=25)


@pytest.mark.parametrize("body", [True, False])
def test_distance_and_the_pictures_shape_do_not_matter(body):
    near = signing()
    near.points[:, BODY] *= 1 if body else np.nan
    centre = np.float32([0.5, 0.5, 0])
    far = near._replace(points=(near.points - centre) * np.float32([0.25, 0.5, 0.25]) + centre, aspect=3.0)
    assert np.allclose(normalized(far).points, normalized(near).points, atol=1e-4, equal_nan=True)
    assert np.isfinite(normalized(far).points[:, 8:]).all()


def test_the_shoulders_are_one_unit_apart_round_the_origin():
    assert np.allclose(normalized(signing()).points[:, 2:4], [(0.5, 0, 0), (-0.5, 0, 0)], atol=1e-6)


def test_mirroring_equals_filming_in_a_mirror(real_data):
    keypoints = read_keypoints(min((real_data / "wlasl100/keypoints").glob("*.npz")))
    flipped = keypoints.points * np.float32([-1, 1, 1]) + np.float32([1, 0, 0])
    flipped[:, 9:17] = flipped[:, [10, 9, 12, 11, 14, 13, 16, 15]]
    flipped[:, LEFT_HAND], flipped[:, RIGHT_HAND] = (
        flipped[:, RIGHT_HAND].copy(),
        flipped[:, LEFT_HAND].copy(),
    )
    expected = normalized(keypoints._replace(points=flipped)).points
    assert np.allclose(mirrored(normalized(keypoints).points), expected, atol=1e-5, equal_nan=True)


def test_the_keypoints_own_rate_does_not_matter():
    strided = preprocessing(name="strided", frames=8, interval=3)
    assert np.allclose(strided.inputs(signing(20, 10)), strided.inputs(signing(120, 60)), atol=1e-5)


def test_short_gaps_are_bridged_and_long_ones_and_the_ends_are_not():
    whole = normalized(signing(60))
    points = whole.points.copy()
    points[np.r_[0:3, 10:14, 20:45, 58:60], HANDS[1]] = points[:, HANDS[0]] = np.nan
    mended = bridged(Skeleton(points, whole.times), 1.5)
    assert np.flatnonzero(np.isnan(mended.points[:, 29, 0])).tolist() == np.r_[0:3, 20:45, 58:60].tolist()
    assert np.allclose(mended.points[10:14, HANDS[1]], whole.points[10:14, HANDS[1]], atol=1e-5)
    assert trimmed(mended).times[[0, -1]] == pytest.approx([0, 5.5])


@pytest.mark.parametrize("name", ["pose_conv", "pose_transformer"])
@pytest.mark.parametrize("absent", [BODY, slice(33, 75), slice(0, 75)])
@pytest.mark.parametrize("rows", [1, 20])
def test_absent_points_give_finite_scores_and_gradients(name, absent, rows):
    keypoints, model = signing(rows), create_model(name, num_classes=3, frames=4)
    keypoints.points[:, absent] = np.nan
    model(torch.from_numpy(preprocessing(name="uniform", frames=4).inputs(keypoints))).sum().backward()
    assert all(weight.grad.isfinite().all() for weight in model.parameters())


def test_augmentation_follows_the_seed_and_epoch_and_leaves_the_clip_alone(tmp_path):
    write_npz(tmp_path / "a.npz", signing())
    sample, source = (
        Sample("a", tmp_path / "a.npz", "x", None, "train"),
        preprocessing(name="uniform", frames=12),
    )
    recipe, before = Settings(**compose(["model=pose_conv"])[0].config).recipe, source.views(sample)
    draws = np.stack([source.augmenter(recipe, 0)(sample, epoch) for epoch in (0, *range(200))])
    assert np.array_equal(draws[0], draws[1], equal_nan=True)
    assert len(np.unique(draws[:, 0, 0, 0])) == 200
    assert (draws[:, :, 2, 0] > draws[:, :, 3, 0]).all()  # mirrored or not, the left shoulder is the left one
    assert 0.03 < np.mean(draws[:, 0, 0, 0] * before[0, 0, 0, 0] < 0) < 0.3
    assert 0 < np.isnan(draws[:, :, 8, 0]).sum(1).max() <= recipe.points.drop
    assert np.array_equal(source.views(sample), before)


@pytest.mark.parametrize(("lacks", "value"), [(np.s_[:, BODY], np.nan), (np.s_[..., 2], 0)])
def test_a_new_video_is_cut_down_to_what_the_training_keypoints_had(tmp_path, lacks, value):
    poorer, source = signing(), preprocessing(name="uniform", frames=12)
    poorer.points[lacks] = value
    write_npz(tmp_path / "a.npz", poorer)
    sample = Sample("a", tmp_path / "a.npz", "x", None, "train")
    restored = PosePreprocessing(**source.as_trained_on([sample]).model_dump())
    assert np.array_equal(restored.inputs(signing()), source.views(sample), equal_nan=True)
    assert not np.array_equal(source.inputs(signing()), source.views(sample), equal_nan=True)


def test_with_the_mirror_view_handedness_changes_no_score():
    source = PosePreprocessing(sampler={"name": "uniform", "frames": 4}, pose={"mirror_view": True}, fps=25)
    views = source.inputs(signing())
    assert np.array_equal(mirrored(views), views[::-1])
    assert not np.array_equal(*views)
