"""Repeating a command mends a damaged run, with no more work than that takes."""

import json
import shutil

import pytest
import torch

import slr_bench
from slr_bench.cli import run
from slr_bench.results.record import read_record
from slr_bench.training.checkpoints import verify_checkpoint, write_checkpoint


def zero_a_part(path):
    content = bytearray(path.read_bytes())
    start, count = len(content) // 8, min(4096, len(content) // 4)
    assert any(content[start : start + count])
    content[start : start + count] = bytes(count)
    path.write_bytes(content)


def empty(path):
    path.write_bytes(b"")


@pytest.fixture
def folder(tiny_run, tmp_path):
    return shutil.copytree(tiny_run, tmp_path / "runs" / tiny_run.name)


@pytest.mark.parametrize(
    ("name", "damage", "trains"),
    [
        ("result.json", empty, False),
        ("predictions.csv", zero_a_part, False),
        ("scores.npz", zero_a_part, False),
        ("seen_clips.json", empty, False),
        ("model.safetensors", zero_a_part, True),
        ("model.json", empty, True),
    ],
)
def test_a_damaged_file_is_set_aside_and_made_again(tiny, tiny_run, folder, name, damage, trains):
    damage(folder / name)
    damaged = (folder / name).read_bytes()
    assert run(["train", *tiny]) == 0
    assert (folder / ".damaged" / name).read_bytes() == damaged
    for whole in ("model.safetensors", "model.json", "predictions.csv", "seen_clips.json"):
        assert (folder / whole).read_bytes() == (tiny_run / whole).read_bytes()
    record, original = read_record(folder), read_record(tiny_run)
    assert (record.metrics, record.history != original.history) == (original.metrics, trains)


def test_a_record_with_no_copy_is_trained_again_and_the_other_jobs_go_on(tiny, folder):
    (folder / "result.backup.json").unlink()
    empty(folder / "result.json")
    assert [result.record.status for result in slr_bench.train(*tiny, "seed=0,1")] == ["finished"] * 2


def test_a_later_releases_files_and_deleted_weights_are_left_alone(tiny, folder, capsys):
    (folder / "model.safetensors").unlink()
    assert run(["train", *tiny]) == 0
    assert "already done" in capsys.readouterr().err
    (folder / "result.json").write_text(json.dumps({"format_version": 99}))
    assert run(["train", *tiny]) == 2
    assert "Upgrade slr-bench" in capsys.readouterr().err
    assert not (folder / ".damaged").exists()


@pytest.mark.parametrize("place", [0, 0.3, 0.5, 0.999])
def test_zeros_anywhere_in_a_checkpoint_are_noticed(tmp_path, place):
    write_checkpoint(tmp_path, {"weights": torch.rand(100_000)})
    verify_checkpoint(tmp_path)
    content = bytearray((tmp_path / "checkpoint.pt").read_bytes())
    start = int(place * (len(content) - 4096))
    content[start : start + 4096] = bytes(4096)
    (tmp_path / "checkpoint.pt").write_bytes(content)
    with pytest.raises(slr_bench.InputError, match="damaged"):
        verify_checkpoint(tmp_path)


def test_an_unfinished_run_can_be_used_and_its_damaged_checkpoint_is_not_resumed(
    tiny, tiny_run, small_table, tmp_path
):
    sweep = slr_bench.train(*tiny, "recipe.lr=0.001,0.03", "trainer.epochs=4", "sweep.halving=true")
    (stopped,) = (result for result in sweep if result.record.status == "stopped")
    assert slr_bench.Recognizer.load(stopped.folder).predict(small_table.with_name("red0.mp4"))
    (scored,) = slr_bench.evaluate(stopped.folder, tiny[1], f"output={tmp_path / 'scored'}")
    assert scored.metrics["val"].top1 == stopped.record.history[0].val_top1
    assert scored.record.config["unfinished"]

    zero_a_part(stopped.folder / "checkpoint.pt")
    same = [f"recipe.lr={stopped.record.config['recipe']['lr']}", "trainer.epochs=4"]
    (finished,) = slr_bench.train(*tiny, *same)
    assert (stopped.folder / ".damaged/checkpoint.pt").exists()
    assert finished.record.history[0].seconds != stopped.record.history[0].seconds
    assert finished.record.history[0].train_loss == stopped.record.history[0].train_loss
