import pickle
import shutil

import numpy as np
import pytest

from slr_bench.adapters.keypoints import probe_clips
from slr_bench.errors import InputError
from slr_bench.manifest import Sample
from slr_bench.pose.cropping import SignerStore, signer_square
from slr_bench.pose.keypoints import at_rate
from slr_bench.pose.readers import write_npz
from slr_bench.pose.sources import probe_keypoints
from slr_bench.pose.store import KeypointStore
from slr_bench.video.cache import FrameStore
from slr_bench.video.pictures import Framing
from slr_bench.video.writing import write_video


def sample(clip_id, path, start=0.0, end=None, **more):
    return Sample(clip_id, path, "label", None, "train", start, end, **more)


def rows(keypoints):
    return ((keypoints.points[:, 0, 0] - 0.1) * 1000).round().tolist()


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    path = tmp_path_factory.mktemp("videos") / "rec.mp4"
    write_video(path, np.zeros((50, 32, 16, 3), np.uint8), fps=10)
    return path


@pytest.mark.parametrize("with_video", [True, False])
@pytest.mark.parametrize(
    ("clip_id", "name", "length", "expected"),
    [
        ("clip", "clip", 10, range(10)),
        ("clip", "rec", 50, range(20, 30)),
        ("rec", "rec", 50, range(20, 30)),
        ("rec", "rec", 11, range(11)),
    ],
)
def test_a_recordings_file_is_cut_and_a_clips_is_not(
    tmp_path, counting, recording, with_video, clip_id, name, length, expected
):
    counting(tmp_path / f"{name}.npz", length)
    keypoints = KeypointStore(tmp_path).open(
        sample(clip_id, recording if with_video else tmp_path / "rec.mp4", 2, 3)
    )
    assert rows(keypoints) == list(expected)
    np.testing.assert_allclose(keypoints.times, np.arange(len(expected) + 1) / 10, atol=1e-9)


def test_a_span_is_never_cut_from_keypoints_of_another_length(tmp_path, counting, recording):
    counting(tmp_path / "rec.npz", 20)  # of the trimmed sign, as in Slovo, where `norec` comes before it
    with pytest.raises(InputError, match=r"last 2\.00 s and their recording 5\.00 s"):
        KeypointStore(tmp_path).open(sample("norec", recording, 0, 1))
    with pytest.raises(InputError, match=r"end at 2\.00 s"):
        KeypointStore(None).open_once(tmp_path / "rec.npz", 1, 4)


def test_openpose_takes_size_and_rate_from_its_video(tmp_path, openpose_folder, person, recording):
    openpose_folder(tmp_path / "json/rec", {n: [person * (0.01, 0.01, 1)] for n in range(50)})
    points, times, aspect = KeypointStore(tmp_path).open(sample("clip", recording, 2, 3))
    assert (len(points), times[-1], aspect) == (10, 1, 0.5)
    with pytest.raises(InputError, match="without their video's rate"):
        KeypointStore(tmp_path).open(sample("clip", tmp_path / "rec.mp4", 1, 2))


def test_repeated_names_are_told_apart_by_folder_or_fail(tmp_path, counting, capsys):
    for name, length in ("yes/1", 3), ("no/1", 4), ("yes/2", 5), ("yes/3", 6):
        counting(tmp_path / f"points/{name}.npz", length)
    (tmp_path / "points/yes/3.npz").write_text("broken")
    names = ["yes/1", "no/1", "maybe/1", "yes/2", "no/2", "yes/3", "no/4"]
    samples = [sample(f"{name}.mp4", tmp_path / f"videos/{name}.mp4", seconds=0.4) for name in names]
    samples[3] = samples[3]._replace(seconds=3)
    store = pickle.loads(pickle.dumps(KeypointStore(tmp_path / "points")))
    assert set(store.prepare(samples)) == {"maybe/1.mp4", "no/2.mp4", "yes/3.mp4", "no/4.mp4"}
    assert [len(store.open(samples[n]).points) for n in (0, 1, 3)] == [3, 4, 5]
    said = capsys.readouterr().err
    assert "3 clips: a body in 100.0%" in said
    assert "longer or shorter than they are: 1, such as yes/2.mp4" in said


def test_changed_points_are_read_anew_and_moved_ones_keep_their_digest(tmp_path, counting):
    clip, store = sample("a", tmp_path / "a.mp4"), KeypointStore(tmp_path / "one")
    counting(tmp_path / "one/a.npz", 3)
    before = store.digest([clip])
    assert rows(store.open(clip)) == [0, 1, 2]
    assert KeypointStore(shutil.copytree(store.source, tmp_path / "two")).digest([clip]) == before
    counting(tmp_path / "one/a.npz", 3, first=0.2)
    assert rows(store.open(clip)) == [100, 101, 102]
    assert len({before, store.digest([clip]), KeypointStore(None).digest([clip])}) == 3


def test_keypoints_stand_in_for_missing_videos_but_not_for_pictures(tmp_path, counting, recording):
    for name in "rec", "gone", "first", "second":
        counting(tmp_path / f"points/{name}.npz", 20)
    samples = [
        sample("rec", recording),
        sample("gone", tmp_path / "gone.mp4"),
        sample("own", counting(tmp_path / "own.npz", 7)),
        sample("first", tmp_path / "long.mp4", 1, 3),
        sample("second", tmp_path / "long.mp4", 60, 62),
        sample("nowhere", tmp_path / "nowhere.mp4"),
    ]
    probes = probe_clips(samples, tmp_path / "points")
    seconds = {path.stem: round(info.seconds, 3) for path, info in probes.items()}
    assert seconds == {"rec": 5, "gone": 2, "own": 0.7, "long": 62}
    failed = FrameStore(Framing(16, "pad"), "pyav", 90, tmp_path / "frames").prepare(samples[1:3])
    assert ["has no video" in reason for reason in failed.values()] == [True, True]


def test_clips_without_a_person_are_listed_without_reading_them_again(tmp_path, monkeypatch):
    for name, shown in {"body": slice(0, 33), "nobody": slice(0), "hand": slice(54, 75)}.items():
        points = np.full((4, 75, 3), np.nan, np.float32)
        points[2, shown] = 0.5
        write_npz(tmp_path / f"{name}.npz", at_rate(points, 10, 1))
    samples = [sample(path.stem, path) for path in tmp_path.glob("*.npz")]
    assert KeypointStore(None).prepare(samples) == {}
    monkeypatch.setattr(KeypointStore, "open", None)
    assert KeypointStore(None).without_person(samples) == ["nobody"]


def test_the_same_points_in_another_file_are_the_same_pictures(tmp_path, counting):
    first, other = counting(tmp_path / "a.npz", 5), counting(tmp_path / "b.npz", 6)
    np.savez_compressed(tmp_path / "c.npz", **np.load(first))
    probes = probe_keypoints(paths := [first, other, tmp_path / "c.npz"])
    a, b, c = (probes[path] for path in paths)
    assert a.digest != c.digest
    assert b.pictures != a.pictures == c.pictures


def standing(x, y, width, aspect):
    """A signer whose nose is at (x, y), in heights, and whose right hand once goes far out."""
    points = np.full((5, 75, 3), np.nan, np.float32)
    points[:, [0, 11, 12]] = [(x, y, 0), (x + width / 2, y + width / 2, 0), (x - width / 2, y + width / 2, 0)]
    points[2, 54:] = (x - 1.5 * width, y, 0)
    return at_rate(points / np.float32([aspect, 1, 1]), 10, aspect)


def test_the_square_holds_head_shoulders_and_hands_wherever_they_are():
    rng = np.random.default_rng(0)
    for _ in range(100):
        width, height = rng.choice([120, 200, 320], 2)
        aspect = width / height
        keypoints = standing(
            rng.uniform(0.5, 0.8) * aspect,
            rng.uniform(0.1, 0.7),
            0.3 * aspect * rng.uniform(0.2, 0.7),
            aspect,
        )
        place = np.dstack(np.meshgrid(np.arange(width) / width, np.arange(height) / height)).astype(
            np.float32
        )
        kept = signer_square(keypoints).cut(place, 256)
        assert max(kept.shape) == 256
        points = keypoints.points[..., :2]
        assert (np.nanmin(points, (0, 1)) >= kept[0, 0]).all()
        assert (np.nanmax(points, (0, 1)) <= kept[-1, -1] + 0.01).all()


@pytest.mark.parametrize("cached", [True, False])
def test_signer_framing_cuts_full_size_frames_and_pads_without_a_person(tmp_path, cached, capsys):
    frames = np.zeros((5, 360, 640, 3), np.uint8)
    frames[:, 40:200, 400:600] = 200
    keypoints = standing(510 / 360, 100 / 360, 50 / 360, 16 / 9)
    write_video(tmp_path / "a.mp4", frames, fps=10)
    write_npz(tmp_path / "a.npz", keypoints)
    write_npz(tmp_path / "empty.npz", keypoints._replace(points=keypoints.points * np.nan))
    samples = [sample(name, tmp_path / "a.mp4") for name in ("a", "empty")]
    root = tmp_path / "frames" if cached else None
    store = SignerStore(Framing(48, "signer"), "pyav", 90, root, KeypointStore(tmp_path))
    assert store.prepare(samples) == {}
    assert "framing=pad: 1, such as empty" in capsys.readouterr().err
    cropped, whole = (store.open(clip).read(0) for clip in samples)
    assert cropped.shape == (48, 48, 3)
    assert cropped.min() > 190
    padded = FrameStore(Framing(48, "pad"), "pyav", 90, root).open(samples[1]).read(0)
    np.testing.assert_array_equal(whole, padded)


@pytest.mark.parametrize("cached", [True, False])
def test_a_kept_frame_equals_the_stores(tmp_path, small_table, cached):
    video, framing = small_table.with_name("red0.mp4"), Framing(32, "pad")
    store = FrameStore(framing, "pyav", 80, tmp_path if cached else None)
    plain = FrameStore(framing, "pyav", 80, None).open_once(video).read(3)
    np.testing.assert_array_equal(store.keep(plain)(), store.open_once(video).read(3))


def test_the_square_follows_the_bodys_wrist_where_no_hand_is_found():
    seen, gloved = standing(1, 0.3, 0.2, 2), standing(1, 0.3, 0.2, 2)
    gloved.points[:, 16] = gloved.points[:, 54]
    gloved.points[:, 54:] = np.nan
    assert signer_square(gloved) == signer_square(seen)
