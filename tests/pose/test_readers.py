import json

import numpy as np
import pytest

from slr_bench.errors import InputError
from slr_bench.manifest import Sample
from slr_bench.pose.agreement import keypoint_agreement
from slr_bench.pose.handedness import left_then_right
from slr_bench.pose.keypoints import BODY, LEFT_HAND, MOUTH, RIGHT_HAND, SHOULDERS, WRISTS, Keypoints, seen
from slr_bench.pose.openpose import read_openpose
from slr_bench.pose.readers import read_keypoints, write_npz
from slr_bench.pose.store import KeypointStore
from slr_bench.video.probing import VideoInfo

GOOD = {"landmarks": np.full((4, 75, 3), 0.5, np.float16), "fps": 10, "aspect": 1.5}


def test_npz_keeps_uneven_times_and_absent_points(tmp_path):
    points = np.random.default_rng(0).random((3, 75, 3), np.float32)
    points[1, LEFT_HAND] = np.nan
    write_npz(tmp_path / "a.npz", Keypoints(points, np.array([0, 0.1, 0.5, 0.6]), 0.75))
    read = read_keypoints(tmp_path / "a.npz")
    np.testing.assert_array_equal(read.points, points)
    assert (read.times.tolist(), read.aspect) == ([0, 0.1, 0.5, 0.6], 0.75)


def test_zeros_are_absent(tmp_path):
    points = GOOD["landmarks"].copy()
    points[2, RIGHT_HAND] = 0
    np.savez(tmp_path / "a.npz", **GOOD | {"landmarks": points})
    assert seen(read_keypoints(tmp_path / "a.npz").points, RIGHT_HAND).tolist() == [True, True, False, True]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"features": np.zeros((4, 153))}, "no landmarks or fps or aspect, only features"),
        (GOOD | {"landmarks": np.zeros((4, 543, 3))}, r"shape \[4, 543, 3\]"),
        (GOOD | {"landmarks": np.zeros((0, 75, 3))}, "no frames"),
        (GOOD | {"landmarks": GOOD["landmarks"] * 640}, "in pixels"),
        (GOOD | {"landmarks": np.array([{}])}, "pickle"),
        (GOOD | {"fps": 0}, "fps is 0"),
        (GOOD | {"times": np.zeros(5)}, "times"),
    ],
)
def test_bad_npz_is_refused_with_its_cause(tmp_path, fields, cause):
    np.savez(tmp_path / "a.npz", **fields)
    with pytest.raises(InputError, match=rf"a\.npz.*{cause}"):
        read_keypoints(tmp_path / "a.npz")


def test_files_cut_short_are_refused(tmp_path, counting):
    for path in counting(tmp_path / "a.npz", 5), write_pose(tmp_path / "a.pose", *holistic_parts()):
        whole = path.read_bytes()
        for size in range(0, len(whole), len(whole) // 23):
            path.write_bytes(whole[:size])
            with pytest.raises(InputError, match=path.name):
                read_keypoints(path)


def test_real_openpose_frame_lands_on_the_right_joints(real_data):
    (folder,) = (real_data / "how2sign/val/openpose_output/json").iterdir()
    points, times, aspect = read_keypoints(folder)
    assert (times.tolist(), aspect) == ([0, 1 / 24], 16 / 9)
    pixels = points[0, :, :2] * (1280, 720)
    np.testing.assert_allclose(pixels[SHOULDERS], [(790.048, 353.083), (576.466, 351.246)], atol=0.01)
    assert np.abs(pixels[WRISTS] - pixels[[LEFT_HAND.start, RIGHT_HAND.start]]).max() < 20
    across = pixels[[8, 6, 5, 4, 1, 2, 3, 7], 0]  # from the right ear over the eyes to the left one
    assert (np.diff(across) > 0).all()
    assert pixels[MOUTH[1], 0] < pixels[0, 0] < pixels[MOUTH[0], 0]
    assert np.isnan(points[0, 25:33]).all()
    assert not np.nan_to_num(points[..., 2]).any()


def test_openpose_follows_the_signer_among_others(tmp_path, openpose_folder, person):
    other = person * (0.5, 0.5, 1) + (900, 0, 0)
    passer = person * (1.5, 1.5, 1) + (500, 0, 0)
    frames = {0: [other, person], 1: [person, other], 2: [passer, person], 3: [other], 5: [], 6: [person]}
    folder = openpose_folder(tmp_path / "clip", frames)
    np.testing.assert_array_equal(read_openpose(folder), [person * n for n in (1, 1, 1, 0, 0, 0, 1)])
    points, times, aspect = read_keypoints(folder, VideoInfo(7, 0.14, 50, 1000, 2000, "", ""))
    assert (times[-1], aspect) == (0.14, 0.5)
    np.testing.assert_allclose(points[0, RIGHT_HAND], person[116:] * (1 / 1000, 1 / 2000, 0), rtol=1e-6)
    assert seen(points, BODY).sum() == 4


def test_broken_openpose_frame_is_named(tmp_path, openpose_folder, person):
    folder = openpose_folder(tmp_path / "clip", {0: [person]})
    (folder / "clip_000000000001_keypoints.json").write_text('{"people": [{"pose_keypoints_2d": [1, 2, 3]}]}')
    with pytest.raises(InputError, match=r"01_keypoints\.json.*BODY_25"):
        read_keypoints(folder)


def write_pose(path, components, data, confidence):
    library = pytest.importorskip("pose_format")
    from pose_format.numpy import NumPyPoseBody
    from pose_format.pose_header import PoseHeaderComponent, PoseHeaderDimensions

    layout = "XYZC" if data.shape[-1] == 3 else "XYC"
    parts = [PoseHeaderComponent(name, points, [(0, 1)], [(0, 0, 0)], layout) for name, points in components]
    header = library.PoseHeader(0.2, PoseHeaderDimensions(640, 480, 0), parts)
    with path.open("wb") as file:
        library.Pose(header, NumPyPoseBody(25, data, confidence)).write(file)
    return path


def holistic_parts():
    hand = [str(joint) for joint in range(21)]
    components = [
        ("POSE_LANDMARKS", ["LEFT_SHOULDER", "RIGHT_WRIST", "MOUTH_RIGHT", "RIGHT_FOOT_INDEX"]),
        ("FACE_LANDMARKS", ["0", "1"]),
        ("LEFT_HAND_LANDMARKS", hand),
        ("RIGHT_HAND_LANDMARKS", hand),
    ]
    data = np.random.default_rng(0).uniform(0.1, 1, (3, 1, 48, 3)) * (640, 480, 1)
    return components, data, np.ones((3, 1, 48))


@pytest.mark.parametrize("depth", [1, 640])
def test_pose_file_of_holistic_is_read_by_name(tmp_path, depth):
    components, data, confidence = holistic_parts()
    confidence[1, 0, 6:27] = 0
    points, times, aspect = read_keypoints(
        write_pose(tmp_path / "a.pose", components, data * (1, 1, depth), confidence)
    )
    expected = np.full((3, 75, 3), np.nan)
    expected[:, [11, 16, 10, 32, *range(33, 75)]] = np.delete(data[:, 0], [4, 5], 1) / (640, 480, 1)
    expected[1, LEFT_HAND] = np.nan
    np.testing.assert_allclose(points, expected, rtol=1e-6)
    assert (times[-1], aspect) == (0.12, 4 / 3)


def test_openpose_folder_equals_the_librarys_conversion_of_it(tmp_path, openpose_folder, person):
    library = pytest.importorskip("pose_format.utils.openpose")
    person[100:110] = 0
    folder = openpose_folder(tmp_path / "clip", {0: [person], 1: [person * 1.1]})
    with (tmp_path / "a.pose").open("wb") as file:
        library.load_openpose_directory(str(folder), fps=24, width=1280, height=720).write(file)
    for ours, theirs in zip(read_keypoints(folder), read_keypoints(tmp_path / "a.pose"), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-6)


def slovo_hand(x):
    return [{"x": x, "y": 0.5 - joint / 200, "z": 0} for joint in range(21)]


def test_slovo_hands_get_their_sides_shape_and_length(tmp_path):
    pytest.importorskip("ijson")
    left, right = slovo_hand(0.7), slovo_hand(0.3)
    frames = [{"hand 1": right}, {"hand 1": right, "hand 2": left}, {"hand 1": left, "hand 2": right}]
    (tmp_path / "slovo_mediapipe.json").write_text(json.dumps({"a": frames, "../b": [], "c": []}))
    (tmp_path / "annotations.csv").write_text("attachment_id\theight\twidth\tlength\na\t720\t1280\t7.0\n")
    store = KeypointStore(tmp_path / "slovo_mediapipe.json")
    samples = [Sample(name, tmp_path / "a.mp4", "", None, "train", 2, 3) for name in ("a", "c", "noa")]
    assert list(store.prepare(samples)) == ["noa"]
    points, times, aspect = store.open(samples[0])
    assert (times[-1], aspect) == (7 / 30, 16 / 9)
    np.testing.assert_allclose(points[:, 54, 0], [np.nan] * 2 + [0.3] * 3 + [np.nan] * 2)
    np.testing.assert_allclose(points[:, 33, 0], [np.nan] * 3 + [0.7] * 2 + [np.nan] * 2)
    assert np.isnan(store.open(samples[1]).points).all()


@pytest.mark.parametrize("text", ['{"a": [{"hand 1": [', '{"a": {"subset": "train"}}', "[1]", ""])
def test_other_json_is_refused_every_time(tmp_path, text):
    pytest.importorskip("ijson")
    (tmp_path / "x.json").write_text(text)
    for _ in range(2):
        with pytest.raises(InputError, match=r"x\.json"):
            KeypointStore(tmp_path / "x.json").prepare([Sample("a", tmp_path / "a.mp4", "", None, "train")])


def test_sides_agree_with_holistic_on_real_hands(real_data):
    same = []
    for path in sorted((real_data / "wlasl100/keypoints").iterdir())[1::10]:
        points, _, aspect = read_keypoints(path)
        hands = points[seen(points, slice(33, 75)), 33:].reshape(-1, 2, 21, 3)
        if len(hands):
            found = left_then_right(hands[:, ::-1], aspect)
            same += list(np.isclose(found, hands, equal_nan=True).all((1, 2, 3)))
    assert np.mean(same) > 0.96


def test_pdk_and_pck_by_hand(person):
    person[[5, 9], :2] = (0, 0), (60, 80)  # a torso of 100
    person[:, 2] = 0.9
    source, other = person[None], person[None].copy()
    other[0, [9, 10, 11, 12, 13, 14, *range(19, 25)]] = 0  # legs do not count
    assert keypoint_agreement(source, other) == (1, 1)
    other[0, 95:100, 2] = 0.3
    other[0, 100:107, 0] += 15
    other[0, 30:33, 1] += 25
    assert keypoint_agreement(source, other) == (1, 122 / 125)
    assert keypoint_agreement(source, other, confidence=0.5) == (120 / 125, 117 / 120)
    assert keypoint_agreement(source, other, confidence=0.5, part="hands") == (37 / 42, 30 / 37)
    assert keypoint_agreement(source, other * 0).pdk == 0
    with pytest.raises(InputError, match="same frames"):
        keypoint_agreement(source, other[:0])
    with pytest.raises(InputError, match="no scale"):
        keypoint_agreement(other, source)
