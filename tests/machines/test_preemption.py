"""Checkpoints inside an epoch."""

from contextlib import suppress

import torch

from slr_bench.cli.composing import compose
from slr_bench.machine import usable_cores
from slr_bench.results.record import read_record
from slr_bench.runs import fitting
from slr_bench.runs.method import Once, Turn
from slr_bench.runs.planning import Order, method_for, plan_jobs
from slr_bench.runs.state import save_record
from slr_bench.sweep.processes import execute
from slr_bench.training.checkpoints import write_checkpoint
from slr_bench.training.hardware import Hardware


def test_stopped_after_every_step_a_run_ends_as_an_undisturbed_one(tiny, tiny_run, monkeypatch, capsys):
    settings = compose([*tiny, "trainer.mid_epoch_seconds=0", "trainer.device=cpu"])[0].settings()
    (job,) = plan_jobs([Order(method_for(settings, Once()), "")], Once())
    job.folder.mkdir(parents=True)
    save_record(job.folder, job.record)

    def write_and_stop(*arguments):
        write_checkpoint(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(fitting, "write_checkpoint", write_and_stop)
    hardware = Hardware.claim("cpu", 0, precision="auto", cores=usable_cores())
    for start in range(5):
        torch.manual_seed(start)
        with suppress(KeyboardInterrupt):
            execute(job, hardware, Turn())

    said = [line.partition("resuming after ")[2] for line in capsys.readouterr().err.splitlines()]
    assert list(filter(None, said)) == [
        f"step {step} of epoch {epoch}" for epoch in (1, 2) for step in (1, 2)
    ]
    assert job.folder.name == tiny_run.name
    for name in ("model.safetensors", "predictions.csv"):
        assert (job.folder / name).read_bytes() == (tiny_run / name).read_bytes()
    own, calm = (
        [epoch.model_dump(exclude={"seconds"}) for epoch in read_record(run).history]
        for run in (job.folder, tiny_run)
    )
    assert own == calm
