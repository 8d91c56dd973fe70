"""A fusion as a model of its own. MediaPipe is replaced by the keypoint files that its parts learnt from."""

import hashlib
import json
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from huggingface_hub import HfApi
from safetensors.numpy import load_file, save

import slr_bench
from slr_bench import InputError, Recognizer
from slr_bench.card import read_card, write_card
from slr_bench.cli import run
from slr_bench.cli.composing import compose
from slr_bench.cli.overrides import shareable_command
from slr_bench.config.settings import Settings
from slr_bench.config.validation import validated
from slr_bench.export.conversion import write_onnx
from slr_bench.hub import _fetched
from slr_bench.pose import extraction
from slr_bench.pose.keypoints import at_rate
from slr_bench.pose.readers import write_npz
from slr_bench.pose.store import KeypointStore
from slr_bench.results.predictions import read_predictions
from slr_bench.results.record import read_record, write_record
from slr_bench.results.scores import read_scores, write_scored
from slr_bench.runs.fusing import fuse_runs
from slr_bench.runs.leakage import read_seen
from slr_bench.runs.method import Once
from slr_bench.runs.planning import method_for
from slr_bench.serving.app import create_app

NETS = """
from torch import nn

class Colour(nn.Linear):
    def __init__(self):
        super().__init__(3, 5)

    def forward(self, clips):
        return super().forward(clips.mean((2, 3, 4)))

class Hand(Colour):
    def forward(self, points):
        return nn.Linear.forward(self, points[:, :, -1].nan_to_num().mean(1))
"""


def reverse_classes(folder):
    """As if the run's data had listed them the other way round."""
    card, record, rows = read_card(folder), read_record(folder), read_predictions(folder)
    scores, weights = read_scores(folder), load_file(folder / "model.safetensors")
    content = save({key: w[::-1].copy() if key.startswith("head") else w for key, w in weights.items()})
    (folder / "model.safetensors").write_bytes(content)
    write_card(folder, replace(card, classes=card.classes[::-1], sha256=hashlib.sha256(content).hexdigest()))
    write_scored(folder, rows, np.stack([scores[row.id][::-1] for row in rows]))
    record.data.classes.reverse()
    write_record(folder, record)


@pytest.fixture(scope="module")
def made(private_cache, small_table, tmp_path_factory):
    """(keypoints + pixels) + the keypoint model evaluated with two views, all from a user's own nets."""
    top, rng = tmp_path_factory.mktemp("fused"), np.random.default_rng(0)
    (top / "fused_nets.py").write_text(NETS)
    (top / "points").mkdir()
    for video in sorted(small_table.parent.glob("*.mp4")):
        points = rng.uniform(0.4, 0.6, (12 + int(video.stem[-1]), 75, 3)).astype(np.float32)
        points[:, 11:13, 0] = 0.7, 0.3
        points[:, 54:, "rgb".index(video.name[0])] += 0.3
        write_npz(top / "points" / f"{video.stem}.npz", at_rate(points, 25, 4 / 3))
    data, points = (
        [f"dataset.root={small_table}", f"output={top / 'runs'}"],
        f"dataset.keypoints={top}/points",
    )
    own = "dataset=csv model=custom sampler.frames=4 trainer.epochs=2 recipe.lr=0.1".split()
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(top)
        patch.setattr(sys, "path", [*sys.path, str(top)])
        (rgb,) = slr_bench.train(*data, *own, "model.net._target_=fused_nets.Colour", "transform.size=32")
        (pose,) = slr_bench.train(
            *data, *own, points, "model.net._target_=fused_nets.Hand", "model.inputs=keypoints"
        )
        (views,) = slr_bench.evaluate(pose.folder, *data, points, "sampler.views=2")
        reverse_classes(rgb.folder)
        (inner,) = fuse_runs([pose.folder, rgb.folder], name="inner")
        (outer,) = fuse_runs([inner.folder, views.folder], output=top / "alone")
        runs = (top / "runs").rename(top / "elsewhere")
        yield SimpleNamespace(
            fusion=outer.folder,
            pose=runs / pose.folder.name,
            rgb=runs / rgb.folder.name,
            views=runs / views.folder.name,
            points=top / "points",
            video=small_table.with_name("red7.mp4"),
        )
    sys.modules.pop("fused_nets", None)


@pytest.fixture
def extractions(made, monkeypatch):
    calls = []

    def extract(path, *_):
        calls.append(path)
        return KeypointStore(None).open_once(made.points / f"{path.stem.replace('upload', 'red7')}.npz")

    monkeypatch.setattr(extraction, "extract", extract)
    return calls


@pytest.fixture(scope="module")
def exported(made):
    out, written = made.points.with_name("export"), {}

    def once_for_each_net(model, example, path):
        """Conversion takes a second, and two parts have the same weights."""
        if (first := written.setdefault(model.origin.sha256, path)) == path:
            return write_onnx(model, example, path)
        return shutil.copy(first, path)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("slr_bench.export.exporting.write_onnx", once_for_each_net)
        assert run(["export", str(made.fusion), "--out", str(out), "--weights"]) == 0
    return out


def test_a_fusion_and_its_export_repeat_its_predictions_and_extract_once(made, exported, extractions):
    assert '"columns": [' in "".join(path.read_text() for path in made.fusion.rglob("fusion.json"))
    rows, scores = read_predictions(made.fusion), read_scores(made.fusion)
    assert len({row.score for row in rows}) > len(rows) / 2
    for recognizer in map(Recognizer.load, (made.fusion, exported)):
        for row in rows:
            guesses = recognizer.predict(made.video.with_name(row.id))
            assert (guesses[0].label, guesses[0].score) == (row.predicted, pytest.approx(row.score, abs=1e-5))
            by_class = [dict(guesses)[label] for label in recognizer.classes]
            assert np.log(by_class) == pytest.approx(scores[row.id], abs=1e-3)
    assert len(extractions) == 2 * len(rows)


def test_a_fusions_export_needs_neither_torch_nor_the_users_code(made, exported, tmp_path):
    code = (
        "import sys; from slr_bench.cli import run; from slr_bench.pose import extraction, store\n"
        "extraction.extract = lambda *_: store.KeypointStore(None).open_once(sys.argv[1])\n"
        "sys.exit(run(sys.argv[2:]) or 'torch' in sys.modules)"
    )
    moved = shutil.copytree(exported, tmp_path / "moved")
    command = [sys.executable, "-c", code, made.points / "red7.npz", "predict", moved, made.video, "--json"]
    printed = subprocess.run(command, check=True, capture_output=True, cwd=tmp_path).stdout
    (row,) = (row for row in read_predictions(made.fusion) if row.id == made.video.name)
    assert json.loads(printed)["predictions"][0]["score"] == pytest.approx(row.score, abs=1e-5)
    assert all(
        part.name in (moved / "README.md").read_text().replace("\\", "")
        for part in read_record(made.fusion).parts
    )


def test_another_export_leaves_nothing_of_a_fusions(made, exported, extractions, tmp_path, monkeypatch):
    out = shutil.copytree(exported, tmp_path / "out")
    (onnx,) = out.glob("parts/?/model.onnx")  # the evaluated part's, which has the pose run's weights
    monkeypatch.setattr("slr_bench.export.exporting.write_onnx", lambda _, __, path: shutil.copy(onnx, path))
    assert run(["export", str(made.pose), "--out", str(out), "--trust-code"]) == 0
    assert {path.parent for path in out.rglob("*.*")} == {out}
    assert len(Recognizer.load(out).loaded.members) == 1


def test_trust_is_carried_from_the_parts_and_not_gained(made, extractions, tmp_path, capsys):
    moved = shutil.copytree(made.fusion, tmp_path / "moved")
    (of_strangers,) = fuse_runs([made.pose, made.rgb], output=tmp_path)
    for folder in moved, of_strangers.folder:
        for command in ["predict", str(folder), str(made.video)], ["export", str(folder), "--out", "none"]:
            assert run(command) == 2
            assert "--trust-code" in capsys.readouterr().err
    expected = Recognizer.load(made.fusion).predict(made.video)
    assert Recognizer.load(moved, trust_code=True).predict(made.video) == expected


def test_it_is_served_and_streamed_with_one_extractor(made, extractions, monkeypatch):
    recognizer, seen = Recognizer.load(made.fusion), []
    client = create_app(recognizer, name="both", max_upload_mb=1).test_client()
    assert "a fusion of 3 models" in client.get("/").text
    reply = client.post("/predict?pictures=true", data=made.video.read_bytes()).json
    best = recognizer.predict(made.video)[0]
    assert (reply["predictions"][0], bool(reply["pictures"])) == (best._asdict(), True)
    points = KeypointStore(None).open_once(made.points / "red7.npz").points

    class Replay:
        def __call__(self, pixels):
            seen.append(pixels)
            return points[len(seen) - 1]

        def close(self):
            pass

    monkeypatch.setattr("slr_bench.streaming.feeds.Extractor", Replay)
    (gloss,) = recognizer.stream(made.video, motion=0, threshold=0)
    assert (gloss.label, gloss.score, len(seen)) == (
        best.label,
        pytest.approx(best.score, abs=0.1),
        len(points),
    )


def test_what_a_fusion_cannot_do_is_refused(made, tiny, extractions, tmp_path, capsys):
    fusion, video = str(made.fusion), str(made.video)
    refused = {
        "no single input to draw on": ["predict", fusion, video, "--explain", str(tmp_path)],
        "without --int8": ["export", fusion, "--out", str(tmp_path), "--int8"],
        "evaluate scores one network": ["evaluate", f"run={fusion}"],
        "as fine-tuning does": ["train", *tiny, f"model.weights={fusion}"],
        "only keypoints, and this needs pictures": ["predict", fusion, str(made.points)],
    }
    for cause, command in refused.items():
        assert run(command) == 2
        assert cause in " ".join(capsys.readouterr().err.split())


def test_parts_that_changed_places_are_refused(made, tmp_path):
    (fusion,) = fuse_runs([made.pose, made.rgb], output=tmp_path)
    for old, new in "13", "21", "32":
        (fusion.folder / "parts" / old).rename(fusion.folder / "parts" / new)
    with pytest.raises(InputError, match=r"is not the model .* that was fused"):
        Recognizer.load(fusion.folder, trust_code=True)


def test_a_part_without_weights_gives_no_model_and_costs_no_earlier_one(made, tmp_path, capsys):
    rgb, views = (shutil.copytree(folder, tmp_path / folder.name) for folder in (made.rgb, made.views))
    (kept,) = fuse_runs([rgb, made.pose], output=tmp_path / "kept")
    (rgb / "model.safetensors").unlink()
    assert not fuse_runs([rgb, made.pose], output=tmp_path / "kept")[0].why_no_model
    assert len(Recognizer.load(kept.folder, trust_code=True).loaded.members) == 2
    assert run(["fuse", str(rgb), str(views), "--out", str(tmp_path / "bare")]) == 0
    said = capsys.readouterr().out
    assert f"{rgb.name} has lost its model.safetensors" in said
    assert f"weights of {made.pose.name} that do not lie beside it" in said
    with pytest.raises(InputError, match="Repeat its slr-bench fuse command"):
        Recognizer.load(next(Path(tmp_path / "bare").iterdir()))


def upload(hub, folder):
    """What `hf upload` calls."""
    return HfApi(hub.url, token="made-up").upload_folder(repo_id="lab/signs", folder_path=folder).oid


def test_an_export_goes_to_the_hub_as_it_is_and_predicts_from_there(
    made, exported, extractions, hub, monkeypatch, capsys
):
    commit = upload(hub, exported)
    assert set(hub.commits[commit]) == {p.relative_to(exported).as_posix() for p in exported.rglob("*.*")}
    hub.commits[commit] |= {"fused_nets.py": b"1 / 0", "parts/1/model.pkl": b"."}
    expected = Recognizer.load(exported).predict(made.video)
    assert run(["predict", "hf://lab/signs", str(made.video), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["predictions"] == [guess._asdict() for guess in expected]
    assert {name.rpartition(".")[2] for name in hub.fetched} == {"json", "onnx", "safetensors"}
    hub.commit({"README.md": b"withdrawn"})
    assert Recognizer.load(Path(f"hf://lab/signs@{commit}")).predict(made.video) == expected
    _fetched.cache_clear()
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert Recognizer.load("hf://lab/signs").predict(made.video) == expected


def test_a_run_on_the_hub_needs_consent_and_is_fetched_before_training(made, tiny, hub):
    upload(hub, made.rgb)
    with pytest.raises(InputError, match="--trust-code"):
        Recognizer.load("hf://lab/signs")
    (job,) = compose(
        [*tiny, "model=custom", "model.net._target_=fused_nets.Colour", "model.weights=hf://lab/signs"]
    )
    method = method_for(validated(Settings, job.config), Once())
    assert (method.source.name, method.source.sha256) == (made.rgb.name, read_card(made.rgb).sha256)
    assert read_card(method.settings.model.weights) == read_card(made.rgb)
    assert "model.weights=hf://lab/signs" in shareable_command("train", job.overrides)


def test_the_cards_command_begins_from_an_exported_part(made, exported, tiny):
    lines = (exported / "README.md").read_text().splitlines()
    (command,) = (line for line in lines if "slr-bench train" in line and "Colour" in line)
    words = shlex.split(command.replace("THIS_FOLDER", str(exported)))[2:]
    (job,) = compose([*tiny, *words])
    method = method_for(validated(Settings, job.config), Once())
    assert method.source.sha256 == read_card(made.rgb).sha256
    assert read_seen(method.source_folder).clips["train"].all == read_seen(made.rgb).clips["train"].all != []


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("hf://lab", "Write hf://OWNER/NAME"),
        ("hf://lab/signs@v/../../x", "Write hf://OWNER/NAME"),
        ("hf://lab/none", "RepositoryNotFound.*hf auth login"),
        ("hf://lab/signs@v9", "RevisionNotFound"),
        ("hf://lab/signs", "no export or run of slr-bench"),
    ],
)
def test_an_address_without_a_model_is_refused_and_no_weights_are_fetched(hub, address, cause):
    hub.commit({"config.json": b"{}", "model.safetensors": b"another library's"})
    with pytest.raises(InputError, match=cause):
        Recognizer.load(address)
    assert not hub.fetched
