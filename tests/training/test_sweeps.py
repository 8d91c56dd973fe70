"""Sweeps that are repeated, interrupted, launched elsewhere, or whose jobs fail."""

import os
import random
import shutil
import signal
import subprocess
import sys
import time

import pytest

from slr_bench.cli import run
from slr_bench.results.record import read_record

KILLS = int(os.environ.get("SLR_BENCH_KILLS", 3))
COMMAND = [sys.executable, "-m", "slr_bench", "train"]


def records(output):
    return {path.parent: read_record(path.parent) for path in sorted(output.glob("*/result.json"))}


def stamps(output):
    return {path.parent: path.stat().st_mtime_ns for path in output.glob("*/result.json")}


def wait_for(condition, process, every=0.02):
    while not condition():
        assert process.poll() is None, "the command ended too soon"
        time.sleep(every)


def sabotage(tmp_path, body):
    """An environment in which `body` runs at the start of each job, with `seed` set."""
    (tmp_path / "hook").mkdir(exist_ok=True)
    (tmp_path / "hook" / "sitecustomize.py").write_text(
        "import os, sys\n"
        "def watch(frame, event, _):\n"
        "    if frame.f_code.co_name == 'execute' and 'job' in frame.f_locals:\n"
        "        sys.setprofile(None)\n"
        "        seed = frame.f_locals['job'].settings.seed\n"
        f"        exec({body!r})\n"
        "os.register_at_fork(after_in_child=lambda: sys.setprofile(watch))\n"
    )
    return {**os.environ, "PYTHONPATH": str(tmp_path / "hook")}


def test_only_a_changed_setting_or_changed_data_makes_a_new_run(tiny, own_table, tmp_path):
    assert run(["train", *tiny]) == 0
    before = stamps(tmp_path / "runs")
    (tmp_path / "runs").rename(tmp_path / "moved")
    same = [
        f"output={tmp_path / 'moved'}",
        f"dataset.root={own_table}",
        "trainer.workers=1",
        "dataset.fps=25",
    ]
    assert run(["train", *tiny, *same]) == 0
    assert list(stamps(tmp_path / "moved").values()) == list(before.values())
    assert run(["train", *tiny, *same, "cache.quality=90"]) == 0
    own_table.with_name("red0.mp4").write_bytes(own_table.with_name("red1.mp4").read_bytes())
    assert run(["train", *tiny, *same]) == 0
    assert len(records(tmp_path / "moved")) == 3


def test_failures_stay_in_their_jobs_and_only_those_are_repeated(tiny, tmp_path):
    body = "if seed == 1: raise KeyError(os.getcwd() + '/boom')\nif seed == 2: os._exit(7)"
    first = subprocess.run(
        [*COMMAND, "-m", *tiny, "seed=0,1,2,3"], env=sabotage(tmp_path, body), capture_output=True, text=True
    )
    by_seed = {
        record.config["seed"]: (folder, record) for folder, record in records(tmp_path / "runs").items()
    }
    assert first.returncode == 1
    assert [by_seed[seed][1].error for seed in range(4)] == [
        None,
        "KeyError: 'boom', at sitecustomize.py:6",
        "The process ended with exit code 7.",
        None,
    ]
    assert "boom" in first.stdout
    assert "exit code 7" in " ".join(first.stdout.split())
    assert "Traceback" in (by_seed[1][0] / "error.log").read_text()
    before = stamps(tmp_path / "runs")
    assert run(["train", "-m", *tiny, "seed=0,1,2,3"]) == 0
    assert {f for f, stamp in stamps(tmp_path / "runs").items() if stamp != before[f]} == {
        by_seed[1][0],
        by_seed[2][0],
    }
    assert {record.status for record in records(tmp_path / "runs").values()} == {"finished"}


def test_a_diverging_loss_fails_the_job(tiny, tmp_path):
    assert run(["train", *tiny, "recipe.lr=1e30"]) == 1
    (record,) = records(tmp_path / "runs").values()
    assert record.status == "failed"
    assert "Lower recipe.lr" in record.error


def test_killed_at_random_moments_a_run_ends_with_the_same_weights(tiny, tmp_path):
    epochs = 6 * KILLS + 20
    arguments = [
        *tiny,
        f"trainer.epochs={epochs}",
        "trainer.checkpoint_seconds=0",
        "dataset.protocol=trainval",
        "recipe.dropout=0.2",
    ]
    output, rng = tmp_path / "runs", random.Random(0)
    assert run(["train", *arguments, f"output={tmp_path / 'calm'}"]) == 0
    (calm,) = records(tmp_path / "calm")
    epoch_seconds = min(epoch.seconds for epoch in read_record(calm).history)
    checkpoint = output / calm.name / "checkpoint.pt"

    def saved():
        return checkpoint.stat().st_mtime_ns if checkpoint.exists() else 0

    for kill in range(KILLS):
        before, process = saved(), subprocess.Popen([*COMMAND, *arguments], start_new_session=True)
        wait_for(lambda before=before: saved() != before, process)
        time.sleep(rng.uniform(0, 2 * epoch_seconds))
        if kill % 3 == 0:  # in the middle of writing a checkpoint
            wait_for(lambda: any(checkpoint.parent.glob(".checkpoint*.part")), process, every=0.001)
        (os.kill if kill % 3 == 1 else os.killpg)(process.pid, signal.SIGKILL)
        process.wait()
    assert run(["train", *arguments]) == 0
    for name in ("model.safetensors", "predictions.csv"):
        assert (output / calm.name / name).read_bytes() == (calm / name).read_bytes()
    assert sorted(os.listdir(output / calm.name)) == sorted(os.listdir(calm))  # noqa: PTH208


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_stops_cleanly(tiny, tmp_path, number):
    arguments = [*COMMAND, *tiny, "trainer.epochs=5000", "trainer.checkpoint_seconds=0"]
    process = subprocess.Popen(arguments, start_new_session=True, stderr=subprocess.PIPE, text=True)
    wait_for(lambda: any(tmp_path.glob("runs/*/checkpoint.pt")), process)
    os.killpg(process.pid, number)
    errors = process.communicate(timeout=60)[1]  # returns only when the job's processes have gone too
    assert process.returncode == 128 + number
    assert "Repeat the command" in errors
    assert "Traceback" not in errors
    assert [record.status for record in records(tmp_path / "runs").values()] == ["running"]


def test_two_sweeps_share_the_work_and_never_a_run(tiny, tmp_path):
    environment = sabotage(
        tmp_path, f"print(seed, file=open({str(tmp_path / 'started')!r}, 'a'), flush=True)"
    )
    sweeps = [subprocess.Popen([*COMMAND, "-m", *tiny, "seed=0,1,2"], env=environment) for _ in range(2)]
    assert [sweep.wait() for sweep in sweeps] == [0, 0]
    assert sorted((tmp_path / "started").read_text().split()) == ["0", "1", "2"]


def test_a_dry_run_lists_the_jobs_and_writes_nothing(tiny, tmp_path, capsys):
    assert run(["train", *tiny]) == 0
    before = sorted(tmp_path.rglob("*"))
    assert run(["train", "-m", *tiny, "seed=0,1", "sweep.dry_run=true"]) == 0
    printed = capsys.readouterr().out
    assert all(part in printed for part in ("2 runs: 1 done, 1 to do", "Time: about", "Disk: about"))
    assert sorted(tmp_path.rglob("*")) == before


def test_halving_continues_the_best_on_validation_as_if_never_paused(tiny, tmp_path, capsys):
    sweep = ["train", "-m", *tiny, "trainer.epochs=8", "sweep.parallel=2"]
    assert run([*sweep, "recipe.lr=1e-9,1e-8,1e-7,0.003", "sweep.halving=true"]) == 0
    assert "The settings that won are recipe.lr=0.003:" in " ".join(capsys.readouterr().out.split())
    found = {record.config["recipe"]["lr"]: (f, record) for f, record in records(tmp_path / "runs").items()}
    folder, winner = found.pop(0.003)
    assert winner.status == "finished"
    assert [(record.status, record.metrics) for _, record in found.values()] == [("stopped", {})] * 3
    assert sorted(len(record.history) for _, record in found.values()) == [2, 2, 4]
    assert run([*sweep, "recipe.lr=0.003", f"output={tmp_path / 'whole'}"]) == 0
    assert (folder / "model.safetensors").read_bytes() == (
        tmp_path / "whole" / folder.name / "model.safetensors"
    ).read_bytes()


def test_two_ranks_and_two_jobs_give_two_records(tiny, tmp_path):
    assert run(["train", "-m", *tiny, "trainer.devices=2", "trainer.device=cpu", "seed=0,1"]) == 0
    assert [(r.cost.devices, r.metrics["test"].count) for r in records(tmp_path / "runs").values()] == [
        (2, 7)
    ] * 2


def test_torchrun_starts_the_ranks_of_one_job(tiny, tmp_path):
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--master-addr=127.0.0.1",
        "--nproc-per-node=2",
    ]
    done = subprocess.run(
        [*torchrun, "-m", "slr_bench", "train", *tiny, "trainer.device=cpu"],
        check=True,
        capture_output=True,
        text=True,
    )
    assert [(r.status, r.cost.devices) for r in records(tmp_path / "runs").values()] == [("finished", 2)]
    assert done.stdout.count("Leaderboard:") == 1


def test_submitit_runs_the_unfinished_jobs_and_the_sweep_ends_with_its_table(
    tiny, tiny_run, tmp_path, capsys
):
    pytest.importorskip("submitit")
    shutil.copytree(tiny_run, tmp_path / "runs" / tiny_run.name)
    assert run(["train", "-m", *tiny, "seed=0,1", "hydra/launcher=submitit_local"]) == 0
    assert [record.status for record in records(tmp_path / "runs").values()] == ["finished"] * 2
    assert len(list(tmp_path.glob("runs/.launches/*/.submitit/*/*_result.pkl"))) == 1
    printed = capsys.readouterr()
    assert "1 of 2 runs are already done" in printed.err
    assert "Leaderboard:" in printed.out


def test_wandb_without_a_key_or_a_terminal_writes_an_offline_run_for_each_job(tiny, tmp_path):
    pytest.importorskip("wandb")
    environment = {key: value for key, value in os.environ.items() if not key.startswith("WANDB_")}
    environment |= {
        "HOME": str(tmp_path),
        "WANDB_ERROR_REPORTING": "false",
        "WANDB_BASE_URL": "http://127.0.0.1:9",
    }
    subprocess.run(
        [*COMMAND, "-m", *tiny, "seed=0,1", "logger=wandb"],
        env=environment,
        stdin=subprocess.DEVNULL,
        check=True,
    )
    logs = [path.read_bytes() for path in tmp_path.glob("runs/*/wandb/offline-run-*/*.wandb")]
    (report,) = tmp_path.glob("runs/reports/*")
    assert len(logs) == 2
    assert all(word in log for log in logs for word in (b"val_top1", b"scores", report.name.encode()))


def test_a_broken_wandb_costs_no_run(tiny, tmp_path, monkeypatch):
    monkeypatch.setenv("WANDB_MODE", "no such mode")
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    assert run(["train", *tiny, "logger=wandb"]) == 0
    assert not any(tmp_path.glob("runs/*/wandb/*run*"))
