"""`evaluate` under corruptions, on other classes and with embeddings, as commands."""

import json
import re
import shutil

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from slr_bench import load_results
from slr_bench.cli import run
from slr_bench.results.embeddings import Dictionary
from slr_bench.results.predictions import read_predictions
from slr_bench.results.record import read_record
from slr_bench.results.scores import read_scores


@pytest.fixture
def evaluate(tiny_run, own_table, tmp_path):
    def command(*words):
        return run(["evaluate", f"run={tiny_run}", f"dataset.root={own_table}", f"output={tmp_path}", *words])

    return command


def made(output):
    return {
        read_record(path.parent).config.get("corruption"): path.parent
        for path in output.glob("*/result.json")
    }


def test_a_corruption_comes_with_its_reference_and_neither_is_ranked(evaluate, tiny_run, tmp_path, capsys):
    assert evaluate("corruption=low_light", "strength=5") == 0
    assert "Robustness" in capsys.readouterr().out
    own, clean, dark = (
        np.stack([*read_scores(at).values()])
        for at in (tiny_run, *map(made(tmp_path).get, ("none", "low_light")))
    )
    np.testing.assert_allclose(clean, own, atol=1e-5)
    assert np.abs(dark - own).max() > 1e-3
    board = json.loads(next(tmp_path.glob("reports/*/leaderboard.json")).read_bytes())
    assert (board["tables"], [point["level"] for point in board["exhibits"]]) == ([], [0, 5])
    results = load_results(tiny_run, tmp_path)
    assert (results["test_top1"].count(), results["corrupted_test_top1"].count()) == (1, 2)
    assert run(["fuse", str(tiny_run), *map(str, made(tmp_path).values())]) == 2
    assert "corrupted clips" in capsys.readouterr().err


def test_training_takes_no_corruption(tiny, capsys):
    assert run(["train", *tiny, "corruption=blur"]) == 2
    assert "is a setting of slr-bench evaluate" in capsys.readouterr().err


def test_other_classes_are_scored_by_name_and_leaks_still_refused(
    evaluate, tiny_run, own_table, tmp_path, capsys
):
    text = own_table.read_text().replace(",blue,", ",navy,").replace(",red,", ",RED,")
    own_table.write_text(text)
    assert evaluate() == 0
    said = "knows 2 of the data's 3, which have 5 of its 7 test clips"
    assert said in capsys.readouterr().err
    folder = made(tmp_path)[None]
    assert read_record(folder).data.overlap.respelled == {"RED": "red"}
    own = [
        (row.id, row.label, row.predicted, row.rank)
        for row in read_predictions(tiny_run)
        if row.label != "blue"
    ]
    assert sorted((row.id, row.label, row.predicted, row.rank) for row in read_predictions(folder)) == sorted(
        own
    )
    (report,) = tmp_path.glob("reports/*")
    for suffix in ("html", "md", "tex", "csv", "json"):
        assert "which have 5 of its 7 test clips" in (report / f"leaderboard.{suffix}").read_text()

    shutil.copy(own_table.with_name("red0.mp4"), own_table.with_name("new.mp4"))
    own_table.write_text(re.sub(r"red0.mp4,.*", "new.mp4,RED,s9,test", text))
    assert evaluate() == 2
    assert "was trained or selected on 1 of these test clips" in capsys.readouterr().err


def test_retrieval_ranks_signs_by_their_nearest_training_clip(evaluate, tmp_path):
    assert evaluate("retrieval=true") == evaluate("retrieval=true", "embeddings=true") == 0
    folder = made(tmp_path)[None]
    saved = dict(np.load(folder / "embeddings.npz"))
    vectors, train = dict(zip(saved["ids"], saved["embeddings"], strict=True)), saved["splits"] == "train"
    classes = read_record(folder).data.classes
    for clip, scores in read_scores(folder).items():
        distances = cdist([vectors[clip]], saved["embeddings"][train], "cosine")[0]
        nearest = np.array([distances[saved["labels"][train] == name].min() for name in classes])
        np.testing.assert_allclose(scores.max() - scores, nearest - nearest.min(), atol=1e-5)
    assert saved["map"].shape == (7, 2)
    assert list(tmp_path.glob("reports/*/figures/*.embeddings.pdf"))


def test_a_sign_without_an_example_comes_last():
    similarities = Dictionary(np.array([[0, 2.0], [3, 0], [1, 1]]), np.array([2, 0, 2]), 3)(
        np.array([[5.0, 0]])
    )
    assert similarities[0] == pytest.approx([1, -np.inf, 0.5**0.5])
