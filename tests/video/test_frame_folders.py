import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from slr_bench import InputError, read_video
from slr_bench.adapters import load_manifest
from slr_bench.audit.findings import measure_clips
from slr_bench.baseline.tracking import pictures_of
from slr_bench.cli import run
from slr_bench.manifest.history import history_of
from slr_bench.recognizer import Recognizer
from slr_bench.video.cache import FrameStore
from slr_bench.video.pictures import Framing
from slr_bench.video.reading import timeline

INPUTS = Path(__file__).parents[1] / "user_inputs"


def greys(folder, names, first=0):
    """The nth name gets the grey level first + 10 n."""
    folder.mkdir(exist_ok=True)
    for n, name in enumerate(names):
        Image.new("RGB", (32, 24), (first + 10 * n,) * 3).save(folder / name)
    return folder


def levels(frames):
    return [round(frame.mean()) for frame in frames]


def unpacked(video, folder):
    folder.mkdir(parents=True)
    for n, frame in enumerate(read_video(video), 1):
        Image.fromarray(frame).save(folder / f"{n}.png")
    return folder


def test_jpeg_frames_and_gifs_are_read_as_pillow_reads_them():
    for folder in (folders := list(INPUTS.glob("frames_jpeg/signs/*/*"))):
        assert np.array_equal(
            read_video(folder), [np.array(Image.open(folder / f"{n}.jpg")) for n in (1, 2, 3)]
        )
    for path in (gifs := list(INPUTS.glob("folder_of_gifs/signs/*/*.gif"))):
        with Image.open(path) as gif:
            wanted = [gif.seek(n) or np.array(gif.convert("RGB")) for n in range(gif.n_frames)]
        assert np.array_equal(read_video(path), wanted)
    assert len(folders) == len(gifs) == 4


@pytest.mark.parametrize(
    ("names", "places"),
    [
        ("1.png 2.PNG 9.bmp 10.png 11.png", [0, 1, 8, 9, 10]),
        ("v2_f0.png v2_f5.png v2_f10.png v2_f20.png", [0, 1, 2, 4]),
        ("967.png 1000.png 1034.png 1067.png", [0, 1, 2, 3]),
        ("f9_0.36s.png f10_0.4s.png f11_0.44s.png", [0, 1, 2]),
        ("1700000000.25.png 1700000000.5.png 1700000000.75.png", [0, 1, 2]),
        ("10-59-900.png 10-59-950.png 11-00-003.png", [0, 1, 2]),
    ],
)
def test_frames_are_in_the_order_of_their_numbers_and_gaps_keep_their_time(tmp_path, names, places):
    folder = greys(tmp_path, [*names.split(), "flow_x_1.png", "cover.png", "._1.png"])
    assert levels(read_video(folder)) == list(range(0, 10 * len(places), 10))
    assert timeline(folder, 10).times == pytest.approx(np.array([*places, places[-1] + 1]) / 10)


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ("a_1.png a_2.png b_1.png b_2.png", "a_2.png and b_2.png are not frames of one series"),
        ("a1_1.png a1_2.png a2_1.png a2_2.png", "a1_1.png and a2_1.png are not frames of one series"),
        ("1.png 1.jpg 2.png", "1.jpg and 1.png are not frames of one series"),
        ("1.png 2.png 3.png 900.png", "missing, as between 3.png and 900.png"),
        ("cover.png", "no numbered frames"),
    ],
)
def test_pictures_that_are_not_one_clip_are_refused(tmp_path, names, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        read_video(greys(tmp_path, names.split()))


def test_frames_are_upright_in_colour_and_of_the_first_ones_size(tmp_path):
    upright = np.random.default_rng(0).integers(0, 256, (24, 32, 3), np.uint8)
    exif = Image.Exif()
    exif[0x0112] = 6  # to be turned clockwise
    Image.fromarray(np.rot90(upright)).save(tmp_path / "1.png", exif=exif)
    Image.new("RGBA", (64, 48), (9, 99, 199, 255)).save(tmp_path / "2.png")
    Image.new("L", (12, 12), 200).save(tmp_path / "3.png")
    Image.fromarray(np.full((24, 32), 100 * 257, np.uint16)).save(tmp_path / "4.png")
    turned, large, square, deep = read_video(tmp_path)
    assert np.array_equal(turned, upright)
    assert (large == (9, 99, 199)).all()
    assert square[12, :, 0].tolist() == [0] * 4 + [200] * 24 + [0] * 4
    assert (deep == 100).all()


def test_a_bad_frame_is_named(tmp_path):
    greys(tmp_path, ["1.png", "2.jpg"])
    whole = (tmp_path / "2.jpg").read_bytes()
    for data, cause in (whole[:-8], "truncated"), (b"%!PS-Adobe-3.0 EPSF-3.0", "no picture"):
        (tmp_path / "2.jpg").write_bytes(data)
        with pytest.raises(InputError, match=f"its frame 2.jpg cannot be read .*{cause}"):
            read_video(tmp_path)
    Image.new("L", (9000, 1)).save(tmp_path / "2.jpg")
    with pytest.raises(InputError, match="limit of 8192"):
        read_video(tmp_path)


def test_a_span_of_frames_needs_their_rate_which_names_the_data_and_the_cache(tmp_path):
    greys(tmp_path / "talk.v1", [f"{n}.png" for n in range(20)])
    table = tmp_path / "clips.csv"
    table.write_text("path,label,start,end,split\ntalk.v1,a,0.2,0.4,train\ntalk.v1,b,0.6,0.8,test\n")
    with pytest.raises(InputError, match=r"talk.v1 states no frame rate.*Set dataset.fps"):
        load_manifest("csv", table)
    store, names = FrameStore(Framing(16, "pad"), "pyav", 93, tmp_path / "cache"), set()
    for fps, wanted in (10, [20, 30]), (25, [50, 60, 70, 80, 90]):
        manifest = load_manifest("csv", table, fps=fps)
        frames = store.open(manifest.samples[0])
        assert levels(map(frames.read, range(len(frames.times) - 1))) == wanted
        assert levels(read_video(tmp_path / "talk.v1", start_seconds=0.2, end_seconds=0.4, fps=fps)) == wanted
        names.add(manifest.fingerprint)
    assert len(names) == 2


def test_a_renamed_copy_is_a_twin_and_a_changed_frame_is_never_served_stale(tmp_path):
    greys(tmp_path / "a", ["1.png", "2.png"])
    greys(tmp_path / "copy", ["img_00000.png", "img_00001.png"])
    greys(tmp_path / "b", ["1.png", "2.png"], first=100)
    (tmp_path / "clips.csv").write_text("path,label,split\na,a,train\ncopy,a,test\nb,b,test\n")
    before = load_manifest("csv", tmp_path / "clips.csv")
    assert history_of(before.samples).repeats == {"copy"}
    store = FrameStore(Framing(16, "pad"), "pyav", 93, tmp_path / "cache")
    store.open(before.samples[0])
    for name in "a", "b":
        greys(tmp_path / name, ["2.png"], first=200)
    with pytest.raises(InputError, match="has changed since"):
        store.open(before.samples[2])
    after = load_manifest("csv", tmp_path / "clips.csv")
    assert levels([store.open(after.samples[0]).read(1)]) == [200]


def test_predict_takes_frames_and_gifs_as_it_takes_videos(tiny_run, small_table, tmp_path, capsys):
    video = Path(shutil.copy(small_table.parent / "red0.mp4", tmp_path))
    frames = unpacked(video, tmp_path / "more" / "red.0")
    shutil.copy(INPUTS / "folder_of_gifs/signs/hola/0.gif", tmp_path)
    assert run(["predict", str(tiny_run), str(tmp_path), "--json"]) == 0
    lines = map(json.loads, capsys.readouterr().out.splitlines())
    scores = {
        Path(line["video"]).name: {p["label"]: p["score"] for p in line["predictions"]} for line in lines
    }
    assert set(scores) == {"0.gif", "red.0", "red0.mp4"}
    assert scores["red.0"] == pytest.approx(scores["red0.mp4"], abs=0.02)

    options = f"--stream --json --motion 0 --threshold 0.01 --captioned {tmp_path / 'out'}".split()
    assert run(["predict", str(tiny_run), str(frames), *options]) == 0
    streamed = json.loads(capsys.readouterr().out)["predictions"]
    wanted = list(Recognizer.load(tiny_run).stream(video, motion=0, threshold=0.01))
    assert (
        [(g["start"], g["end"]) for g in streamed] == [pytest.approx((g.start, g.end)) for g in wanted] != []
    )
    assert len(read_video(tmp_path / "out" / "red.0.signs.mp4")) == 12


def test_inspect_and_the_glove_tracker_see_frames_at_the_datasets_rate(tmp_path):
    for n, name in enumerate("ab"):
        greys(tmp_path / name, [f"{n}.png" for n in range(5)], first=100 * n)
    (tmp_path / "clips.csv").write_text("path,label,split\na,a,train\nb,b,test\n")
    sample = load_manifest("csv", tmp_path / "clips.csv", fps=10).samples[0]
    assert [picture.end for picture in pictures_of(sample)] == [0.1, 0.2, 0.3, 0.4, 0.5]
    (clip,) = measure_clips([sample], None)
    assert (clip.size, clip.info.frames, clip.info.fps, clip.info.seconds) == ("32x24", 5, 10, 0.5)


def test_the_page_takes_a_gif(tiny_run):
    pytest.importorskip("flask")
    from slr_bench.serving.app import create_app

    recognizer, gif = Recognizer.load(tiny_run), INPUTS / "folder_of_gifs/signs/hola/0.gif"
    reply = (
        create_app(recognizer, name="run", max_upload_mb=1)
        .test_client()
        .post("/predict", data=gif.read_bytes())
    )
    assert reply.json["predictions"] == [guess._asdict() for guess in recognizer.predict(gif)]


def test_real_autsl_and_phoenix_clips_go_through_a_model(tiny_run, real_data):
    recognizer = Recognizer.load(tiny_run)
    clips = {
        "autsl/clips/signer0_sample1000_color.mp4": (43, 512, 512, 3),
        "phoenix/sample": (2, 260, 210, 3),
    }
    scores = []
    for name, shape in clips.items():
        assert read_video(real_data / "annotations" / name).shape == shape
        scores.append([guess.score for guess in recognizer.predict(real_data / "annotations" / name)])
        assert sum(scores[-1]) == pytest.approx(1)
    assert scores[0] != scores[1]
