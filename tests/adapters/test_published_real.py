"""The published datasets' adapters, on the makers' own files."""

import csv
import json
import shutil

import pytest

from slr_bench import evaluate, load_manifest, train
from slr_bench.cli import run
from slr_bench.manifest import SPLITS


@pytest.fixture
def annotations(real_data):
    return real_data / "annotations"


@pytest.mark.parametrize(
    ("name", "folder", "clips", "classes"),
    [
        ("autsl", "autsl", [28_142, 4_418, 3_742], 226),
        ("include", "include", [3_127, 348, 817], 263),
        ("include50", "include", [689, 77, 192], 50),
        ("msasl100", "msasl", [0, 1_190, 757], 100),
    ],
)
def test_inspect_counts_the_clips_without_any_video(name, folder, clips, classes, annotations, tmp_path):
    root = shutil.copytree(annotations / folder, tmp_path / "data", ignore=shutil.ignore_patterns("clips"))
    assert run(["inspect", f"dataset={name}", f"dataset.root={root}", f"output={tmp_path}"]) == 0
    audit = json.loads((tmp_path / "audit.json").read_text())
    assert [audit["coverage"][split]["expected"] for split in SPLITS] == clips
    assert len(audit["classes"]) == classes


def test_include50s_test_clips_are_known_as_includes_own(annotations):
    whole, small = (
        load_manifest(n, annotations / "include", require_videos=False) for n in ("include", "include50")
    )
    learnt = {(whole.family, s.id) for s in whole.listed if s.split != "test"}
    assert sum((small.family, s.id) in learnt for s in small.listed if s.split == "test") == 159


def test_include50_gives_the_clips_and_the_predictions_of_its_table(real_data, annotations, tmp_path):
    table, points = (real_data / "include50" / name for name in ("clips.csv", "keypoints"))
    ours, theirs = (
        load_manifest("include50", annotations / "include", keypoints=points),
        load_manifest("csv", table),
    )
    assert (ours.classes, ours.fps, len(ours.samples)) == (theirs.classes, theirs.fps, 958)
    assert [(s.id, s.label, s.split, s.digest, s.seconds) for s in ours.samples] == [
        (s.path.stem, s.label, s.split, s.digest, s.seconds) for s in theirs.samples
    ]

    def predictions(made):
        rows = csv.DictReader((made[0].folder / "predictions.csv").read_text().splitlines())
        return [(row["label"], row["predicted"], row["score"]) for row in rows]

    # One model scores both: augmentation is seeded by the ids, which a table takes from its paths.
    small = ["dataset.max_classes=3", f"output={tmp_path}", "trainer.workers=0"]
    trained = train("dataset=csv", f"dataset.root={table}", "model=pose_conv", "trainer.epochs=1", *small)
    adapter = ["dataset=include50", f"dataset.root={annotations / 'include'}", f"dataset.keypoints={points}"]
    assert predictions(evaluate(trained[0].folder, *adapter, *small)) == predictions(trained)
    assert len(set(predictions(trained))) > 10
