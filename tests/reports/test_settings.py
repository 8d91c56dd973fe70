import shutil

import pytest

from slr_bench.reports.board import build_board
from slr_bench.reports.render.display import setup
from slr_bench.reports.render.sheets import COLUMNS
from slr_bench.reports.runs import load_runs
from slr_bench.results.record import Weights


def from_run(runs, source, *, evaluated=False, sha=None, onnx=None, **options):
    start = Weights(name=source.name, sha256=sha or source.name[::-1], mean=(0, 0, 0), std=(1, 1, 1))
    config = {"model": {"name": "tuned", "weights": source.name}}
    config |= {"evaluated": source.name} if evaluated else {}
    config |= {"onnx": onnx} if onnx else {}
    return runs.scored("tuned", weights=start, config=config, **options)


def tuned_rows(runs):
    return [row for table in runs.board().tables for row in table.rows if row.model == "tuned"]


@pytest.mark.parametrize(("evaluated", "words"), [(False, "from"), (True, "evaluation of")])
def test_runs_from_a_run_per_seed_and_fold_are_one_row(runs, evaluated, words):
    for seed in (0, 1):
        for manifest in map(runs.fold, range(3)):
            source = runs.scored("base", manifest=manifest, seed=seed)
            from_run(runs, source, manifest=manifest, seed=seed, evaluated=evaluated)
    (row,) = tuned_rows(runs)
    assert (row.seeds, row.folds, setup(row)) == (2, 3, [f"{words} wlasl100-base-*"])


def test_one_seed_from_several_sources_is_several_repeats_and_not_several_folds(runs):
    for seed in (0, 1):
        for manifest in map(runs.fold, range(3)):
            from_run(runs, runs.scored("base", manifest=manifest, seed=seed), manifest=manifest)
    (row,) = tuned_rows(runs)
    assert (row.seeds, row.folds, row.score.clips) == (2, 3, 120)


def test_a_single_source_keeps_its_name(runs):
    source = runs.scored("base")
    for seed in (0, 1):
        from_run(runs, source, seed=seed)
    assert [(row.seeds, setup(row)) for row in tuned_rows(runs)] == [(2, [f"from {source.name}"])]


def test_sources_that_differ_in_a_setting_however_far_back_are_never_averaged(runs):
    for seed, lr in enumerate((0.1, 0.2)):
        first = runs.scored("base", seed=seed, config={"recipe": {"lr": lr}})
        from_run(runs, from_run(runs, first, seed=seed), seed=seed)
    assert [row.seeds for row in tuned_rows(runs)] == [1] * 4


def test_a_source_whose_bytes_changed_under_its_name_makes_two_rows(runs):
    source = runs.scored("base")
    for sha in "ab":
        from_run(runs, source, sha=sha)
    assert [row.seeds for row in tuned_rows(runs)] == [1, 1]


def test_an_onnx_file_says_so_and_without_a_cost_is_not_the_cheapest(runs):
    source = runs.scored("tuned")
    from_run(runs, source, evaluated=True, onnx="int8", cost=None)
    assert [(setup(row), row.best_on_val) for row in runs.rows()] == [
        ([], True),
        ([f"evaluation of {source.name}", "ONNX int8"], False),
    ]


def test_sources_are_found_beside_the_runs_and_are_never_guessed_from_names(runs):
    sources = [runs.scored("base", seed=seed) for seed in (0, 1)]
    tuned = [from_run(runs, source, seed=seed) for seed, source in enumerate(sources)]
    assert [row.seeds for row in build_board(load_runs(tuned)).tables[0].rows] == [2]
    for source in sources:
        shutil.rmtree(source)
    assert [row.seeds for row in tuned_rows(runs)] == [1, 1]


def test_other_kinds_of_model_share_the_table_and_name_only_real_differences(runs):
    strong, sampler = {"name": "strong", "lr": 1}, {"name": "uniform", "frames": 32}
    runs.scored("rgb", 6, config={"recipe": strong, "sampler": sampler, "transform": {"size": 224}})
    runs.scored("pose_conv", 3, config={"recipe": strong, "sampler": sampler, "pose": {"trim": True}})
    runs.scored("pose_transformer", 2, config={"recipe": {"name": "pose"}, "pose": {"trim": True}})
    for skill, parts in (1, ["position", "movement", "handshape"]), (0, ["position"]):
        model = {"name": "hmm_gmm", "options": {"parts": parts, "states": 4}}
        runs.scored("hmm_gmm", skill, config={"model": model}, cost=runs.cost(gflops=0))
    rows = runs.rows()
    assert list(map(setup, rows)) == [
        ["strong recipe"],
        ["keypoints", "strong recipe"],
        ["keypoints", "pose recipe"],
        ["model.options.parts=[position,movement,handshape]"],
        ["model.options.parts=[position]"],
    ]
    assert [column.text(rows[-1]) for column in COLUMNS["Cost"][:2]] == ["34.5", "–"]
