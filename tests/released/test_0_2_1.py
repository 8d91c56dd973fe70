"""What version 0.2.1 wrote still does all that it did then. `write_0_2_1.py` says what the archive holds."""

import csv
import json
import tarfile
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

from slr_bench.cli import run
from slr_bench.results.record import read_record
from slr_bench.results.scores import read_scores

DATA = {"rgb": "videos", "pose": "signs", "ctc": "sentences"}
MODELS = [("rgb", False), ("pose", False), ("ctc", False), ("rgb", True), ("pose", True)]  # kind, exported


@pytest.fixture
def old(tmp_path, monkeypatch):
    """`expected.json`, in a working folder that holds the rest of the archive."""
    with tarfile.open(Path(__file__).with_name("0.2.1.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    return json.loads(Path("expected.json").read_bytes())


def slr_bench(words):
    assert run(words.split()) == 0


def made(words):
    slr_bench(words)
    (record,) = Path("new").glob("*/result.json")
    return record.parent


def stored(folder):
    return json.loads(Path(folder, "result.json").read_bytes())


def answers(folder):
    with Path(folder, "predictions.csv").open(encoding="utf-8", newline="") as file:
        return {row["id"]: (row["split"], row["label"], row["predicted"]) for row in csv.DictReader(file)}


def assert_same_scores(new, old):
    assert answers(new) == answers(old)
    if Path(old, "scores.npz").exists():
        ours, theirs = read_scores(Path(new)), read_scores(Path(old))
        for clip, scores in theirs.items():
            assert np.exp(ours[clip]) == pytest.approx(np.exp(scores), abs=0.005)


def assert_predicts(model, expected, capsys):
    capsys.readouterr()
    slr_bench(f"predict {model} --json " + " ".join(line["video"] for line in expected))
    said = list(map(json.loads, capsys.readouterr().out.splitlines()))
    best = [line.get("text") or line["predictions"][0]["label"] for line in expected]
    assert len(set(best)) > 2
    assert [line.get("text") or line["predictions"][0]["label"] for line in said] == best
    for ours, theirs in zip(said, expected, strict=True):
        ours, theirs = (
            {p["label"]: p["score"] for p in line.get("predictions", [])} for line in (ours, theirs)
        )
        assert ours == pytest.approx(theirs, abs=0.005)


def test_the_runs_are_reported_with_the_scores_that_they_had(old):
    slr_bench("report runs --out report")
    board = json.loads(Path("report/leaderboard.json").read_bytes())
    reported = {
        row["runs"][0]["name"]: row["scores"][table["metric"]]["value"]
        for table in board["tables"]
        for row in table["rows"]
    }
    killed = Path(old["runs"].pop("killed")).name
    assert [(entry["name"], entry["status"]) for entry in board["unranked"]] == [(killed, "running")]
    recorded = {Path(folder).name: stored(folder)["metrics"]["test"] for folder in old["runs"].values()}
    assert reported == pytest.approx(
        {name: test.get("top1", test.get("wer")) for name, test in recorded.items()}
    )


@pytest.mark.parametrize(("kind", "exported"), MODELS)
def test_a_model_predicts_and_evaluates_the_same(old, kind, exported, capsys):
    model = f"exports/{kind}" if exported else old["runs"][kind]
    assert_predicts(model, old["predicted"][model], capsys)
    evaluation = made(f"evaluate run={model} dataset.root={DATA[kind]}/clips.csv output=new")
    assert_same_scores(evaluation, old["runs"][kind])


@pytest.mark.parametrize("kind", ["rgb", "pose"])
def test_a_run_is_exported_over_its_old_export(old, kind, capsys):
    slr_bench(f"export {old['runs'][kind]} --out exports/{kind}")
    assert_predicts(f"exports/{kind}", old["predicted"][f"exports/{kind}"], capsys)


@pytest.mark.parametrize("kind", DATA)
def test_fine_tuning_begins_from_every_stored_weight(old, kind):
    source = Path(old["runs"][kind])
    changed = "model.weights=", "trainer.epochs=", "recipe.lr="
    kept = " ".join(word for word in old["overrides"][kind].split() if not word.startswith(changed))
    tuned = made(f"train {kept} model.weights={source} trainer.epochs=1 recipe.lr=1e-9 output=new")
    assert read_record(tuned).weights.name == source.name
    before, after = (load_file(folder / "model.safetensors") for folder in (source, tuned))
    assert before.keys() == after.keys()
    for key in before:
        if not key.endswith(("running_mean", "running_var", "num_batches_tracked")):
            np.testing.assert_allclose(after[key], before[key], atol=1e-6, err_msg=key)


def test_the_same_parts_give_the_same_fusion(old):
    fusion = made(f"fuse {old['runs']['rgb']} {old['runs']['hmm']} --out new")
    assert fusion.name == Path(old["runs"]["fusion"]).name
    assert_same_scores(fusion, old["runs"]["fusion"])


@pytest.mark.parametrize("kind", ["pose", "ctc", "hmm"])
def test_repeating_a_command_finds_its_run_done(old, kind):
    before = {path: path.read_bytes() for path in Path("runs").glob("*/result.json")}
    slr_bench(f"train {old['overrides'][kind]}")
    assert {path: path.read_bytes() for path in Path("runs").glob("*/result.json")} == before


def test_a_killed_runs_checkpoint_opens_and_goes_on_as_it_did(old, capsys):
    """The model has batch norm, whose size is now in the name. So it is resumed only if it is moved there."""
    slr_bench(f"train {old['overrides']['killed']} sweep.dry_run=true")
    name, status = capsys.readouterr().out.split()[:2]
    assert status == "new"
    Path("runs", name).mkdir()
    Path(old["runs"]["killed"], "checkpoint.pt").rename(Path("runs", name, "checkpoint.pt"))
    slr_bench(f"train {old['overrides']['killed']}")
    record, expected = read_record(Path("runs", name)), old["resumed_history"]
    assert record.status == "finished"
    assert record.history[0].seconds == expected[0]["seconds"]  # so it was not trained again
    for key in ("train_loss", "val_loss"):
        found = [getattr(epoch, key) for epoch in record.history]
        assert found == pytest.approx([epoch[key] for epoch in expected], abs=0.005)
