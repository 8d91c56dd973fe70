import shutil
import subprocess

import numpy as np
import pytest

from slr_bench import read_video
from slr_bench.adapters import load_manifest
from slr_bench.video.pictures import Framing
from slr_bench.video.reading import read_pictures

# Skin, clothes, walls and the corners of the colour cube, as patches of 16 pixels.
COLOURS = [(224, 172, 140), (141, 85, 36), (200, 40, 60), (40, 90, 180), (60, 150, 70), (128, 128, 128)]
COLOURS += [(20, 20, 20), (255, 255, 255), (255, 0, 0), (0, 255, 0), (0, 0, 255), (250, 220, 40)]
PICTURE = np.array(COLOURS, np.uint8).reshape(3, 4, 3).repeat(16, 0).repeat(16, 1)
MAPPING = (
    "zscale=t=linear:npl=203:agamma=0,format=gbrpf32le,zscale=p=bt709,"
    "tonemap=mobius:desat=0:peak=4.926,zscale=t=bt709:agamma=0,format=gbrp"
)


def ffmpeg(*arguments, data=None):
    command = ["ffmpeg", "-v", "error", *map(str, arguments)]
    return subprocess.run(command, input=data, check=True, capture_output=True).stdout


@pytest.fixture(scope="module", autouse=True)
def zscale():
    if not (shutil.which("ffmpeg") and b"zscale" in ffmpeg("-filters")):
        pytest.skip("ffmpeg with zscale is not installed")


def filmed(path, transfer, *, white=203, pixels="yuv420p10le", scale="tv"):
    """The picture in HDR, with its white at that many nits."""
    to_hdr = (
        "format=gbrp,format=gbrpf32le,setparams=color_primaries=bt709:color_trc=bt709:range=pc:colorspace=gbr,"
        f"zscale=p=bt2020:t={transfer}:m=bt2020nc:r={scale}:npl={white}:agamma=0,format={pixels}"
    )
    tags = f"-color_trc {transfer} -color_primaries bt2020 -colorspace bt2020nc -color_range {scale}"
    source = "-f rawvideo -pix_fmt rgb24 -s 64x48 -i -"
    ffmpeg(*source.split(), "-vf", to_hdr, *tags.split(), "-qp", 0, path, data=PICTURE.tobytes() * 2)
    return path


def patches(pixels):
    step = pixels.shape[1] // 4
    return pixels[step // 2 :: step, step // 2 :: step].astype(int)


@pytest.mark.parametrize(
    ("transfer", "options"),
    [
        ("arib-std-b67", {}),
        ("smpte2084", {}),
        ("arib-std-b67", {"white": 500, "scale": "pc"}),
        ("smpte2084", {"white": 2000, "pixels": "yuv422p10le"}),
        ("arib-std-b67", {"pixels": "yuv420p"}),
    ],
)
def test_hdr_is_mapped_as_by_ffmpeg(tmp_path, transfer, options):
    path = filmed(tmp_path / "a.mp4", transfer, **options)
    raw = ffmpeg("-i", path, "-vf", MAPPING, *"-frames:v 1 -f rawvideo -pix_fmt rgb24 -".split())
    wanted = patches(np.frombuffer(raw, np.uint8).reshape(PICTURE.shape))
    small = next(read_pictures(path, 0, None, reader="pyav", framing=Framing(32, "pad"))).pixels
    for ours in read_video(path)[0], small:
        # In light, since a trace of it is many levels beside black.
        assert np.abs((patches(ours) / 255) ** 2.4 - (wanted / 255) ** 2.4).max() < 0.015
        assert np.abs(patches(ours) - wanted)[wanted > 40].max() <= 2


def test_hdr_keeps_its_colour_and_only_its_clips_get_new_names(tmp_path, awkward):
    ours, true = patches(read_video(filmed(tmp_path / "a.mp4", "arib-std-b67"))[0]), patches(PICTURE)
    assert (np.ptp(ours, axis=2) / ours.max(2))[0] == pytest.approx(
        (np.ptp(true, axis=2) / true.max(2))[0], abs=0.02
    )
    shutil.copy(awkward / "hevc_10bit.mov", tmp_path / "b.mov")
    (tmp_path / "clips.csv").write_text("path,label,split\na.mp4,a,train\nb.mov,b,test\n")
    hdr, plain = load_manifest("csv", tmp_path / "clips.csv").samples
    assert plain.content == (plain.digest, 0.0, None)
    assert hdr.content != (hdr.digest, 0.0, None)
