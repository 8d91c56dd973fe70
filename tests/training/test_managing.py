"""Labelling, moving, stopping early, tuning without the test split, and mirroring to TensorBoard."""

import shutil

import numpy as np
import pytest

import slr_bench
from slr_bench.pose.keypoints import Keypoints
from slr_bench.pose.readers import write_npz
from slr_bench.results.predictions import read_predictions
from slr_bench.results.record import Epoch


def test_a_moved_run_is_found_and_takes_a_new_label(tiny, tiny_run, tmp_path):
    moved = shutil.copytree(tiny_run, tmp_path / "runs/paper/best one")
    (found,) = slr_bench.train(*tiny, "label=таблица 1, left", "display_name=3")
    assert (found.folder, found.record.name) == (moved, tiny_run.name)
    assert (found.record.label, found.record.display_name) == ("таблица 1, left", "3")
    assert slr_bench.train(*tiny) == [found]


def test_a_folder_that_was_given_another_runs_name_is_not_taken_for_it(tiny, tiny_run, tmp_path):
    (other,) = slr_bench.train(*tiny, "seed=1")
    other.folder.rename(tmp_path / "runs" / tiny_run.name)
    again = slr_bench.train(*tiny, "seed=0,1")
    assert [result.record.config["seed"] for result in again] == [0, 1]
    assert again[1].record == other.record


def test_the_test_split_waits_until_a_run_is_chosen(tiny, tiny_run, own_table, tmp_path, monkeypatch):
    monkeypatch.setenv("SLR_BENCH_CACHE", str(tmp_path / "cache"))
    (tuned,) = slr_bench.train(*tiny, "trainer.score_test=false")
    assert list(tuned.metrics) == list({row.split for row in read_predictions(tuned.folder)}) == ["val"]
    assert len(list(tmp_path.glob("cache/frames/*/*/*"))) == 18  # no test clip was decoded
    (scored,) = slr_bench.evaluate(tuned.folder, *tiny[1:3])
    assert read_predictions(scored.folder) == read_predictions(tiny_run)
    (whole,) = slr_bench.train(*tiny)
    assert (whole.folder, whole.record.history) == (tuned.folder, tuned.record.history)
    assert read_predictions(whole.folder) == read_predictions(tiny_run)


def test_a_run_with_nothing_to_score_still_finishes(tiny):
    (result,) = slr_bench.train(*tiny, "trainer.score_test=false", "dataset.protocol=trainval")
    assert (result.record.status, result.metrics) == ("finished", {})


def test_patience_ends_training_and_tensorboard_gets_its_curves(tiny):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    chosen = ["trainer.epochs=200", "trainer.patience=2", "recipe.lr=0.3", "recipe.warmup=0"]
    (result,) = slr_bench.train(*tiny, *chosen, "logger=tensorboard")
    history = result.record.history
    assert result.record.selected_epoch == max(history, key=Epoch.merit).epoch == len(history) - 2 < 198
    events = EventAccumulator(str(result.folder / "tensorboard")).Reload()
    assert [e.value for e in events.Scalars("train_loss")] == pytest.approx([e.train_loss for e in history])
    assert events.Scalars("test/top1")[0].value == pytest.approx(result.metrics["test"].top1)


def test_a_pose_run_counts_its_clips_with_no_person_and_refuses_a_split_of_them(tmp_path):
    rng, lines = np.random.default_rng(0), ["path,label,split"]

    def write(number, *, person):
        points = rng.random((6 + number, 75, 3), np.float32) * (1 if person else np.nan)
        write_npz(tmp_path / f"{number}.npz", Keypoints(points, np.arange(len(points) + 1) / 25, 1.0))

    for number, split in enumerate(["train"] * 4 + ["val"] * 2 + ["test"] * 2):
        write(number, person=number not in (0, 1, 6))
        lines.append(f"{number}.npz,{'ab'[number % 2]},{split}")
    (tmp_path / "clips.csv").write_text("\n".join(lines))
    overrides = f"dataset=csv dataset.root={tmp_path} model=pose_conv trainer.epochs=1 output={tmp_path}/runs"
    assert slr_bench.train(*overrides.split())[0].record.data.no_person == 3
    write(7, person=False)
    with pytest.raises(slr_bench.InputError, match="No person was found in any of the 2 test clips"):
        slr_bench.train(*overrides.split())
