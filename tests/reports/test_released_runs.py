"""`released_run/` is a run of version 0.1.0 on the synthetic data, less its weights. Never regenerate it."""

import json
import shutil
from pathlib import Path

import pytest
from sklearn.metrics import f1_score

from slr_bench import load_results
from slr_bench.card import read_card
from slr_bench.errors import InputError
from slr_bench.reports import write_report
from slr_bench.reports.board import build_board
from slr_bench.reports.runs import load_runs
from slr_bench.results.metrics import completed, compute_metrics
from slr_bench.results.predictions import read_predictions, write_predictions
from slr_bench.results.record import FORMAT_VERSION, read_record, write_record
from slr_bench.runs.fusing import fuse_runs
from slr_bench.runs.leakage import read_seen

RELEASED = Path(__file__).parent / "released_run"


def stored(name):
    return json.loads((RELEASED / name).read_bytes())


def holds(new, old):
    """Every value of `old` is in `new`, in the same place."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def rewritten(folder, **config):
    """The same run as this version writes it."""
    folder.mkdir(parents=True)
    record = read_record(RELEASED)
    update = {"format_version": FORMAT_VERSION, "name": folder.name, "config": record.config | config}
    write_record(folder, record.model_copy(update=update))
    write_predictions(folder, read_predictions(RELEASED))
    return folder


def test_every_file_opens_whole():
    assert {stored(path.name)["format_version"] for path in RELEASED.glob("*.json")} == {1}
    record, card, seen = read_record(RELEASED), read_card(RELEASED), read_seen(RELEASED)
    assert holds(record.model_dump(mode="json"), stored("result.json"))
    assert (record.task, record.data.target, record.parts, record.too_long) == (
        "classification",
        "sign",
        [],
        [],
    )
    assert holds({"format_version": 1, **json.loads(json.dumps(vars(card)))}, stored("model.json"))
    assert (card.task, card.temperature) == ("classification", None)
    assert {"format_version": 1, "train": sorted(seen.train), "val": sorted(seen.val)} == stored(
        "seen_clips.json"
    )
    rows = read_predictions(RELEASED)
    for split in ("val", "test"):
        assert (
            compute_metrics([row for row in rows if row.split == split])
            == completed(record, RELEASED).metrics[split]
        )


def test_predictions_are_still_written_as_they_were(tmp_path):
    again = rewritten(tmp_path / "new") / "predictions.csv"
    assert again.read_text() == (RELEASED / "predictions.csv").read_text()


def test_it_is_reported_beside_new_runs_under_the_same_names(runs, tmp_path):
    rewritten(runs.folder / "second-seed", seed=1)
    rewritten(runs.folder / "other-model", model={"name": "pose_conv"})
    runs.add_sentences("ctc", 0.2, manifest=runs.sentences(8))
    page = write_report([RELEASED, runs.folder], tmp_path / "report")
    document = json.loads(page.with_suffix(".json").read_bytes())
    assert (document["format_version"], document["unranked"]) == (1, [])
    rows = {row["model"]: row for row in document["tables"][1]["rows"]}
    assert {model: row["seeds"] for model, row in rows.items()} == {"resnet3d_mini": 2, "pose_conv": 1}
    old, metrics = rows["resnet3d_mini"], stored("result.json")["metrics"]
    found = old["scores"]["top1"]["value"], old["runs"][0]["top1"], old["val_top1"]
    assert found == pytest.approx([metrics[split]["top1"] for split in ("test", "test", "val")])


def test_fusing_it_gives_the_remedy(tmp_path):
    old = shutil.copytree(RELEASED, tmp_path / "old")
    with pytest.raises(InputError, match=r"has no scores\.npz\. slr-bench evaluate run=TRAINED_RUN"):
        fuse_runs([old, rewritten(tmp_path / "new", seed=1)])


def test_a_stored_run_gets_the_later_metrics_from_its_predictions(tmp_path):
    test = [row for row in read_predictions(RELEASED) if row.split == "test"]
    f1 = f1_score([row.label for row in test], [row.predicted for row in test], average="macro")
    expected = {"macro_f1": f1, "mrr": sum(1 / row.rank for row in test) / len(test)}
    (row,) = build_board(load_runs([RELEASED])).tables[0].rows
    assert {name: row.scores[name].value for name in expected} == pytest.approx(expected)
    assert {name: load_results(RELEASED)[f"test_{name}"][0] for name in expected} == pytest.approx(expected)

    # The ranks of a submission end with its guesses.
    record = read_record(folder := rewritten(tmp_path / "theirs", imported=True))
    for split, stated in record.metrics.items():
        record.metrics[split] = stated.model_copy(update={"top5": None, "top10": None})
    write_record(folder, record)
    (row,) = build_board(load_runs([folder])).tables[0].rows
    assert "macro_f1" in row.scores
    assert not {"top5", "mrr", "dcg"} & row.scores.keys()
    assert "test_mrr" not in load_results(folder)
    assert load_results(folder)["test_macro_f1"][0] == pytest.approx(f1)
