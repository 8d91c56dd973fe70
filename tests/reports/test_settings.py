import shutil

import numpy as np
import pytest

from slr_bench.reports.board import build_board
from slr_bench.reports.render.display import setup
from slr_bench.reports.render.grids import grids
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


@pytest.mark.parametrize("place", ["renamed {}", "archive/{}"])
def test_a_source_is_found_after_its_folder_was_renamed_or_moved(runs, place):
    sources = [runs.scored("base", seed=seed) for seed in (0, 1)]
    tuned = [from_run(runs, source, seed=seed) for seed, source in enumerate(sources)]
    (runs.folder / "archive").mkdir()
    for number, source in enumerate(sources):
        source.rename(runs.folder / place.format(number))
    assert [row.seeds for row in build_board(load_runs(tuned)).tables[0].rows] == [2]


def looks(runs, *configs, **options):
    """What tells apart the rows of these configs, in the order given."""
    for index, config in enumerate(configs):
        runs.add(range(200 - index), config=config, weights=None, **options)
    return [
        [row.model, *setup(row)[: -len(row.differences) or None][:-2], *row.differences]
        for row in runs.rows()
    ]


def trained(name, batch_size=16, **trainer):
    return {"model": {"name": name}, "trainer": {"batch_size": batch_size, **trainer}}


def test_the_size_for_batch_norm_is_no_news_while_it_is_the_batch_size(runs):
    configs = trained("resnet", batch_norm_size=16), trained("x3d", batch_norm_size=16), trained("swin")
    assert looks(runs, *configs) == [["resnet"], ["x3d"], ["swin"]]


def test_a_run_from_before_that_setting_is_a_row_of_its_own(runs):
    assert looks(runs, trained("resnet"), trained("resnet", batch_norm_size=16), trained("swin")) == [
        ["resnet", "trainer.batch_norm_size=unset"],
        ["resnet", "trainer.batch_norm_size=16"],
        ["swin"],
    ]


def test_a_display_name_does_not_hide_that(runs):
    runs.add(range(9), config=trained("resnet"))
    runs.add(range(8), config=trained("resnet", batch_norm_size=16), display_name="ResNet")
    assert [row.differences[0].partition("=")[2] for row in runs.rows()] == ["unset", "16"]


def test_models_whose_batch_norm_saw_other_sizes_say_so(runs):
    configs = trained("resnet", batch_norm_size=4), trained("x3d", batch_norm_size=16), trained("swin")
    assert looks(runs, *configs) == [
        ["resnet", "trainer.batch_norm_size=4"],
        ["x3d", "trainer.batch_norm_size=16"],
        ["swin"],
    ]


def test_users_networks_go_by_their_class_with_the_arguments_and_code_that_differ(runs):
    def own(target, code, **arguments):
        return {
            "model": {"name": "custom", "net": {"_target_": target, "depth": 2, **arguments}},
            "code": code * 40,
        }

    configs = own("lab.Net", "a", width=64), own("lab.Net", "b", width=128), own("other.Gru", "c", width=9)
    assert looks(runs, *configs, {"model": {"name": "vit", "library": "timm", "revision": 2}}) == [
        ["lab.Net", "code=aaaaaaaa", "model.net.width=64"],
        ["lab.Net", "code=bbbbbbbb", "model.net.width=128"],
        ["other.Gru"],
        ["vit", "timm"],
    ]


def test_a_loss_or_optimiser_is_named_even_if_no_other_row_has_one(runs):
    focal = [{"loss": {"_target_": "lab.Focal", "gamma": gamma}} for gamma in (1, 2)]
    looks(runs, {}, *focal, {"optimizer": {"_target_": "torch.optim.SGD", "momentum": 0.9}})
    assert [
        [part for part in setup(row) if part not in ("strong recipe", "1 view")] for row in runs.rows()
    ] == [
        [],
        ["loss lab.Focal", "loss.gamma=1"],
        ["loss lab.Focal", "loss.gamma=2"],
        ["optimizer torch.optim.SGD"],
    ]


def test_a_users_sampler_is_not_called_uniform(runs):
    def own(target, frames):
        return {"sampler": {"name": "custom", "_target_": target, "frames": frames, "views": 1}}

    looks(runs, own("a.Peaks", 8), own("b.Peaks", 8), own("a.Peaks", 16))
    (table,) = runs.board().tables
    assert [(row.sampling, row.differences) for row in table.rows] == [
        ("8 Peaks", ["sampler._target_=a.Peaks"]),
        ("8 Peaks", ["sampler._target_=b.Peaks"]),
        ("16 Peaks", []),
    ]
    assert grids(table) == []


def test_rows_with_other_settings_never_look_the_same(runs):
    rng = np.random.default_rng(0)
    keys = "model.revision model.options.head model.inputs loss.gamma dataset.view pose.trim trainer.patience"
    for seed in range(60):
        config = {"model": {"name": "net"}} | ({"code": "abc"} if rng.random() < 0.2 else {})
        for key in rng.choice(keys.split(), rng.integers(3)):
            section, _, name = key.partition(".")
            config.setdefault(section, {})[name] = int(rng.integers(2))
        runs.add(range(9), config=config, seed=seed, manifest=runs.manifest(test=range(12), val=()))
    rows = runs.rows()
    assert len({tuple(setup(row)) for row in rows}) == len(rows) > 20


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
