"""Keypoints as people have them: arrays, Parquet, COCO-WholeBody, and .pose files that need mending."""

import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from slr_bench import InputError, read_video, train
from slr_bench.adapters import load_manifest
from slr_bench.cli import run
from slr_bench.manifest import Sample
from slr_bench.pose.readers import read_keypoints
from slr_bench.pose.sources import probe_keypoints
from slr_bench.pose.store import KeypointStore
from slr_bench.recognizer import Recognizer
from slr_bench.storage import file_digest, value_digest
from slr_bench.video.probing import VideoInfo
from slr_bench.video.streams import scan

Pose = pytest.importorskip("pose_format").Pose
INPUTS = Path(__file__).parents[1] / "user_inputs"
POINTS = np.random.default_rng(0).uniform(0.1, 0.9, (6, 75, 3)).astype(np.float32)
POINTS[2, 33:54] = np.nan
BODY, LEFT, RIGHT = np.split(POINTS, [33, 54], axis=1)
SEEN = np.concatenate([BODY, np.ones((6, 33, 1))], axis=2)


def flat(*parts):
    """As the tutorial saves them, with zeros for what is absent."""
    return np.nan_to_num(np.concatenate([part.reshape(6, -1) for part in parts], axis=1))


def rewritten(source, target, change):
    pose = Pose.read(source.read_bytes())
    pose.body = pose.body.copy()
    change(pose)
    with target.open("wb") as file:
        pose.write(file)
    return target


def long_table(points, first=20):
    parts = {"face": np.ones((len(points), 468, 3)), "pose": points[:, :33]}
    parts |= {"left_hand": points[:, 33:54], "right_hand": points[:, 54:]}
    rows = [
        (first + t, kind, n, *part[t, n])
        for kind, part in parts.items()
        for t, n in np.ndindex(part.shape[:2])
    ]
    return pd.DataFrame(rows, columns=["frame", "type", "landmark_index", "x", "y", "z"])


@pytest.mark.parametrize(
    "array",
    [
        flat(SEEN, np.ones((6, 468, 3)), LEFT, RIGHT),
        flat(SEEN, np.ones((6, 478, 3)), LEFT, RIGHT),
        flat(SEEN, LEFT, RIGHT),
        np.asfortranarray(flat(POINTS).astype(">f8")),
        POINTS,
        flat(LEFT, RIGHT),
        np.concatenate([np.ones((6, 478, 3)), POINTS], axis=1),
    ],
    ids=lambda array: str(array.shape),
)
def test_arrays_give_the_same_points_as_one_file_or_one_for_each_frame(tmp_path, array):
    wanted = POINTS.copy()
    if array.shape[1] == 126:
        wanted[:, :33] = np.nan
    np.save(tmp_path / "a.npy", array)
    points, times, aspect = read_keypoints(tmp_path / "a.npy", fps=30)
    np.testing.assert_array_equal(points, wanted)
    assert (times[-1], aspect) == (0.2, 4 / 3)
    (tmp_path / "b").mkdir()
    for n in 0, 1, 2, 3, 5:
        np.save(tmp_path / "b" / f"{n + 8}.npy", array[n])
    wanted[4] = np.nan
    np.testing.assert_array_equal(read_keypoints(tmp_path / "b").points, wanted)


def test_the_tutorials_folders():
    for folder in (folders := list(INPUTS.glob("mediapipe_npy/signs/*/*"))):
        rows = np.array([np.load(folder / f"{n}.npy") for n in (1, 2, 3)], np.float32)
        points = read_keypoints(folder).points
        assert np.array_equal(points[:, 11], rows[:, 44:47])
        assert np.array_equal(points[:, 54:].reshape(3, 63), rows[:, -63:])
    assert len(folders) == 4


class Planted:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_arrays_that_cannot_be_read_are_refused_and_run_no_code(tmp_path):
    path = tmp_path / "a.npy"
    for array, cause in [
        (np.array([Planted(tmp_path / "ran")]), "pickled objects"),
        (np.ones(1662), "one frame's"),
        (np.ones((6, 543, 3)), "its shape is [6, 543, 3]"),
        (np.ones((6, 3, 75)), "its shape is [6, 3, 75]"),
        (np.ones((0, 258)), "no frames"),
        (np.full((6, 126), "1"), "not numbers"),
        (np.full((6, 126), 300), "in pixels"),
    ]:
        np.save(path, array)
        with pytest.raises(InputError, match=f"a.npy: .*{re.escape(cause)}"):
            read_keypoints(path)
    for length in 0, 20, 500:
        np.save(path, POINTS)
        path.write_bytes(path.read_bytes()[:length])
        with pytest.raises(InputError, match="not a whole"):
            read_keypoints(path)
    assert not (tmp_path / "ran").exists()


def test_a_parquet_table_in_any_order_and_with_a_gap(tmp_path):
    pytest.importorskip("pyarrow")
    table, path, wanted = long_table(POINTS), tmp_path / "a.parquet", POINTS.copy()
    wanted[4] = np.nan
    table[table.frame != 24].sample(frac=1, random_state=0).astype({"type": "category"}).to_parquet(path)
    np.testing.assert_array_equal(read_keypoints(path).points, wanted)
    for wrong, cause in [
        (table.drop(columns="type"), "no column type"),
        (pd.concat([table, table]), "a point twice"),
        (table.assign(landmark_index=table.landmark_index + 1), "other points than 0 to 32"),
        (table.assign(frame=table.frame * 10**6), "over the limit"),
        (table.assign(frame=table.frame.where(table.index > 0)), "no frame"),
        (table.assign(x="left"), "of numbers"),
        (table[:0], "0 rows"),
    ]:
        wrong.to_parquet(path)
        with pytest.raises(InputError, match=cause):
            read_keypoints(path)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(InputError, match="not a whole Parquet"):
        read_keypoints(path)


def test_coco_wholebody_is_mapped(tmp_path):
    path = INPUTS / "pose_wholebody" / "a.pose"
    raw = np.array(Pose.read(path.read_bytes()).body.data[:, 0])
    points, times, aspect = read_keypoints(path)
    # Nose, left and right shoulder and wrist, left hip, the mouth's left corner, and the hands.
    ours, theirs = [0, 11, 12, 15, 16, 23, 9, *range(33, 75)], [0, 5, 6, 9, 10, 11, 77, *range(91, 133)]
    np.testing.assert_allclose(points[:, ours, :2] * (640, 480), raw[:, theirs, :2], rtol=1e-6)
    assert (times[-1], aspect) == (0.2, 4 / 3)
    assert np.isnan(points[:, 17:23]).all()

    raw[..., 2] = 0.9
    raw[1, 91:112, 2], points[1, 33:54] = 0.1, np.nan
    np.save(tmp_path / "a.npy", raw)
    video = VideoInfo(5, 0.2, 25, 640, 480, "", "")
    np.testing.assert_allclose(read_keypoints(tmp_path / "a.npy", video).points, points, rtol=1e-6)
    alone = read_keypoints(tmp_path / "a.npy")  # of another size, and the same shape
    scale = alone.points[0, 0, 1] / points[0, 0, 1]
    np.testing.assert_allclose(alone.points * (alone.aspect, 1, 1), scale * points * (4 / 3, 1, 1), rtol=1e-5)


@pytest.mark.parametrize(("fps", "seconds"), [(None, 1.6), (24, 2)])
def test_files_that_claim_1000_fps_are_timed_as_the_others_or_at_dataset_fps(fps, seconds):
    manifest = load_manifest("csv", INPUTS / "pose_1000fps" / "clips.csv", fps=fps)
    wrong = ["a0.pose", "a1.pose", "b0.pose", "b1.pose"]
    assert [sample.id for sample in manifest.samples if sample.content[3:]] == wrong
    for sample in manifest.samples:
        lasts = pytest.approx(seconds if sample.id in wrong else 1.6)
        assert sample.seconds == lasts
        assert KeypointStore(None).open(sample).times[-1] == lasts
    assert fps or any(all(name in note for name in wrong) for note in manifest.notes)


@pytest.mark.parametrize(("table", "stated"), [("with_video", 29), ("with_video", 25), ("points_only", 29)])
def test_a_span_is_cut_at_the_true_rate_whatever_the_header_says(tmp_path, table, stated):
    data = shutil.copytree(INPUTS / "pose_29fps", tmp_path / "data")
    path = data / "points" / "talk.pose"
    rewritten(path, path, lambda pose: setattr(pose.body, "fps", stated))
    source = data / "points" if table == "with_video" else None
    (sample,) = load_manifest("csv", data / f"{table}.csv", keypoints=source).split("test")
    store = KeypointStore(source)
    assert store.prepare([sample]) == {}
    assert np.array_equal(store.open(sample).points, read_keypoints(path).points[539:569])
    old = {sample.id: [[1, file_digest(path), "recording"], 18.0, 19.0]}
    assert store.digest([sample]) != value_digest(old)[:16]


def test_rows_follow_a_video_of_varying_rate_or_one_that_starts_late(tmp_path, awkward):
    rows = np.full((50, 126), 0.5, np.float32)
    rows[:, 0] = np.arange(1, 51) / 64
    np.save(tmp_path / "variable_rate.npy", rows[:45])
    np.save(tmp_path / "late_video.npy", rows)
    store, uneven = KeypointStore(tmp_path), awkward / "variable_rate.mp4"
    assert store.open(Sample("a", uneven, "", None, "test")).times == pytest.approx(scan(uneven).times)
    late = load_manifest("csv", INPUTS / "video_starts_late" / "clips.csv", keypoints=tmp_path).samples[0]
    assert (store.open(late).points[:, 33, 0] * 64 - 1).tolist() == [3, 4, 5, 6, 7]


def test_sound_keypoints_keep_their_digests(tmp_path, awkward):
    def fitting(pose):
        pose.body = pose.body[:45]

    path = rewritten(INPUTS / "pose_1000fps" / "a2.pose", tmp_path / "plain.pose", fitting)
    np.save(tmp_path / "plain.npy", np.ones((45, 512)))  # such as features, which do not compete with it
    sample = Sample("clip", awkward / "plain.mp4", "", None, "test", 0.5, 1.0)
    old = {"clip": [[1, file_digest(path), "recording"], 0.5, 1.0]}
    assert KeypointStore(tmp_path).digest([sample]) == value_digest(old)[:16]


def test_normalised_points_give_the_same_skeleton(tmp_path):
    plain, normalized = (INPUTS / "pose_normalized" / f"{name}.pose" for name in ("plain", "normalized"))

    def to_shares(pose):
        pose.body.data = pose.body.data / (640, 480, 1)

    shares = rewritten(plain, tmp_path / "shares.pose", to_shares)
    large = rewritten(plain, tmp_path / "large.pose", lambda pose: pose.normalize(scale_factor=500))
    wanted = read_keypoints(plain).points
    np.testing.assert_allclose(read_keypoints(shares).points, wanted, atol=1e-6)
    for path in normalized, large:  # their size is lost, and ours is 4% off
        assert (np.abs(read_keypoints(path).points - wanted).max((0, 1)) < (0.03, 0.03, 0.06)).all()
    probes = probe_keypoints([plain, normalized, shares])
    assert [bool(probes[path].mended) for path in (plain, normalized, shares)] == [False, True, True]

    assert run(["skeleton", str(plain), str(normalized), "--out", str(tmp_path)]) == 0
    drawn = [
        np.argwhere(read_video(tmp_path / f"{p.stem}.skeleton.mp4")[0] > 99) for p in (plain, normalized)
    ]
    assert np.abs(np.subtract(*(np.quantile(at, [0, 0.5, 1], axis=0) for at in drawn))).max() < 15


def test_a_pose_model_learns_from_arrays_and_reads_the_real_parquet_file(tmp_path, real_data):
    real = real_data / "annotations" / "google_islr" / "1000035562.parquet"
    table, points = pd.read_parquet(real), read_keypoints(real).points
    for kind, part in ("pose", slice(33)), ("left_hand", slice(33, 54)), ("right_hand", slice(54, 75)):
        wanted = table[table.type == kind][["x", "y", "z"]].to_numpy(np.float32).reshape(23, -1, 3)
        np.testing.assert_array_equal(points[:, part], wanted)

    signs = INPUTS / "mediapipe_npy" / "signs"
    rows = [f"{signs / label / n},{label},train" for label in ("hola", "gracias") for n in "01"]
    (tmp_path / "clips.csv").write_text("\n".join(["path,label,split", *rows, f"{real},hola,test"]))
    small = "dataset=csv model=pose_conv sampler.frames=4 trainer.epochs=1 trainer.batch_size=2"
    (done,) = train(*small.split(), f"dataset.root={tmp_path / 'clips.csv'}", f"output={tmp_path / 'runs'}")
    (scored,) = pd.read_csv(done.folder / "predictions.csv").query("split == 'test'").itertuples()
    assert Recognizer.load(done.folder).predict(real)[0].label == scored.predicted
