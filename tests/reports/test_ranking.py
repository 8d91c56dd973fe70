from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest

from slr_bench.reports.render.charts import pareto_front
from slr_bench.reports.render.display import setup
from slr_bench.reports.render.grids import grids
from slr_bench.results.record import Weights, read_record


def fold(runs, number, tests, **fields):
    """Every fold has the same clips: those that it does not test are its val."""
    val = sorted({n for test in tests for n in test} - set(tests[number]))
    return runs.manifest(test=tests[number], val=val, fold=number, folds=len(tests), **fields)


def test_scores_are_those_of_the_record(runs):
    folder = runs.add(np.random.default_rng(0).choice(100, 70), manifest=runs.manifest(test=range(100)))
    (row,), metrics = runs.rows(), read_record(folder).metrics
    for name in ("top1", "top5", "top10", "mean_class_top1"):
        assert row.scores[name].value == pytest.approx(getattr(metrics["test"], name))
    assert row.score.value != row.scores["mean_class_top1"].value
    assert row.val == 0.5


def test_three_clips_of_258_are_a_tie_and_thirty_are_not(runs):
    for model, right in {"a": 170, "b": 167, "c": 140}.items():
        runs.add(range(right), model=model, val=right // 10)
    rows = runs.rows()
    assert [(row.rank, row.model, row.verdict) for row in rows] == [
        (1, "a", "leader"),
        (2, "b", "tie"),
        (3, "c", "behind"),
    ]
    assert rows[1].p_clips == 0.25


def test_more_comparisons_need_more_evidence(runs):
    runs.add(range(170), model="a")
    runs.add(range(164), model="b")
    assert runs.rows()[1].verdict == "behind"
    runs.add(range(169), model="c")
    assert (runs.rows()[2].verdict, runs.rows()[2].p_clips) == ("tie", 3 * 2 / 2**6)


def test_equal_scores_share_a_rank(runs):
    for model, right in {"a": range(100), "b": range(100, 200), "c": range(5)}.items():
        runs.add(right, model=model)
    assert [row.rank for row in runs.rows()] == [1, 1, 3]


def test_seeds_are_averaged_and_a_gap_within_their_spread_is_a_tie(runs):
    for model, scores in {"a": (220, 140, 180), "b": (120, 190), "c": (30, 32)}.items():
        for seed, right in enumerate(scores):
            runs.add(range(right), model=model, seed=seed)
    a, b, c = runs.rows()
    assert (a.seeds, a.score.clips) == (3, 258)
    assert (a.score.value, a.seed_sd) == pytest.approx((180 / 258, 40 / 258))
    assert b.p_clips < 0.001
    assert (b.verdict, c.verdict) == ("tie", "behind")


def test_disjoint_folds_are_pooled(runs):
    tests = range(20), range(20, 100)
    for number in (0, 1):
        runs.add(range(40), manifest=fold(runs, number, tests, disjoint_folds=True))
    (row,) = runs.rows()
    assert row.score == pytest.approx((0.4, *binomtest(40, 100).proportion_ci(method="wilson"), 100))
    assert row.fold_sd == pytest.approx(np.std([1, 0.25], ddof=1))


def test_overlapping_splits_are_averaged(runs):
    tests = range(20), range(10, 90)
    for number in (0, 1):
        runs.add(range(30), manifest=fold(runs, number, tests))
    (row,) = runs.rows()
    assert (row.score.value, row.score.clips, row.folds) == (0.625, 90, 2)


def test_a_seed_that_lacks_a_fold_is_not_ranked_with_complete_ones(runs):
    tests = range(20), range(20, 100)
    for seed, number in (0, 0), (0, 1), (1, 0):
        runs.add(range(40), seed=seed, manifest=fold(runs, number, tests, disjoint_folds=True))
    complete, incomplete = runs.board().tables
    assert [(row.seeds, row.flags) for row in complete.rows] == [(1, [])]
    assert [row.flags for row in incomplete.rows] == [["1 of 2 folds"]]


@pytest.mark.parametrize(
    "change",
    [
        {"test": range(1, 259)},
        {"digest": "re-encoded"},
        {"protocol": "trainval"},
        {"name": "wlasl300"},
        {"synthetic": True},
    ],
)
def test_other_test_clips_or_protocols_get_their_own_table(runs, change):
    runs.add(range(100))
    runs.add(range(100), model="b", manifest=runs.manifest(**change))
    tables = runs.board().tables
    assert [len(table.rows) for table in tables] == [1, 1]
    assert tables[0].id != tables[1].id


def test_more_classes_to_choose_from_is_another_task(runs):
    manifest = runs.manifest()
    runs.add(range(100))
    runs.add(range(100), manifest=replace(manifest, classes=(*manifest.classes, "one more")))
    assert len(runs.board(shared_clips=True).tables) == 2


def test_other_training_clips_are_another_row_and_not_another_seed(runs):
    manifest = runs.manifest()
    runs.add(range(100))
    runs.add(range(90), seed=1, manifest=manifest.without({"03000": "broken"}))
    whole, partial = runs.rows()
    assert (whole.flags, partial.flags) == ([], ["partial data"])
    assert whole.differences == [f"data={manifest.fingerprint}"]


def test_rescoring_on_shared_clips(runs):
    runs.add(range(75), model="a", manifest=runs.manifest(test=range(100)))
    runs.add(range(50, 90), model="b", manifest=runs.manifest(test=range(50, 200), digest="re-encoded"))
    rows = runs.rows(shared_clips=True)
    assert [(row.model, row.score.value, row.score.clips) for row in rows] == [("b", 0.8, 50), ("a", 0.5, 50)]
    assert rows[0].flags == ["shared clips"]


def test_the_best_setting_is_chosen_on_validation_alone(runs):
    runs.add(range(200), frames=16, val=20)
    runs.add(range(100), frames=32, val=30)
    runs.add(range(150), frames=48, val=30)  # as good on val, better on test, and dearer
    assert [row.frames for row in runs.rows() if row.best_on_val] == [32]


@pytest.mark.parametrize("vals", [((), ()), (range(900, 940), range(910, 950))])
def test_without_shared_validation_none_is_best(runs, vals):
    for frames, val in zip((16, 32), vals, strict=True):
        runs.add(range(frames), frames=frames, manifest=runs.manifest(val=val))
    assert [row.best_on_val for row in runs.rows()] == [False, False]


def test_signers_and_repeats(runs):
    manifest = runs.manifest(test=range(30))
    samples = tuple(s._replace(digest="3000") if s.id == "00003" else s for s in manifest.samples)
    runs.add([*range(0, 30, 3), 1, 4], manifest=replace(manifest, samples=samples))
    (row,) = runs.rows()
    assert {name: score.value for name, score in row.signers.items()} == {"s0": 1, "s1": 0.2, "s2": 0}
    assert (row.scores["seen_signers"].value, row.scores["unseen_signers"].value) == (1, 0.1)
    assert row.scores["without_repeats"].value == pytest.approx(11 / 29)


def test_confused_pairs(runs):
    runs.add(set(range(258)) - {0, 132, 1})  # clips 0 and 132 have one label and one wrong answer
    assert runs.rows()[0].confusions == [("sign 0", "sign 11", 2, 22), ("sign 1", "sign 11", 1, 22)]


def test_rows_that_look_alike_show_how_they_differ_and_share_no_grid(runs):
    for size in (112, 224):
        for interval in (1, None):
            runs.add(range(size), interval=interval, config={"transform": {"size": size, "margin": 0}})
    (table,) = runs.board().tables
    assert [row.differences for row in table.rows] == [["transform.size=224"]] * 2 + [
        ["transform.size=112"]
    ] * 2
    assert [(grid.title, grid.intervals) for grid in grids(table)] == [
        ("net, transform.size=112", [1, None]),
        ("net, transform.size=224", [1, None]),
    ]


def test_long_settings_are_cut_and_stay_apart(runs):
    for last in "ab":
        runs.add(range(9), config={"recipe": {"augment": ["RandomBrightnessContrast"] * 9 + [last]}})
    (first,), (second,) = (row.differences for row in runs.rows())
    assert first != second
    assert len(first) == len(second) < 50


def test_probes_and_evaluations_say_what_they_are(runs):
    for right, config in (30, {}), (20, {"trainer": {"probe": True}}), (10, {"evaluated": "old"}):
        runs.add(range(right), config=config)
    runs.add(range(5), config={"evaluated": "cut", "unfinished": True})
    assert [setup(row)[:-2] for row in runs.rows()] == [
        ["from kinetics400"],
        ["from kinetics400", "linear probe"],
        ["evaluation of old"],
        ["evaluation of the unfinished cut"],
    ]


def test_weights_of_one_name_and_other_bytes_are_two_rows(runs):
    for sha in "ab":
        runs.add(range(9), weights=Weights(name="best.pt", sha256=sha, mean=(0, 0, 0), std=(1, 1, 1)))
    assert sorted(row.differences for row in runs.rows()) == [["model.sha256=a"], ["model.sha256=b"]]


def test_times_of_different_devices_are_not_averaged(runs):
    for seed, (device, latency) in enumerate([("CPU", 900), ("GPU", 10), ("GPU", 20)]):
        runs.add(range(9), seed=seed, cost=runs.cost(device=device, latency_ms=latency))
    (row,) = runs.rows()
    assert (row.cost.device, row.cost.latency_ms) == ("GPU", 15)


def test_pareto_front(runs):
    for model, gflops, right in ("a", 1, 50), ("b", 1, 60), ("c", 2, 60), ("d", 3, 90), ("e", 4, 80):
        runs.add(range(right), model=model, cost=runs.cost(gflops=gflops))
    assert [row.model for row in pareto_front(runs.rows())] == ["b", "d"]
