"""A pose model in `predict`, a stream and the demo. MediaPipe is replaced by a finder of one bright spot."""

import base64
import json
from collections import defaultdict

import numpy as np
import pytest
import simplejpeg

from slr_bench import InputError, Recognizer
from slr_bench.card import ModelCard
from slr_bench.cli import run
from slr_bench.data.restoring import preprocessing_of
from slr_bench.inference.classifiers import Loaded
from slr_bench.pose import extraction
from slr_bench.pose.keypoints import RIGHT_HAND, SHOULDERS
from slr_bench.pose.readers import write_npz
from slr_bench.serving.app import create_app
from slr_bench.video.writing import write_video


class SpotFinder:
    def __call__(self, pixels):
        points = np.full((75, 3), np.nan, np.float32)
        if len(spot := np.argwhere(pixels[..., 0] > 200)):
            points[SHOULDERS] = [(0.7, 0.5, 0), (0.3, 0.5, 0)]
            points[RIGHT_HAND] = (*spot.mean(0)[::-1] / 64, 0)
        return points

    def reset(self):
        pass

    close = reset


@pytest.fixture
def recognizer(monkeypatch):
    """It names the way in which a hand travels."""

    def network(inputs):
        travel = np.nansum(inputs[:, -1, 8:, 0] - inputs[:, 0, 8:, 0], axis=1)
        return np.stack([-travel, travel], axis=1)

    fields = {"sampler": {"name": "uniform", "frames": 8}, "pose": {}, "fps": 25}
    card = ModelCard(
        "travel", 8, 0, ["left", "right"], (0, 0, 0), (1, 1, 1), fields, temperature=1.0, inputs="keypoints"
    )
    loaded = Loaded(network, card, preprocessing_of(card))
    monkeypatch.setattr(extraction, "Extractor", SpotFinder)
    monkeypatch.setattr(extraction, "_idle", defaultdict(list))
    monkeypatch.setattr("slr_bench.streaming.feeds.Extractor", SpotFinder)
    monkeypatch.setattr("slr_bench.recognizer.load_network", lambda *_, **__: loaded)
    return Recognizer(loaded)


def rightward(level=255):
    frames = np.zeros((48, 64, 64, 3), np.uint8)
    for left, frame in enumerate(frames):
        frame[20:32, left : left + 12] = level
    return frames


@pytest.fixture
def videos(tmp_path):
    rest = np.zeros((40, 64, 64, 3), np.uint8)
    films = {
        "one": rightward(),
        "nobody": rightward(100),
        "long": np.concatenate([rightward(), rest, rightward(100), rest, rightward()[::-1]]),
    }
    for name, frames in films.items():
        write_video(tmp_path / f"{name}.mp4", frames, fps=60)
    return {name: tmp_path / f"{name}.mp4" for name in films}


def test_a_video_its_mirror_image_and_its_keypoint_file(recognizer, videos, tmp_path, capsys):
    assert recognizer.predict(videos["one"])[0].label == "right"
    assert recognizer.predict(videos["one"], mirror=True)[0].label == "left"
    with pytest.raises(InputError, match=r"No person was found in .*nobody\.mp4"):
        recognizer.predict(videos["nobody"])
    (tmp_path / "points").mkdir()
    write_npz(tmp_path / "points" / "one.npz", recognizer.open(videos["one"]))
    assert run(["predict", "model", str(tmp_path / "points"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["predictions"][0]["label"] == "right"
    assert run(["predict", "model", str(videos["one"]), "--explain", str(tmp_path)]) == 2


def test_a_stream_passes_over_movement_without_a_person(recognizer, videos):
    assert [gloss.label for gloss in recognizer.stream(videos["long"])] == ["right", "left"]


def test_the_demo_draws_skeletons(recognizer, videos):
    client = create_app(recognizer, name="run", max_upload_mb=1).test_client()
    assert (
        "No person was found in this video"
        in client.post("/predict", data=videos["nobody"].read_bytes()).text
    )
    uploaded = client.post("/predict?pictures=true", data=videos["one"].read_bytes()).json
    session = client.post("/live").json["session"]
    files = [base64.b64encode(simplejpeg.encode_jpeg(pixels)).decode() for pixels in rightward()[::6]]
    frames = [{"seconds": (i + 1) / 10, "jpeg": file} for i, file in enumerate(files)]
    live = client.post(f"/live/{session}?pictures=true&last=true", json={"frames": frames}).json
    for reply in (uploaded, live):
        assert reply["predictions"][0]["label"] == "right"
        picture = simplejpeg.decode_jpeg(base64.b64decode(reply["pictures"][0].partition(",")[2]))
        assert picture[195:205, 200].max() > 150  # the line between the shoulders
