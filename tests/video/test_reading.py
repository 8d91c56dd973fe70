import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from slr_bench import InputError, read_video
from slr_bench.sampling import frames_shown, length_at
from slr_bench.video.pictures import Framing, fit_plane
from slr_bench.video.probing import Unreadable, probe_videos
from slr_bench.video.reading import read_pictures
from slr_bench.video.streams import scan
from slr_bench.video.writing import write_video

AWKWARD = Path(__file__).parents[1] / "awkward_videos"
READABLE = sorted(path for path in AWKWARD.glob("*.*") if path.suffix != ".md")
SHOWN = {"one_frame.mp4": [0], "cut_without_reencoding.mp4": list(range(10, 45))}
CAUSES = {
    "audio_only.mp4": "no video stream",
    "empty.mp4": "empty",
    "error_page.mp4": "web page",
    "interrupted_no_index.mp4": "no index",
    "interrupted_with_index.mp4": "breaks off",
}
needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not installed")


def numbers(video):
    """The number that each frame shows in its bars."""
    height, width = video.shape[1:3]
    bars = video[:, height * 7 // 8, width // 16 :: width // 8, 1] > 128
    return (bars @ 2 ** np.arange(8)).tolist()


def numbered(values):
    bits = (np.array(values)[:, None] >> np.arange(8) & 1).astype(np.uint8) * 255
    return np.ascontiguousarray(np.broadcast_to(bits.repeat(8, 1)[:, None, :, None], (len(bits), 32, 64, 3)))


def ffmpeg(*arguments):
    return subprocess.run(
        ["ffmpeg", "-v", "error", *map(str, arguments)], check=True, capture_output=True
    ).stdout


def assert_as_shown(video, name, size=(128, 192)):
    assert video.shape[1:] == (*size, 3)
    assert numbers(video) == SHOWN.get(name, list(range(45)))
    assert np.abs(video[:, 4:16, 4:24].mean((0, 1, 2)) - (200, 40, 60)).max() < 4


@pytest.mark.parametrize("path", READABLE, ids=lambda path: path.name)
def test_awkward_videos_read_as_a_player_shows_them(path):
    assert_as_shown(read_video(path), path.name)
    small = [
        picture.pixels for picture in read_pictures(path, 0, None, reader="pyav", framing=Framing(96, "pad"))
    ]
    assert_as_shown(np.stack(small), path.name, (64, 96))


def test_probes_agree_with_decoding():
    for path, info in probe_videos([*READABLE, AWKWARD / "absent.mp4"]).items():
        assert (info.frames, info.height, info.width) == read_video(path).shape[:3]
        assert info.fps == pytest.approx(
            {"fps60.mp4": 60, "variable_rate.mp4": 14.2}.get(path.name, 30), abs=0.1
        )


@pytest.mark.parametrize(("name", "cause"), CAUSES.items())
def test_unreadable_videos_are_named_with_their_cause(name, cause):
    path = AWKWARD / "unreadable" / name
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        read_video(path)
    probe = probe_videos([path])[path]
    assert isinstance(probe, Unreadable)
    assert cause in probe.reason


def test_a_matroska_file_cut_short_is_not_read_as_a_shorter_video(tmp_path):
    whole = (AWKWARD / "matroska.mkv").read_bytes()
    (tmp_path / "cut.mkv").write_bytes(whole[: len(whole) * 3 // 4])
    with pytest.raises(InputError, match="breaks off"):
        read_video(tmp_path / "cut.mkv")


@pytest.mark.parametrize("path", READABLE, ids=lambda path: path.name)
def test_decord_gives_the_same_frames_or_refuses_by_name(path):
    pytest.importorskip("decord")
    refused = ("anamorphic", "av1", "cut_without", "flash", "rotated")
    if path.name.startswith(refused):
        with pytest.raises(InputError, match=f"{path.name}.*reader=pyav"):
            read_video(path, reader="decord")
    else:
        assert_as_shown(read_video(path, reader="decord"), path.name)


@needs_ffmpeg
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", "-g 20"),
        ("open.mp4", "-g 20 -x264-params open-gop=1"),
        ("a.mkv", "-g 20"),
        ("a.ts", "-g 20"),
        ("a.avi", "-c:v libx264 -bf 2"),
        ("b.avi", "-c:v mpeg4 -q:v 2 -bf 2"),
        ("a.mpg", "-q:v 2 -bf 2 -threads 3"),  # with one, FFmpeg writes wrong times for frames this small
        ("a.flv", "-c:v libx264"),
        ("a.h264", ""),
    ],
)
def test_spans_hold_the_right_frames_in_any_container(tmp_path, name, options):
    write_video(tmp_path / "source.mp4", numbered(range(200)), fps=25)
    ffmpeg("-i", tmp_path / "source.mp4", *options.split(), tmp_path / name)
    for first, stop in [(0, 200), (3, 9), (59, 61), (80, 121), (199, 200)]:
        video = read_video(tmp_path / name, start_seconds=first / 25, end_seconds=stop / 25)
        assert numbers(video) == list(range(first, stop))
    assert scan(tmp_path / name).times == pytest.approx(np.arange(201) / 25)


def test_a_span_outside_the_video_is_an_error():
    with pytest.raises(InputError, match="no frame between 5 and 6 seconds"):
        read_video(AWKWARD / "plain.mp4", start_seconds=5, end_seconds=6)


def test_the_same_motion_at_any_rate_gives_the_same_moments(tmp_path):
    for rate in (25, 29.97, 30, 60):
        # Each frame shows its own time in hundredths of a second.
        write_video(
            tmp_path / "a.mp4", numbered([round(100 * i / rate) for i in range(round(2 * rate))]), fps=rate
        )
        times = scan(tmp_path / "a.mp4").times
        assert length_at(times[-1], 25) == 50
        shown = np.array(numbers(read_video(tmp_path / "a.mp4")))[frames_shown(times, np.arange(50), 25)]
        assert np.abs(shown - 4 * np.arange(50)).max() <= 50 / rate + 0.5


def test_variable_rate_is_sampled_by_time():
    times = scan(AWKWARD / "variable_rate.mp4").times
    assert frames_shown(times, np.array([0, 19, 20, 22, 23, 26]), 30).tolist() == [0, 19, 20, 20, 21, 22]


@pytest.mark.parametrize(("name", "frames"), [("01377", 22), ("57947", 46), ("00634", 40)])
def test_real_files_with_hidden_frames_and_odd_metadata(real_data, name, frames):
    assert len(read_video(real_data / "wlasl_originals" / "videos" / f"{name}.mp4")) == frames


def test_metadata_that_is_not_utf8_is_no_obstacle(tmp_path):
    sound = (AWKWARD / "plain.mp4").read_bytes()
    assert b"VideoHandler" in sound
    (tmp_path / "a.mp4").write_bytes(sound.replace(b"VideoHandler", b"Vid\xe9oHandle\xee"))
    assert_as_shown(read_video(tmp_path / "a.mp4"), "a.mp4")


@needs_ffmpeg
@pytest.mark.parametrize("mode", ["pad", "crop", "squeeze"])
def test_fitted_frames_match_ffmpeg(real_data, mode):
    path = real_data / "wlasl_originals" / "videos" / "00625.mp4"
    ours = np.stack(
        [p.pixels for p in read_pictures(path, 0, None, reader="pyav", framing=Framing(256, mode))]
    )
    scale = {
        "pad": "scale=256:144",
        "crop": "crop=ih:ih,scale=256:256",
        "squeeze": "crop=1728:ih,scale=256:256",
    }[mode]
    raw = ffmpeg(
        "-i",
        path,
        "-vf",
        f"{scale}:flags=area+accurate_rnd+full_chroma_int",
        *"-f rawvideo -pix_fmt rgb24 -".split(),
    )
    assert np.abs(ours - np.frombuffer(raw, np.uint8).reshape(ours.shape).astype(int)).mean() < 1


@pytest.mark.parametrize("channels", [(), (3,)])
def test_halving_one_way_gives_the_rounded_mean_of_each_pair(channels):
    plane = np.random.default_rng(0).integers(0, 256, (30, 91, *channels), np.uint8)
    means = (plane[:, 0:90:2].astype(int) + plane[:, 1:90:2] + 1) // 2
    assert np.array_equal(fit_plane(plane, keep=(1, 1), size=(45, 30)), means)
    turned = np.ascontiguousarray(plane.swapaxes(0, 1))
    assert np.array_equal(fit_plane(turned, keep=(1, 1), size=(30, 45)), means.swapaxes(0, 1))
