import shutil
import subprocess

import numpy as np
import pytest

from slr_bench.video.probing import _probe
from slr_bench.video.writing import write_video

needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not installed")


def remuxed(source, folder, suffixes, *before):
    targets = [folder / f"remux.{suffix}" for suffix in suffixes.split()]
    outputs = [part for target in targets for part in ("-an", "-c", "copy", target)]
    subprocess.run(["ffmpeg", "-v", "error", "-y", *before, "-i", source, *outputs], check=True)
    return targets


@needs_ffmpeg
@pytest.mark.parametrize(
    ("name", "suffixes"),
    [
        ("long_gop_bframes.mp4", "mov mkv avi ts flv h264"),
        ("audio_first.mp4", "mp4 mkv ts"),
        ("rotated_90.mp4", "mov ts"),
        ("hevc_10bit.mov", "mp4 mkv ts"),
        ("av1.mp4", "mkv"),
        ("vp9.webm", "mp4 mkv"),
        ("mjpeg.avi", "mov mkv"),
        ("cut_without_reencoding.mp4", "mov"),
    ],
)
def test_a_remux_has_other_bytes_and_the_same_pictures(awkward, tmp_path, name, suffixes):
    source = _probe(awkward / name)
    for target in remuxed(awkward / name, tmp_path, suffixes):
        assert _probe(target).digest != source.digest
        assert _probe(target).pictures == source.pictures, target.name


@needs_ffmpeg
def test_a_remux_that_shows_the_frames_hidden_at_the_end_has_the_same_pictures(real_data, tmp_path):
    path = real_data / "wlasl_originals" / "videos" / "01377.mp4"
    probes = [_probe(file) for file in (path, *remuxed(path, tmp_path, "mov mkv"))]
    assert len({probe.pictures for probe in probes}) == 1


def test_videos_that_differ_in_one_frame_or_in_length_have_other_pictures(tmp_path):
    frames = np.random.default_rng(0).integers(0, 256, (20, 16, 16, 3), np.uint8)
    variants = [frames, frames[:-1], frames[::-1], *(frames.copy() for _ in range(3))]
    for variant, index in zip(variants[3:], (0, 9, 19), strict=True):
        variant[index, :8] = 0
    for number, variant in enumerate(variants):
        write_video(tmp_path / f"{number}.mp4", variant, fps=25)
    assert len({_probe(path).pictures for path in tmp_path.iterdir()}) == len(variants)


@needs_ffmpeg
def test_a_cut_that_only_hides_frames_has_other_pictures(awkward, tmp_path):
    whole = _probe(awkward / "long_gop_bframes.mp4")
    cut = _probe(*remuxed(awkward / "long_gop_bframes.mp4", tmp_path, "mp4", "-ss", "0.5"))
    assert (whole.frames, cut.frames) == (45, 30)
    assert whole.pictures != cut.pictures
