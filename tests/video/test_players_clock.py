"""Streams that start late or between key frames, and containers beyond the usual ones."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from slr_bench import InputError, read_video
from slr_bench.adapters import load_manifest
from slr_bench.adapters.keypoints import on_both_clocks
from slr_bench.curation.crowd import Mark
from slr_bench.curation.selection import Footage, _in_seconds
from slr_bench.curation.settings import Rules
from slr_bench.manifest import Sample
from slr_bench.manifest.history import history_of
from slr_bench.storage import value_digest
from slr_bench.video.cache import FrameStore
from slr_bench.video.forms import Form, clip_form
from slr_bench.video.pictures import Framing
from slr_bench.video.probing import probe_videos
from slr_bench.video.streams import scan
from slr_bench.video.writing import write_video

LATE = Path(__file__).parents[1] / "user_inputs" / "video_starts_late"
needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not installed")


def numbers(frames, step=5):
    """A frame's grey level tells its number."""
    return [round(frame.mean() / step) for frame in frames]


def ffmpeg(*arguments):
    command = ["ffmpeg", "-v", "error", "-y", *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True).stdout


@pytest.fixture(scope="module")
def ramp(tmp_path_factory):
    path = tmp_path_factory.mktemp("ramp") / "ramp.mp4"
    write_video(path, (np.full((48, 64, 3), 5 * n, np.uint8) for n in range(50)), fps=25)
    return path


@pytest.mark.parametrize("reader", ["pyav", "decord"])
def test_a_span_of_a_video_that_starts_after_its_sound(reader):
    pytest.importorskip("av" if reader == "pyav" else reader)
    path = LATE / "late_video.mp4"
    assert numbers(read_video(path, start_seconds=1.6, end_seconds=1.8, reader=reader)) == [3, 4, 5, 6, 7]
    assert numbers(read_video(path, reader=reader)) == list(range(50))
    with pytest.raises(InputError, match=r"no frame between 0\.2 and 1 seconds"):
        read_video(path, start_seconds=0.2, end_seconds=1, reader=reader)


def test_a_table_of_such_spans_gets_those_frames_and_a_new_name(tmp_path):
    shutil.copy(LATE / "late_video.mp4", tmp_path)
    rows = (LATE / "clips.csv").read_text() + "late_video.mp4,a,0.2,1,train\n"
    (tmp_path / "clips.csv").write_text(rows)
    manifest = load_manifest("csv", tmp_path / "clips.csv")
    early, late = manifest.samples
    assert (early.start_seconds, early.end_seconds, late.seconds) == (1.6, 1.8, pytest.approx(0.7))
    assert "the first frame is shown at 1.49 s" in manifest.absent[0].reason

    store = FrameStore(Framing(32, "pad"), "pyav", 93, tmp_path / "frames")
    # What 0.2.1 cached for 1.6 to 1.8 s is that span counted from the first frame.
    stale = early._replace(start_seconds=3.09, end_seconds=3.29, frame_span=(1.6, 1.8))
    assert numbers([store.open(stale).read(0)]) == [40]
    by_hand = Sample("a", early.path, "a", None, "train", 1.6, 1.8)
    for sample, wanted in (early, range(3, 8)), (by_hand, range(3, 8)), (late, range(25, 43)):
        frames = store.open(sample)
        assert numbers(map(frames.read, range(len(frames.times) - 1))) == list(wanted)
    old = sorted(
        (s.id, s.label, "", s.split, s.digest, s.start_seconds, s.end_seconds) for s in (early, late)
    )
    assert manifest.fingerprint != value_digest([manifest.classes, old])[:16]


def test_whole_clips_and_spans_counted_in_frames_keep_their_frames_and_their_names():
    whole = Sample("a", LATE / "late_video.mp4", "a", None, "train", digest="bytes")
    assert on_both_clocks(whole, 1.49, counted_in_frames=False).content == ("bytes", 0.0, None)
    counted = whole._replace(start_seconds=3 / 25, end_seconds=8 / 25)
    moved = on_both_clocks(counted, 1.49, counted_in_frames=True)
    assert moved.content == ("bytes", 3 / 25, 8 / 25)
    video = read_video(moved.path, start_seconds=moved.start_seconds, end_seconds=moved.end_seconds)
    assert numbers(video) == [3, 4, 5, 6, 7]


def test_curation_takes_marks_in_seconds_as_a_player_shows_them():
    path = LATE / "late_video.mp4"
    footage = Footage(path, probe_videos([path])[path], {})
    assert _in_seconds(Mark(1.6, 1.8, False), footage, Rules()) == pytest.approx((0.11, 0.31))
    assert _in_seconds(Mark(1.0, 1.8, False), footage, Rules()) == pytest.approx((0, 0.31))
    assert _in_seconds(Mark(3, 8, True), footage, Rules()) == pytest.approx((0.12, 0.32))


@needs_ffmpeg
def test_the_same_frames_are_twins_in_a_copy_that_starts_on_time(tmp_path):
    shutil.copy(LATE / "late_video.mp4", tmp_path / "a.mp4")
    ffmpeg("-i", tmp_path / "a.mp4", "-an", "-c", "copy", tmp_path / "b.mkv")
    rows = [
        "path,label,start,end,split",
        "a.mp4,a,1.6,1.8,train",
        "b.mkv,a,0.1,0.3,test",
        "b.mkv,b,1.6,1.8,test",
    ]
    (tmp_path / "clips.csv").write_text("\n".join(rows))
    assert history_of(load_manifest("csv", tmp_path / "clips.csv").samples).repeats == {"b.mkv#0.1-0.3"}


@needs_ffmpeg
@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_a_late_stream_is_found_by_seeking_too(tmp_path, name):
    write_video(tmp_path / "long.mp4", (np.full((48, 64, 3), 5 * n, np.uint8) for n in range(50)), fps=10)
    late = ["-itsoffset", 3, "-i", tmp_path / "long.mp4", "-f", "lavfi", "-i", "anullsrc=d=8"]
    ffmpeg(*late, "-vsync", "passthrough", "-g", 5, "-c:a", "aac", tmp_path / name)
    for first in 0, 8, 41:
        span = {"start_seconds": 3 + first / 10, "end_seconds": 3.3 + first / 10}
        assert numbers(read_video(tmp_path / name, **span)) == [first, first + 1, first + 2]


@needs_ffmpeg
@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.ts", "libx264 -bf 0"),
        ("a.mkv", "libx264 -bf 0"),
        ("a.avi", "libx264 -bf 0"),
        ("a.webm", "libvpx-vp9"),
        ("a.mp4", "libx264 -bf 0"),
    ],
)
def test_a_stream_that_was_cut_between_key_frames(tmp_path, ramp, name, codec):
    whole, cut = tmp_path / "whole.mkv", tmp_path / name
    ffmpeg("-i", ramp, "-c:v", *codec.split(), "-g", 20, "-sc_threshold", 0, "-crf", 5, whole)
    annex = ["-bsf:v", "h264_mp4toannexb"] * (name == "a.avi")
    ffmpeg(
        "-i", whole, "-ss", 0.2, "-c", "copy", "-copyinkf", *annex, cut
    )  # from frame 5; 20 is the next key
    assert numbers(read_video(cut)) == list(range(20, 50))
    assert numbers(read_video(cut, start_seconds=1, end_seconds=1.2)) == [30, 31, 32, 33, 34]
    times, _, lead = scan(cut)
    assert (times, lead) == (pytest.approx(np.arange(31) / 25), pytest.approx(0.6))


@needs_ffmpeg
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.gif", ""),
        ("a.apng", ""),
        ("a.mxf", "-q:v 2"),
        ("a.nut", "-c:v ffv1"),
        ("a.y4m", ""),
        ("a.vob", "-q:v 2"),
        ("a.ivf", ""),
        ("a.asf", "-q:v 2"),
        ("a.rm", "-q:v 2"),
        ("a.mjpeg", "-q:v 2"),
    ],
)
def test_other_containers_are_clips_with_the_right_spans(tmp_path, ramp, name, options):
    source = ["-i", ramp, "-vf", "format=gray"] if name == "a.gif" else ["-i", ramp]
    ffmpeg(*source, *options.split(), tmp_path / name)
    assert clip_form(tmp_path / name) in (Form.VIDEO, Form.GIF)
    assert numbers(read_video(tmp_path / name, start_seconds=1, end_seconds=1.2)) == [25, 26, 27, 28, 29]
    assert scan(tmp_path / name).times == pytest.approx(np.arange(51) / 25)
