import json
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax

from slr_bench.cli import run as command
from slr_bench.errors import InputError
from slr_bench.reports.board import build_board
from slr_bench.reports.render.display import notes, setup
from slr_bench.reports.runs import check_run, load_runs
from slr_bench.results.calibration import calibrated
from slr_bench.results.fusion import fit_fusion, held_out_top1
from slr_bench.results.predictions import read_predictions
from slr_bench.results.record import Weights, read_record, write_record
from slr_bench.results.scores import read_scores, write_scored
from slr_bench.runs.fusing import fuse_runs


def weights(fusion):
    return [part.weight for part in fusion.record.parts]


def test_a_fusion_is_a_row_that_beats_its_parts_and_has_no_validation_score(runs):
    rgb = runs.scored("rgb", config={"sampler": {"frames": 16, "interval": 2, "views": 3}})
    (fusion,) = fuse_runs([rgb, runs.scored("hmm", scale=500)])
    assert fusion.folder.parent == runs.folder
    (table,) = runs.board().tables
    fused, *parts = table.rows
    assert (fused.model, setup(fused)) == ("fusion", ["of hmm + rgb 16 × 2"])
    assert (fused.verdict, [row.best_on_val for row in parts]) == ("ahead", [True] * 2)
    assert (fused.val, fused.best_on_val) == (None, False)
    assert "no validation score" in notes(table)[0]
    assert (fused.total_gflops, fused.cost.parameters) == (4 * 64, 2 * 34_500_000)


def test_a_fusion_named_as_a_model_takes_no_part_in_its_choice(runs):
    fuse_runs([runs.scored("a"), runs.scored("b")], name="a")
    assert [(row.fused, row.best_on_val) for row in runs.rows() if row.model == "a"] == [
        (True, False),
        (False, True),
    ]


def test_the_recorded_temperatures_and_weights_give_the_predictions(runs):
    (fusion,) = fuse_runs([runs.scored("a", 1), runs.scored("b", 2, scale=30)])
    parts = [(part, read_scores(runs.folder / part.name)) for part in fusion.record.parts]
    for row in read_predictions(fusion.folder):
        product = np.prod(
            [(calibrated(s[row.id], p.temperature) + 1e-3 / 12) ** p.weight for p, s in parts], 0
        )
        assert row.predicted == f"sign {product.argmax()}"
        assert row.score == pytest.approx(product.max() / product.sum(), abs=1e-5)


def test_test_clips_play_no_part_in_the_weights(runs):
    found = []
    for on_test in (0, 9):
        parts = runs.scored("a", 2), runs.scored("b", {"val": 1, "test": on_test})
        found += fuse_runs(parts)
    assert weights(found[0]) == weights(found[1])
    assert found[0].record.metrics["test"].top1 < found[1].record.metrics["test"].top1


def test_the_order_of_runs_classes_and_clips_does_not_matter(runs, tmp_path):
    a, manifest = runs.scored("a"), runs.manifest()
    (plain,) = fuse_runs([a, runs.scored("b")])
    turned = runs.scored("b", manifest=replace(manifest, classes=manifest.classes[::-1]))
    header, *lines = (turned / "predictions.csv").read_text().splitlines()
    (turned / "predictions.csv").write_text("\n".join([header, *lines[::-1]]))
    (other,) = fuse_runs([turned, a], output=tmp_path / "elsewhere")
    assert read_predictions(other.folder) == read_predictions(plain.folder)


def test_folds_and_seeds_are_fused_one_by_one_and_pool(runs):
    for fold in range(3):
        runs.scored("hmm", manifest=runs.fold(fold))
        for seed in (0, 1):
            runs.scored("net", manifest=runs.fold(fold), seed=seed)
    runs.scored("lost", manifest=runs.fold(0), status="failed")
    fusions = fuse_runs([runs.folder])
    assert [{run.record.data.fold for run in fusion.parts} for fusion in fusions] == [{0}, {1}, {2}] * 2
    fused = runs.rows()[0]
    assert (fused.model, fused.seeds, fused.folds, fused.score.clips) == ("fusion", 2, 3, 120)
    # Repeated, or fold by fold, the command makes the same runs and does not fuse its own output.
    assert [fusion.folder for fusion in fuse_runs([runs.folder])] == [fusion.folder for fusion in fusions]
    assert fuse_runs([run.folder for run in fusions[4].parts])[0].folder == fusions[4].folder


def test_parts_fine_tuned_fold_by_fold_pool_too(runs):
    parts = []
    for fold in range(3):
        source = runs.scored("base", manifest=runs.fold(fold))
        start = Weights(name=source.name, sha256=str(fold), mean=(0, 0, 0), std=(1, 1, 1))
        config = {"model": {"name": "tuned", "weights": source.name}}
        parts += [runs.scored("tuned", manifest=runs.fold(fold), weights=start, config=config)]
        parts += [runs.scored("other", manifest=runs.fold(fold))]
    fuse_runs(parts)
    assert [row.folds for row in runs.rows()] == [3] * 4


def test_seeds_of_one_setting_make_an_ensemble(runs):
    (fusion,) = fuse_runs([runs.scored("net", seed=seed) for seed in range(3)])
    assert (fusion.record.config["seed"], len(fusion.record.parts)) == ("0+1+2", 3)


def test_a_fusion_can_be_fused_and_no_model_is_counted_twice(runs):
    a, b, c = (runs.scored(model, 1.5) for model in "abc")
    (inner,) = fuse_runs([a, b])
    (outer,) = fuse_runs([inner.folder, c])
    assert outer.record.metrics["test"].top1 > inner.record.metrics["test"].top1
    assert (setup(runs.rows()[0]), outer.record.cost.gflops) == (["of c + (a + b)"], 3 * 64)
    assert fuse_runs([inner.folder, a])[0].record.cost is None


def test_a_part_with_fewer_training_clips_makes_the_fusion_partial(runs):
    fewer = runs.manifest().without({"03000": "broken"})
    (fusion,) = fuse_runs([runs.scored("a", manifest=fewer), runs.scored("b")])
    assert fusion.record.data.partial
    assert {row.signer for row in read_predictions(fusion.folder) if row.seen_signer} == {"s0"}


def test_parts_with_no_validation_split_get_equal_weights(runs, capsys):
    parts = [
        runs.scored(model, skill, manifest=runs.manifest(val=())) for model, skill in [("a", 3), ("b", 0)]
    ]
    assert command(["fuse", *map(str, parts)]) == 0
    assert "The weights are equal" in capsys.readouterr().out
    (folder,) = runs.folder.glob("*-fusion-*")
    record, scores = read_record(folder), list(map(read_scores, parts))
    assert (record.config["fusion"]["weights"], list(record.metrics)) == ("equal", ["test"])
    assert [(part.temperature, part.weight) for part in record.parts] == [(1, 0.5)] * 2
    for row in read_predictions(folder):
        mean = np.sqrt(np.prod([softmax(own[row.id]) + 1e-3 / 12 for own in scores], 0))
        assert row.score == pytest.approx(mean.max() / mean.sum(), abs=1e-5)
    assert "equal weights" in notes(runs.board().tables[0])[-1]


def test_a_fusion_for_tuning_has_no_test_scores_and_the_final_ones_weights(runs, tmp_path):
    a, b = runs.scored("a", 1), runs.scored("b", 2)
    (final,) = fuse_runs([a, b], output=tmp_path / "out")
    tuning = shutil.copytree(b, tmp_path / "tuning")
    rows, scores, record = (
        [r for r in read_predictions(b) if r.split == "val"],
        read_scores(b),
        read_record(b),
    )
    record.metrics = write_scored(tuning, rows, np.stack([scores[row.id] for row in rows]))
    write_record(tuning, record)
    (tuned,) = fuse_runs([a, tuning], output=tmp_path / "out")
    assert (tuned.record.parts, list(tuned.record.metrics)) == (final.record.parts, ["val"])
    assert read_predictions(tuned.folder) == [r for r in read_predictions(final.folder) if r.split == "val"]
    assert "optimistic" in notes(build_board(load_runs([tuned.folder])).tables[0])[-1]


def test_runs_for_tuning_in_a_folder_are_fused_only_among_themselves(runs):
    for model in "ab":
        runs.scored(model, manifest=runs.manifest(test=()))
    assert [run.split for run in fuse_runs([runs.folder])[0].parts] == ["val"] * 2
    final = {runs.scored(model) for model in "cd"}
    assert {run.folder for run in fuse_runs([runs.folder])[0].parts} == final


def test_cross_validation_takes_back_what_weights_gain_by_chance():
    rng = np.random.default_rng(0)
    labels, noise = rng.integers(0, 2, 20), list(rng.normal(size=(20, 20, 2)))
    fitted = np.mean(fit_fusion(noise, labels)(noise).argmax(1) == labels)
    assert held_out_top1(noise, labels) < fitted - 0.15
    assert held_out_top1([noise[0], noise[1] + 9 * np.eye(2)[labels]], labels) == 1


def without_scores(runs):
    folder = runs.scored("b")
    (folder / "scores.npz").unlink()
    return [folder]


def with_other_scores(runs):
    folder = runs.scored("b")
    shutil.copy(runs.scored("c") / "scores.npz", folder)
    return [folder]


def on(**changes):
    return lambda runs: [runs.scored("b", manifest=runs.manifest(**changes))]


REFUSED = {
    "only run to fuse": lambda runs: [runs.scored("a")],
    "different splits.*trained on the other's test": on(protocol="by_signer"),
    r"different splits \(wlasl100.*wlasl300": on(name="wlasl300"),
    "different classes": on(classes=("sign 0", "sign 1")),
    "different test clips: 1 are.*'00000'": on(test=range(1, 258)),
    "different val clips": on(val=range(1000, 1039)),
    "other bytes": on(digest="re-encoded"),
    "Only one of .* has validation clips": on(val=()),
    "scored no clips.*score_test=true": on(val=(), test=()),
    "slr-bench evaluate run=TRAINED_RUN": without_scores,
    "from another run": with_other_scores,
    "imported predictions": lambda runs: [runs.scored("b", config={"imported": True})],
    "is failed": lambda runs: [runs.scored("b", status="failed")],
    "is a ctc run": lambda runs: [runs.add_sentences("ctc", 0)],
    "3 seeds.*has 2": lambda runs: [
        runs.scored(m, seed=s) for m, s in zip("aabb", (1, 2, 0, 1), strict=True)
    ],
    "not a folder": lambda runs: [runs.folder / "none"],
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_cannot_be_fused_is_refused_and_nothing_is_written(runs, tmp_path, cause):
    with pytest.raises(InputError, match=cause):
        fuse_runs([runs.scored("a"), *REFUSED[cause](runs)], output=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("a0 b1", r"different folds \(0 against 1\)"),
        ("a0 a1", "different folds of one model"),
        ("a0 a1 b0", r"different folds \(0, 1 against 0\)"),
    ],
)
def test_folds_are_never_mixed(runs, given, cause):
    with pytest.raises(InputError, match=f"{cause}.*trained on the other's test clips"):
        fuse_runs([runs.scored(model, manifest=runs.fold(int(fold))) for model, fold in given.split()])


def test_the_command_needs_no_torch_and_the_one_it_records_repeats_it(runs, tmp_path, monkeypatch):
    parts = runs.scored("a"), runs.scored("b")
    script = "import sys; sys.modules['torch'] = None; from slr_bench.cli import main; main()"
    words = ["fuse", *parts, "--name", "Both/жест", "--out", tmp_path / "out"]
    said = subprocess.run([sys.executable, "-c", script, *words], check=True, capture_output=True, text=True)
    (folder,) = (tmp_path / "out").iterdir()
    assert str(folder) in said.stdout
    assert str(tmp_path) not in json.dumps(json.loads((folder / "result.json").read_bytes()))
    monkeypatch.chdir(runs.folder)
    assert command(shlex.split(read_record(folder).command)[1:]) == 0
    again, first = (
        read_record(at).model_dump(exclude={"date", "commit"}) for at in (runs.folder / folder.name, folder)
    )
    assert again == first


@pytest.mark.parametrize("name", ["result.json", "predictions.csv", "scores.npz"])
def test_a_damaged_fusion_is_made_again_but_a_damaged_part_stops_it(runs, name):
    part, _ = runs.scored("a"), runs.scored("b")
    (fusion,) = fuse_runs([runs.folder])
    rows, scores = read_predictions(fusion.folder), read_scores(fusion.folder)
    (fusion.folder / name).write_bytes(b"")
    assert [again.folder for again in fuse_runs([runs.folder])] == [fusion.folder]
    check_run(fusion.folder)
    assert read_predictions(fusion.folder) == rows
    np.testing.assert_equal(read_scores(fusion.folder), scores)
    (part / name).write_bytes(b"")
    with pytest.raises(InputError, match=f"{part.name}/{name} is damaged"):
        fuse_runs([runs.folder])


def test_the_recorded_command_works_after_every_folder_was_renamed(runs, monkeypatch):
    a, b = runs.scored("a"), runs.scored("b")
    (fusion,) = fuse_runs([a, b])
    for folder, name in (a, "pose"), (b, "rgb"), (fusion.folder, "both"):
        folder.rename(runs.folder / name)
    (runs.folder / "both" / "predictions.csv").unlink()
    monkeypatch.chdir(runs.folder)
    assert command(shlex.split(fusion.record.command)[1:]) == 0
    assert sorted(path.name for path in runs.folder.iterdir()) == ["both", "pose", "rgb"]
    check_run(runs.folder / "both")


def test_a_fusion_has_its_parts_precisions_and_no_cost_that_one_lacks(runs):
    a = runs.scored("a", environment={"precision": "float32"}, cost=runs.cost(gflops=None))
    fuse_runs([a, runs.scored("b", environment={"precision": "bfloat16"})])
    row = runs.rows()[0]
    assert (row.precision, row.cost.gflops, row.cost.latency_ms) == (["bfloat16+float32"], None, 24)
