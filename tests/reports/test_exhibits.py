import csv
import json

import pytest

from slr_bench.manifest.samples import Overlap
from slr_bench.reports import write_report
from slr_bench.results.record import Weights


def reported(runs, tmp_path):
    write_report([runs.folder], tmp_path / "report")
    board = json.loads((tmp_path / "report/leaderboard.json").read_bytes())
    return board["tables"], [(p["model"], p["condition"], p["level"], p["value"]) for p in board["exhibits"]]


def evaluated(runs, source, right, *, config=(), **fields):
    weights = Weights(name=source, sha256=source[::-1], mean=(0, 0, 0), std=(1, 1, 1))
    config = {"evaluated": source, **dict(config)}
    return runs.add(right, config=config, weights=weights, history=[], selected_epoch=None, **fields)


def test_corrupted_scores_pool_seeds_and_stay_out_of_the_ranking(runs, tmp_path):
    fields = {"manifest": runs.manifest(test=range(100)), "model": "a_b <i>"}
    for seed in (0, 1):
        runs.add(range(80 + 2 * seed), seed=seed, name=(name := f"net-{seed}"), **fields)
        evaluated(runs, name, range(80 + 2 * seed), seed=seed, config={"corruption": "none"}, **fields)
        for strength in (1, 2):
            config = {"corruption": "blur", "strength": strength, "corruption_amount": strength / 100}
            evaluated(runs, name, range(80 - 20 * strength + 10 * seed), seed=seed, config=config, **fields)
    tables, points = reported(runs, tmp_path)
    assert [row["scores"]["top1"]["value"] for table in tables for row in table["rows"]] == [0.81]
    assert [point[1:] for point in points] == [("none", 0, 0.81), ("blur", 1, 0.65), ("blur", 2, 0.45)]
    with (tmp_path / "report/exhibits.csv").open(encoding="utf-8-sig") as file:
        assert [line["value"] for line in csv.DictReader(file)] == ["0.81", "0.65", "0.45"]
    for suffix in ("html", "md", "tex"):
        text = (tmp_path / f"report/leaderboard.{suffix}").read_text()
        assert "Robustness" in text
        assert "65.0" in text
        assert "a_b <i>" not in text
    assert list(tmp_path.glob("report/figures/*.robustness.pdf"))


def test_a_few_shot_curve_joins_only_rows_that_are_otherwise_alike(runs, tmp_path):
    manifest = runs.manifest(test=range(100))
    for shots, right, frames in ((4, 50, 16), (None, 70, 16), (1, 20, 16), (1, 30, 8)):
        dataset = {"name": manifest.name} | ({"shots": shots} if shots else {})
        runs.add(range(right), manifest=manifest, frames=frames, config={"dataset": dataset})
    assert reported(runs, tmp_path)[1] == [("net 16 × 2", "", *p) for p in ((1, 0.2), (4, 0.5), (None, 0.7))]


def test_other_data_is_held_against_the_models_own_clips_of_the_same_signs(runs, tmp_path):
    runs.add([0, 1, 12, 5, 6, 7], manifest=runs.manifest(test=range(24)), name="net-0")
    other = runs.manifest(test=[120, 121, 132, 133, 144], name="other", overlap=Overlap(2, 12, 9, 5, 20, {}))
    evaluated(runs, "net-0", [120], manifest=other)
    points = reported(runs, tmp_path)[1]
    assert {point[1]: point[3] for point in points} == pytest.approx({"its own data": 0.75, "this data": 0.2})
