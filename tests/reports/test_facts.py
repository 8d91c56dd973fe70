"""What a reader must know of a row's runs reaches every format."""

import csv
import json
from dataclasses import replace
from pathlib import Path

import pytest

from slr_bench.reports import write_report
from slr_bench.reports.board import build_board
from slr_bench.reports.render.charts import cost_chart
from slr_bench.reports.runs import check_run, load_runs
from slr_bench.results.record import read_record, write_record


@pytest.fixture
def report(runs, tmp_path, capsys, monkeypatch):
    """Gives the text of each format, the JSON document and the CSV's lines."""
    monkeypatch.setenv("COLUMNS", "200")

    def report():
        page = write_report([runs.folder], tmp_path / "report")
        suffixes = ".html", ".md", ".csv", ".json", ".tex"
        texts = {suffix: page.with_suffix(suffix).read_text(encoding="utf-8") for suffix in suffixes}
        document, lines = json.loads(texts[".json"]), list(csv.DictReader(texts[".csv"].splitlines()))
        texts[".tex"] = texts[".tex"].replace(r"\%", "%")
        return texts | {"terminal": capsys.readouterr().out}, document, lines

    return report


def lacking(texts, words):
    return [name for name, text in texts.items() if words not in text]


def test_precision_shows_unless_it_is_float32_throughout(runs, report):
    used = {"plain": ["float32"] * 2, "gpu": ["float16"], "moved": ["float32+bfloat16"]}
    for model, precisions in (used | {"both": ["float32", "bfloat16"]}).items():
        for seed, precision in enumerate(precisions):
            runs.add(range(9), model=model, seed=seed, environment={"precision": precision})
    texts, _, lines = report()
    for words in ("runs mix precisions: bfloat16, float32", "float32+bfloat16"):
        assert lacking(texts, words) == []
    shown = {
        line.split(" | ")[1].split()[0]: line
        for line in texts[".md"].splitlines()
        if " view" in line[:150] and " × " in line
    }
    assert ("float" in shown["plain"], "| float16;" in shown["gpu"]) == (False, True)
    assert {line["model"]: line["precision"] for line in lines}["both"] == "bfloat16; float32"


def test_repeats_are_counted_once_however_many_seeds_there_are(runs, report):
    manifest = runs.manifest()
    samples = tuple(s._replace(digest="3000") if s.id in ("00003", "00005") else s for s in manifest.samples)
    for seed in (0, 1):
        runs.add(range(9), seed=seed, manifest=replace(manifest, samples=samples))
    texts, document, (line,) = report()
    assert lacking(texts, "2 repeated clips") == lacking(texts, "2 of the 258 test clips repeat") == []
    assert (line["repeats_train"], document["tables"][0]["rows"][0]["repeats_train"]) == ("2", 2)


def test_many_clips_without_a_person_show_and_a_few_do_not(runs, report):
    for model, count in ("many", 120), ("few", 3):
        folder = runs.add(range(count), model=model)
        record = read_record(folder)
        record.data.no_person = count
        write_record(folder, record)
    texts, _, lines = report()
    assert lacking(texts, "no person in 40% of clips") == []
    assert [(line["no_person"], bool(line["flags"])) for line in lines] == [("120", True), ("3", False)]


def test_a_cost_that_was_not_measured_is_blank(runs, report):
    costs = {"none": [None], "old": [0], "partly": [None, 8, 0], "whole": [4]}
    for model, values in costs.items():
        for seed, value in enumerate(values):
            runs.add(range(9), model=model, seed=seed, cost=runs.cost(gflops=value, latency_ms=value))
    _, document, lines = report()
    expected = {"none": None, "old": None, "partly": 8, "whole": 4}
    for name in ("gflops", "latency_ms"):
        assert {row["model"]: row["cost"][name] for row in document["tables"][0]["rows"]} == expected
        assert {line["model"]: float(line[name]) if line[name] else None for line in lines} == expected
    drawn = cost_chart(runs.board().tables[0])[0].axes[0].lines
    assert {x for line in drawn for x in line.get_xdata()} == {4, 8}


def test_display_names_and_labels_show_and_split_no_row(runs, report):
    runs.add(range(9), seed=0)
    runs.add(range(9), seed=1, display_name="Newer name", label="tuesday", date="2026-02-01T00:00:00+00:00")
    runs.add(range(9), seed=2, display_name="Older name", label="monday", date="2026-01-01T00:00:00+00:00")
    texts, _, (line,) = report()
    assert (line["model"], line["seeds"], line["labels"]) == ("Newer name", "3", "monday; tuesday")
    assert lacking(texts, "Newer name") == lacking(texts, "monday") == []


def test_two_models_of_one_display_name_stay_apart(runs):
    for model in "ab":
        runs.add(range(9), model=model, display_name="Ours")
    assert sorted(row.differences for row in runs.rows()) == [["model.name=a"], ["model.name=b"]]


def test_runs_that_left_test_unread_are_ranked_on_validation_and_never_pass_for_test(runs, report):
    for frames, val in (8, 10), (16, 36), (32, 34):
        runs.add([], frames=frames, val=val, manifest=runs.manifest(test=()), name=f"tuned-{frames}")
    runs.add(range(200), frames=16, val=36)
    texts, document, lines = report()
    tested, tuned = document["tables"]
    assert (document["unranked"], tested["split"], len(tested["rows"])) == ([], "test", 1)
    assert (tuned["split"], tuned["metric"], tuned["pick"], tuned["test_clips"]) == ("val", "val_top1", 0, 0)
    assert [(row["frames"], row["verdict"]) for row in tuned["rows"]] == [
        (16, "leader"),
        (32, "tie"),
        (8, "behind"),
    ]
    assert all(name.startswith("val_") for name in tuned["rows"][0]["scores"])
    assert [(line["top1"], line["val_top1"]) for line in lines[1:]] == [
        ("", "0.9"),
        ("", "0.85"),
        ("", "0.25"),
    ]
    assert lacking(texts, "slr-bench evaluate run=RUN") == []
    assert lacking(texts, "Its run is tuned-16.") == [".csv"]
    assert lacking(texts, "Val top-1") == [".csv", ".json"]


def test_sentences_are_ranked_on_validation_too(runs, report):
    for model, errors in ("bad", 0.6), ("good", 0.1):
        runs.add_sentences(
            "translation", errors, model=model, manifest=runs.sentences(test=(), target="sentence")
        )
    _, _, lines = report()
    assert [(line["model"], line["metric"]) for line in lines] == [
        ("good", "val_bleu4"),
        ("bad", "val_bleu4"),
    ]


def test_a_run_that_scored_nothing_is_finished_and_sound(runs, report):
    folder = runs.add([], manifest=runs.manifest(test=(), val=()), history=[])
    (folder / "predictions.csv").unlink()
    check_run(folder)
    (entry,) = report()[1]["unranked"]
    assert (entry["status"], "slr-bench evaluate" in entry["cause"]) == ("finished", True)


def test_a_datasets_title_and_caveat_travel_with_its_runs(runs, report, tmp_path):
    runs.add(range(200), manifest=runs.manifest(name="csv"), seed=1)
    runs.add(range(200), manifest=runs.manifest(name="csv", title="Spliced signs", caveat="Nobody signed it"))
    texts, document, _ = report()
    assert len(document["tables"]) == 1
    figures = {path.name: path.read_text() for path in tmp_path.glob("report/figures/*.svg")}
    assert figures
    assert lacking(texts | figures, "Spliced signs") == lacking(texts | figures, "Nobody signed it") == []


def test_the_stored_spliced_study_is_marked():
    board = build_board(load_runs([Path(__file__).parents[2] / "experiments/wlasl100_spliced_sentences"]))
    assert {(t.dataset_title, t.caveats[0][:12]) for t in board.tables} == {
        ("Spliced WLASL100", "Spliced data"),
        ("wlasl100", "Partial data"),  # the run on single signs that some begin from
    }


def test_rows_name_their_study_when_there_are_several(runs, report):
    top = runs.folder
    for study, model in ("pose/runs", "a"), ("x/old", "b"), ("y/old", "c"):
        runs.folder = top / study
        runs.add(range(200), model=model)
    assert runs.rows()[0].studies == []
    runs.folder = top
    texts, _, lines = report()
    assert [line["studies"].split("/")[-2:] for line in lines][1:] == [["x", "old"], ["y", "old"]]
    assert lines[0]["studies"].endswith("pose")
    assert lacking(texts, "x/old") == []


def test_a_halving_search_names_the_settings_that_won_and_lost(runs, report):
    for lr, status in (0.003, "finished"), (0.1, "stopped"), (0.5, "stopped"):
        runs.add(range(200), config={"recipe": {"name": "strong", "lr": lr}}, status=status)
    texts, document, _ = report()
    assert "won are recipe.lr=0.003: successive halving stopped 2" in document["tables"][0]["answer"]
    assert lacking(texts, "recipe.lr=0.003") == lacking(texts, "recipe.lr=0.5") == []
