import cv2
import numpy as np
import pytest

from slr_bench.data.landmark_preprocessing import LandmarkPreprocessing
from slr_bench.data.landmark_transforms import build_transforms
from slr_bench.errors import InputError
from slr_bench.pose.keypoints import Keypoints

PREPROCESSING = LandmarkPreprocessing(
    sampler={"name": "strided", "frames": 6, "interval": 1}, pose={"trim": False, "bridge_seconds": 0}, fps=25
)


@pytest.fixture
def points():
    points = np.random.default_rng(0).random((4, 75, 3), np.float32)
    points[1, 33:54] = points[2, 0] = np.nan
    return points


def moved(points, seed=0, **step):
    (transform,), points = build_transforms([step]), points.copy()
    transform(points, np.random.default_rng(seed))
    return points


@pytest.mark.parametrize(("width", "height"), [(256, 256), (640, 360), (360, 640)])
def test_landmarks_are_pixels_about_the_centre(points, width, height):
    (clip,) = PREPROCESSING.inputs(Keypoints(points, np.arange(5) / 25, width / height))
    pixels = points[[0, 1, 2, 3, 3, 3], :, :2] * [width, height]
    expected = (2 * pixels - [width, height]) / max(width, height)
    np.testing.assert_allclose(clip[..., :2], expected, atol=1e-6)


def test_a_mirror_exchanges_mediapipes_sides(points):
    pairs = [(1, 4), (2, 5), (3, 6), *((left, left + 1) for left in range(7, 33, 2))]
    mirrored = PREPROCESSING.mirrored(points) * [-1, 1, 1]
    for left, right in [(0, 0), *pairs, *((point, point + 21) for point in range(33, 54))]:
        np.testing.assert_array_equal(mirrored[:, [left, right]], points[:, [right, left]])


def test_turns_and_shears_have_their_strengths():
    unit = np.tile(np.float32([1, 0, 0]), (1, 75, 1))
    for step, spread in [
        ({"name": "rotate", "std": 0.1}, 0.1),
        ({"name": "rotate", "degrees": 13}, np.radians(13) / 3**0.5),
        ({"name": "one_of", "p": 0.25, "steps": [{"name": "shear", "std": 0.1}]}, 0.05),
    ]:
        (transform,), rng, clips = (
            build_transforms([step]),
            np.random.default_rng(0),
            np.tile(unit, (2000, 1, 1, 1)),
        )
        for clip in clips:
            transform(clip, rng)
        assert clips[:, 0, 0, 1].std() == pytest.approx(spread, rel=0.1)


@pytest.mark.parametrize("name", ["squeeze", "perspective"])
def test_projections_move_the_body_alone(name, points):
    corners = points[0, :4, :2] = np.float32([[-1, -1], [-1, 1], [1, -1], [1, 1]])
    found = moved(points, name=name, share=0.15)
    shrunk = found[0, :4, :2] / corners
    assert ((shrunk >= 0.7) & (shrunk < 1 + 1e-6)).all()
    assert (shrunk < 0.999).sum(0).tolist() == ([4, 0] if name == "squeeze" else [2, 2])
    matrix = cv2.getPerspectiveTransform(corners, found[0, :4, :2].copy())
    np.testing.assert_allclose(
        found[3:, :33, :2], cv2.perspectiveTransform(points[3:, :33, :2].copy(), matrix), atol=1e-5
    )
    np.testing.assert_array_equal(found[:, 33:], points[:, 33:])
    np.testing.assert_array_equal(np.isnan(found), np.isnan(points))


def test_bent_arms_keep_their_bones(points):
    found = moved(points, name="bend_arms", degrees=30, chance=1)
    assert np.flatnonzero((found != points)[0].any(1)).tolist() == list(range(11, 17))
    before, after = (np.linalg.norm(one[:, 11:15] - one[:, 13:17], axis=2) for one in (points, found))
    np.testing.assert_allclose(after, before, atol=1e-5)


@pytest.mark.parametrize("step", [{"name": "Affine"}, {"name": "shear"}, {"name": "rotate", "degree": 3}, {}])
def test_a_wrong_step_is_refused(step):
    with pytest.raises(InputError, match=r"recipe\.augment\.0.*does not suit landmarks"):
        build_transforms([step])
