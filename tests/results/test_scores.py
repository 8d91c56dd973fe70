from pathlib import Path

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.metrics import top_k_accuracy_score

from slr_bench.errors import InputError
from slr_bench.manifest import Manifest, Sample
from slr_bench.results import scores as scores_file
from slr_bench.results.calibration import fit_temperature, log_softmax
from slr_bench.results.compacting import compact, expand
from slr_bench.results.fusion import fit_fusion
from slr_bench.results.predictions import read_predictions
from slr_bench.results.scores import check_scores, ranks_of, read_scores, save_scores, temperature_on_val

CLASSES = tuple(f"жест {n}" for n in range(12))


def made_up(splits=("train", "val", "test")):
    rng = np.random.default_rng(0)
    samples = [
        Sample(f"{n:03}", Path(), CLASSES[n % 12], None, splits[n // 12 % len(splits)]) for n in range(144)
    ]
    scores = {s.id: rng.normal(size=12) + np.eye(12)[n % 12] for n, s in enumerate(samples)}
    return Manifest("own", CLASSES, tuple(samples), 25, "official"), scores


def test_metrics_are_scikit_learns_and_everything_comes_back(tmp_path):
    manifest, scores = made_up()
    metrics, test = save_scores(tmp_path, manifest, scores, temperature=2), manifest.split("test")
    labels, table = [CLASSES.index(s.label) for s in test], [scores[s.id] for s in test]
    for k in (1, 5, 10):
        assert getattr(metrics["test"], f"top{k}") == pytest.approx(top_k_accuracy_score(labels, table, k=k))
    stored, rows = read_scores(tmp_path), read_predictions(tmp_path)
    assert list(stored) == [row.id for row in rows] == [s.id for s in manifest.split("val") + test]
    for row in rows:
        assert stored[row.id] == pytest.approx(scores[row.id], abs=1e-6)
        assert row.score == pytest.approx(softmax(scores[row.id] / 2).max(), abs=1e-5)


def test_the_temperature_knows_only_validation_clips():
    manifest, scores = made_up()
    only_val = {s.id: scores[s.id] for s in manifest.split("val")}
    assert temperature_on_val(manifest, only_val) == pytest.approx(1, abs=0.3)
    assert temperature_on_val(*made_up(("train", "test"))) is None


def test_a_tie_goes_to_the_class_that_argmax_takes():
    assert ranks_of(np.arange(4), np.tile([0, 1, 1, -np.inf], (4, 1))).tolist() == [3, 1, 2, 4]


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_a_clip_without_scores_is_never_counted_as_right(tmp_path, value):
    manifest, scores = made_up()
    scores[manifest.split("test")[0].id][:] = value
    with pytest.raises(FloatingPointError):
        save_scores(tmp_path, manifest, scores, temperature=None)
    assert not list(tmp_path.iterdir())


def one_array(path):
    with path.open("wb") as file:
        np.save(file, np.zeros(3))


DAMAGE = {
    "no scores.npz. slr-bench evaluate": Path.unlink,
    "is damaged": lambda path: path.write_bytes(path.read_bytes()[:-40]),
    "damaged": one_array,
    "Object arrays cannot": lambda path: np.savez(path, format_version=1, ids=np.array([{}])),
    "Upgrade slr-bench": lambda path: np.savez(path, format_version=3),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_damage_is_named(tmp_path, cause):
    save_scores(tmp_path, *made_up(), temperature=None)
    DAMAGE[cause](tmp_path / "scores.npz")
    with pytest.raises(InputError, match=cause):
        read_scores(tmp_path)
    if "Object" not in cause:
        with pytest.raises(InputError, match=cause):
            check_scores(tmp_path)


def many_classes(seed, labels, skill=3):
    logits = np.random.default_rng(seed).normal(size=(len(labels), 600))
    logits[np.arange(len(labels)), labels] += skill
    return log_softmax(2 * logits).astype(np.float32)


AWKWARD = {
    "plain": lambda table: table,
    "ties": np.round,
    "all equal": np.zeros_like,
    "nearly equal": lambda table: table * 1e-6 - 7,
    "likelihoods": lambda table: table * 1e4,
    "some ruled out": lambda table: np.where(table < np.median(table), -np.inf, table),
    "most ruled out": lambda table: np.where(table < table.max(1, keepdims=True) - 2, -np.inf, table),
}


@pytest.mark.parametrize("change", AWKWARD)
def test_compacting_keeps_every_prediction_and_rank(change):
    labels = np.random.default_rng(0).integers(600, size=500)
    table = AWKWARD[change](many_classes(1, labels, skill=0.5))
    ranks = ranks_of(labels, table)
    back = expand(compact(table, ranks.tolist()))
    assert (back.argmax(1) == table.argmax(1)).all()
    assert (ranks_of(labels, back) == ranks).all()
    assert (np.sort(back)[:, -64:] == np.sort(table)[:, -64:]).all()
    assert (np.isinf(back) == np.isinf(table)).all()


def test_compacting_hardly_moves_calibration_or_fusion():
    labels = np.random.default_rng(0).integers(600, size=500)
    parts = [many_classes(seed, labels, skill) for seed, skill in ((1, 3), (2, 1))]
    backs = [expand(compact(part, ranks_of(labels, part).tolist())) for part in parts]
    assert fit_temperature(backs[0], labels) == pytest.approx(fit_temperature(parts[0], labels), rel=0.005)
    before, after = (fit_fusion(tables, labels)(tables).argmax(1) for tables in (parts, backs))
    assert np.mean(before == after) > 0.97


def test_a_large_table_is_saved_compact(tmp_path, monkeypatch):
    classes = tuple(map(str, range(600)))
    samples = tuple(Sample(label, Path(), label, None, "test") for label in classes)
    table = many_classes(1, np.arange(600), skill=1)
    monkeypatch.setattr(scores_file, "_MOST_EXACT_SCORES", table.size - 1)
    scores = dict(zip(classes, table, strict=True))
    save_scores(tmp_path, Manifest("own", classes, samples, 25, "official"), scores, temperature=None)
    assert (tmp_path / "scores.npz").stat().st_size < table.nbytes / 3
    back = np.stack(list(read_scores(tmp_path).values()))
    assert ranks_of(np.arange(600), back).tolist() == [row.rank for row in read_predictions(tmp_path)]
