import json
import runpy
import signal
import threading
import time
import tracemalloc
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slr_bench import InputError, Recognizer, load_manifest
from slr_bench.card import ModelCard
from slr_bench.cli import run
from slr_bench.data.restoring import preprocessing_of
from slr_bench.inference.classifiers import Loaded
from slr_bench.streaming.camera import watch
from slr_bench.streaming.spotting import Scored, Spotter
from slr_bench.streaming.stream import LiveFrame, Stream, StreamSettings
from slr_bench.video.writing import write_video

BENCHMARK = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "streaming.py"))
CLASSES = ["red", "green", "no_event"]


def by_colour(*, framing="pad", delay=0.0):
    """A model of one-second clips that names the brightest channel, and the inputs that it was given."""
    calls = []

    def network(inputs):
        calls.append(inputs.shape)
        time.sleep(delay)
        return inputs.mean((2, 3, 4), dtype=np.float32)

    fields = {
        "sampler": {"name": "strided", "frames": 5, "interval": 5, "views": 3},
        "transform": {"size": 32, "framing": framing, "margin": 1},
        "cache": {"enabled": True, "quality": 93},
        "reader": "pyav",
        "fps": 25,
    }
    card = ModelCard("colours", 5, 32, CLASSES, (0, 0, 0), (1, 1, 1), fields, temperature=1.0)
    return Loaded(network, card, preprocessing_of(card)), calls


def film(script, fps=25):
    """For each (channel, seconds), a bar of that colour that moves; for None, a noisy empty picture."""
    rng = np.random.default_rng(0)
    for channel, seconds in script:
        for index in range(round(seconds * fps)):
            pixels = rng.integers(40, 46, (32, 32, 3), np.uint8)
            if channel is not None:
                left = round(index / fps * 40) % 24
                pixels[:, left : left + 8, channel] = 255
            yield pixels


def found(script, tmp_path, fps=25, **options):
    write_video(tmp_path / "film.mp4", film(script, fps), fps=fps)
    loaded, calls = by_colour()
    return list(Recognizer(loaded).stream(tmp_path / "film.mp4", **options)), calls


@pytest.mark.parametrize("fps", [25, 30, 60])
def test_a_trained_model_finds_spliced_test_signs(trained_run, tmp_path, fps, capsys):
    placed = BENCHMARK["arrange"](load_manifest("synthetic"), "test", 0)
    write_video(tmp_path / "long.mp4", BENCHMARK["spliced"](placed, fps=fps, size=(128, 128)), fps=fps)
    signs, insertions = BENCHMARK["count"](
        placed, list(Recognizer.load(trained_run).stream(tmp_path / "long.mp4"))
    )
    assert signs >= 18
    assert insertions <= 2


@pytest.mark.parametrize("fps", [10, 25, 60])
def test_times_do_not_depend_on_the_frame_rate(tmp_path, fps):
    glosses, calls = found([(None, 1), (0, 0.6), (None, 1), (0, 1), (None, 0.5), (1, 1)], tmp_path, fps)
    assert [gloss.label for gloss in glosses] == ["red", "red", "green"]
    assert np.array([gloss[2:] for gloss in glosses]) == pytest.approx(
        np.array([(1, 1.6), (2.6, 3.6), (4.1, 5.1)]), abs=0.05
    )
    assert set(calls) == {(1, 3, 5, 32, 32)}


def test_without_pauses_repeats_merge_and_no_event_separates(tmp_path):
    glosses, _ = found([(0, 4), (1, 2), (2, 2), (1, 2)], tmp_path)
    assert [gloss.label for gloss in glosses] == ["red", "green", "green"]
    assert np.array([gloss[2:] for gloss in glosses]) == pytest.approx(
        np.array([(0, 4), (4, 6), (8, 10)]), abs=0.5
    )


def test_rest_and_a_twitch_are_not_scored_unless_asked(tmp_path):
    script = [(None, 1), (0, 0.12), (None, 1)]
    assert found(script, tmp_path) == ([], [])
    assert len(found(script, tmp_path, motion=0, hop=0.5)[1]) == 4


def test_a_cut_or_a_stalled_camera_is_no_movement():
    loaded, calls = by_colour()
    pictures = [np.full((32, 32, 3), level, np.uint8) for level in (0, 100, 200, 0)]
    with Stream(loaded, StreamSettings()) as stream:
        stream.catch_up([LiveFrame(pictures[i // 5 % 4], (i + 1) / 25) for i in range(80)])
        stream.catch_up([LiveFrame(pixels, 60.0 * (i + 1)) for i, pixels in enumerate(pictures)], last=True)
    assert calls == []


def spotted(rows, **options):
    spotter = Spotter(CLASSES, length=1, **{"smoothing": 0.5, "threshold": 0.5} | options)
    windows = (Scored(i / 5, i / 5 + 1, np.array(row)) for i, row in enumerate(rows))
    return [gloss for window in windows for gloss in spotter.add(window)] + spotter.pause()


def test_smoothing_and_the_threshold():
    rows = [(0.1, 0.1, 0.8)] * 4 + [(0.9, 0.1, 0)] + [(0.1, 0.1, 0.8)] * 4
    assert spotted(rows) == []
    assert spotted(rows, smoothing=0) == [("red", 0.9, 0.8, 1.8)]
    assert spotted(rows, smoothing=0, threshold=0.95) == []
    assert spotted([(0.9, 0.1, 0), (0.6, 0.4, 0)])[0].score == pytest.approx(0.75)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.tuples(*[st.floats(0.01, 1)] * 3), max_size=40), st.sampled_from([0, 0.5, 2]))
def test_glosses_are_ordered_and_never_overlap(rows, smoothing):
    glosses = spotted([np.power(row, 4) / np.power(row, 4).sum() for row in rows], smoothing=smoothing)
    assert all(g.start < g.end and g.score >= 0.5 and g.label != "no_event" for g in glosses)
    assert all(one.end <= other.start for one, other in pairwise(glosses))


def test_memory_is_flat_in_the_videos_length(tmp_path):
    loaded = by_colour()[0]._replace(network=lambda inputs: inputs.mean((2, 3, 4)))
    peaks = []
    for seconds in (4, 4, 40):  # the first warms up
        write_video(tmp_path / "film.mp4", film([(0, seconds)]), fps=25)
        tracemalloc.start()
        assert len(list(Recognizer(loaded).stream(tmp_path / "film.mp4"))) == 1
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]


def test_a_late_call_scores_only_its_newest_window():
    loaded, calls = by_colour()
    frames = [LiveFrame(pixels, (i + 1) / 25) for i, pixels in enumerate(film([(0, 2), (None, 1), (1, 3)]))]
    with Stream(loaded, StreamSettings()) as stream:
        first, second = stream.catch_up(frames[:45]), stream.catch_up(frames[45:], last=True)
    assert len(calls) == 2 < stream.dropped
    assert second.window.times[-1] == pytest.approx(6)
    assert [gloss.label for gloss in first.glosses + second.glosses] == ["red", "green"]


@pytest.fixture
def camera(monkeypatch):
    """OpenCV's camera 0, which shows `frames` in real time, calls `then`, and gives no more."""

    class Camera:
        frames, then, released = iter(()), None, False

        def __init__(self, number):
            self.isOpened = lambda: number == 0

        def read(self):
            time.sleep(1 / 25)
            if (pixels := next(Camera.frames, None)) is None:
                Camera.then()
                return False, None
            return True, pixels[..., ::-1]

        def release(self):
            Camera.released = True

    monkeypatch.setattr(cv2, "VideoCapture", Camera)
    return Camera


def test_a_slow_model_drops_windows_and_still_names_the_sign(camera):
    (loaded, _), stop = by_colour(delay=0.7), threading.Event()
    camera.frames, camera.then = film([(0, 3)]), stop.set
    with Stream(loaded, StreamSettings()) as stream:
        assert {gloss.label for gloss in watch(stream, 0, stop)} == {"red"}
    assert stream.dropped > 0
    assert camera.released


@pytest.mark.parametrize("interrupted", [signal.SIGINT, signal.SIGTERM, None])
def test_a_cameras_signs_are_saved_however_it_ends(camera, monkeypatch, tmp_path, capsys, interrupted):
    def ctrl_c():
        signal.getsignal(interrupted)(interrupted, None)

    monkeypatch.setattr("slr_bench.recognizer.load_network", lambda *_, **__: by_colour()[0])
    camera.frames, camera.then = film([(0, 0.8)]), ctrl_c if interrupted else lambda: None
    assert run(["predict", "model", "--camera", "0", "--json", "--srt", str(tmp_path)]) == (
        0 if interrupted else 2
    )
    printed = capsys.readouterr()
    assert json.loads(printed.out.splitlines()[0])["predictions"][0]["label"] == "red"
    assert "\nred\n" in (tmp_path / "camera0.signs.srt").read_text()
    assert ("stopped giving pictures" in printed.err) != bool(interrupted)
    assert run(["predict", "model", "--camera", "1"]) == 2
    assert "Camera 1 cannot be opened" in capsys.readouterr().err


def test_refusals(tmp_path):
    with pytest.raises(InputError, match="framing=signer"):
        next(Recognizer(by_colour(framing="signer")[0]).stream(tmp_path))
    with pytest.raises(InputError, match="threshold cannot be 50"):
        next(Recognizer(by_colour()[0]).stream(tmp_path, threshold=50))
