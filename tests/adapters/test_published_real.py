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


def test_the_real_clips_are_found_in_their_makers_layouts(annotations, tmp_path):
    autsl = load_manifest("autsl", annotations / "autsl")
    assert [(s.path.name, s.signer, s.split) for s in autsl.samples] == [
        ("signer0_sample1000_color.mp4", "0", "train")
    ]

    sample, name = annotations / "phoenix" / "sample", "25October_2010_Monday_tagesschau-17"
    shutil.copytree(
        sample,
        tmp_path / "features" / "fullFrame-210x260px" / "dev" / name,
        ignore=shutil.ignore_patterns("*.pose", "*.csv"),
    )
    shutil.copy(sample / "PHOENIX-2014-T.dev.corpus.csv", tmp_path)
    (frames,) = load_manifest("phoenix2014t", tmp_path, target="glosses").samples
    assert (frames.label.split()[:2], frames.seconds) == (["REGEN", "SCHNEE"], pytest.approx(2 / 25))

    order = json.loads((annotations / "google_islr" / "sign_to_prediction_index_map.json").read_text())
    rows = (
        f"train_landmark_files/{n % 5}/{1000035562 + n}.parquet,{n % 5},{sign}" for sign, n in order.items()
    )
    (tmp_path / "train.csv").write_text("\n".join(["path,participant_id,sign", *rows]))
    shutil.copy(annotations / "google_islr" / "1000035562.parquet", tmp_path)
    islr = load_manifest("google_islr", tmp_path)
    assert ({sign: n for n, sign in enumerate(islr.classes)}, islr.samples[0].seconds) == (
        order,
        pytest.approx(23 / 30),
    )
