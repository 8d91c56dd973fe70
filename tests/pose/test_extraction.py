"""These run the real MediaPipe, whose environment is fetched from PyPI once for each session."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from slr_bench.cli import run
from slr_bench.errors import InputError
from slr_bench.manifest import Sample
from slr_bench.pose import environment, extraction
from slr_bench.pose.drawing import LEFT_COLOUR, RIGHT_COLOUR, draw_skeleton
from slr_bench.pose.extraction import Extractor
from slr_bench.pose.keypoints import SHOULDERS, at_rate
from slr_bench.pose.readers import read_keypoints, write_npz
from slr_bench.pose.store import KeypointStore
from slr_bench.video.reading import read_video
from slr_bench.video.streams import UnreadableVideo
from slr_bench.video.writing import write_video


@pytest.fixture(scope="module")
def mediapipe():
    pytest.importorskip("uv")
    environment.interpreter()


def test_no_person_is_counted_a_broken_file_fails_and_nothing_is_done_twice(
    mediapipe, tmp_path, capsys, monkeypatch
):
    write_video(tmp_path / "wall.mp4", np.full((6, 48, 64, 3), 90, np.uint8), fps=60)
    (tmp_path / "broken.mp4").write_text("<html>")
    samples = [Sample(name, tmp_path / f"{name}.mp4", "", None, "test") for name in ("wall", "broken")]
    store = KeypointStore(None)
    assert store.prepare(samples) == {"broken": "it is a web page saved under a video's name"}
    assert "Clips with no person: 1, such as wall" in capsys.readouterr().err
    monkeypatch.setenv("SLR_BENCH_MEDIAPIPE_PYTHON", str(tmp_path / "none"))
    assert store.prepare(samples[:1]) == {}
    points, times, aspect = store.open(samples[0])
    assert np.isnan(points).all()
    np.testing.assert_allclose([*times, aspect], [0, 1 / 30, 2 / 30, 3 / 30, 4 / 3], atol=1e-4)


def test_a_folder_of_frames_gives_the_points_and_the_overlay_of_its_video(mediapipe, real_data, tmp_path):
    video = real_data / "wlasl100" / "videos" / "57941.mp4"
    (tmp_path / "sign").mkdir()
    for n, frame in enumerate(read_video(video)[:4]):
        Image.fromarray(frame).save(tmp_path / "sign" / f"{n}.bmp")
    store = KeypointStore(None)
    points, times, _ = store.open_once(tmp_path / "sign", fps=10)
    np.testing.assert_array_equal(points, store.open_once(video, 0, 0.2).points[:4])
    assert np.isfinite(points[:, SHOULDERS]).all()
    assert times.tolist() == [0, 0.1, 0.2, 0.3, 0.4]
    write_npz(tmp_path / "sign.npz", at_rate(points, 10, 1))
    options = f"--fps 10 --keypoints {tmp_path / 'sign.npz'} --out {tmp_path}".split()
    assert run(["skeleton", str(tmp_path / "sign"), *options]) == 0
    assert len(read_video(tmp_path / "sign.skeleton.mp4", start_seconds=0.2)) == 2


def test_real_clips_agree_with_the_ready_made_points_whatever_came_before(mediapipe, real_data):
    store, root = KeypointStore(None), real_data / "wlasl100"
    found = [store.open_once(root / f"videos/{name}.mp4") for name in ("57941", "26973", "57941")]
    np.testing.assert_array_equal(found[0].points, found[2].points)
    for name, ours in zip(("57941", "26973"), found, strict=False):
        theirs = read_keypoints(root / f"keypoints/{name}.npz")
        assert ours.aspect == pytest.approx(theirs.aspect, rel=0.01)
        assert (np.isnan(ours.points[::2]) == np.isnan(theirs.points)).mean() > 0.95
        shoulders = np.ptp(theirs.points[0, SHOULDERS, 0])
        for part in slice(13), slice(33, 75):
            assert np.nanmedian(np.abs(ours.points[::2] - theirs.points)[:, part, :2]) < 0.03 * shoulders


def test_a_python_without_mediapipe_is_named(monkeypatch):
    monkeypatch.setenv("SLR_BENCH_MEDIAPIPE_PYTHON", sys.executable)
    with pytest.raises(InputError, match=r"MediaPipe stopped: .*mediapipe.*environment of"):
        Extractor()


def test_a_clip_on_which_mediapipe_was_killed_is_worth_another_try(mediapipe, tmp_path, monkeypatch):
    write_video(tmp_path / "wall.mp4", np.zeros((2, 16, 16, 3), np.uint8), fps=25)
    extractor = Extractor()
    extractor._process.kill()
    monkeypatch.setattr(extraction, "_idle", {os.getpid(): [extractor]})
    with pytest.raises(UnreadableVideo, match="MediaPipe stopped on it") as refusal:
        extraction.extract(tmp_path / "wall.mp4")
    assert not refusal.value.lasting


def test_mediapipe_is_given_no_path_that_windows_could_not_open(mediapipe):
    script = f"""
import runpy, numpy
script = runpy.run_path({str(Path(environment.__file__).with_name("holistic.py"))!r})
script["load"]({environment.MEDIAPIPE!r})
from mediapipe.python.solution_base import resource_util
tell = resource_util.set_resource_dir
resource_util.set_resource_dir = lambda folder: (print(folder), tell(folder))
script["start"]().process(numpy.zeros((32, 32, 3), numpy.uint8))
"""
    done = subprocess.run([environment.interpreter(), "-I", "-c", script], capture_output=True, check=True)
    assert done.stdout.split() == [b"."]


def hands(left_x):
    points = np.full((75, 3), np.nan, np.float32)
    points[33:] = [(x, y, 0) for x in (left_x, 0.25) for y in np.linspace(0.2, 0.8, 21)]
    return points


def test_drawing_colours_each_hand_where_it_is_and_leaves_the_picture_alone():
    ground = np.full((600, 800, 3), 255, np.uint8)
    drawn = draw_skeleton(ground, hands(0.75))
    np.testing.assert_allclose(drawn[300, [600, 200]], [LEFT_COLOUR, RIGHT_COLOUR], atol=30)
    assert (drawn[:, 210:590] == 255).all()
    assert (draw_skeleton(ground, hands(0.75) * np.nan) == 255).all()


def test_skeleton_command_keeps_time_and_goes_on_after_a_bad_file(tmp_path, capsys):
    write_video(tmp_path / "a.mp4", np.zeros((8, 300, 400, 3), np.uint8), fps=20)
    write_npz(tmp_path / "a.npz", at_rate(np.stack([hands(x) for x in (0.5, 0.6, 0.7, 0.8)]), 10, 4 / 3))
    (tmp_path / "b.npz").write_text("broken")
    files = [str(tmp_path / name) for name in ("b.npz", "a.mp4", "a.npz")]
    assert run(["skeleton", *files, "--keypoints", str(tmp_path), "--out", str(tmp_path / "out")]) == 1
    assert "b.npz: it is not a whole .npz file" in capsys.readouterr().err
    overlay, blank = (read_video(tmp_path / f"out/{name}.skeleton.mp4") for name in ("a", "a-2"))
    columns = overlay[:, 150, 150:, 2].argmax(1) + 150
    np.testing.assert_allclose(columns, np.repeat([200, 240, 280, 320], 2), atol=1)
    assert blank.shape == (4, 540, 720, 3)
    assert len(list((tmp_path / "out").iterdir())) == 2
