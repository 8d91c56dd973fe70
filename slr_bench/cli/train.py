"""`slr-bench train`."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from omegaconf import DictConfig

from slr_bench.cli.composing import Composed, compose, current_job, is_launcher_override, launch
from slr_bench.cli.overrides import shareable_command
from slr_bench.console import never_fail_to_print
from slr_bench.errors import InputError
from slr_bench.machine import is_leader, started_ranks
from slr_bench.sweep.processes import job_context

if TYPE_CHECKING:
    from slr_bench.runs.method import Job


def train(arguments: Sequence[str]) -> int:
    return conclude(train_jobs(arguments))


def train_jobs(arguments: Sequence[str]) -> list["Job"]:
    """Run what the arguments ask for. A dry run, or a question that Hydra answers, gives no jobs."""
    launched = any(map(is_launcher_override, arguments))
    planned = _plan(compose(arguments), runs_here=not launched)
    jobs = [job for job, _ in planned]
    if not jobs:
        return []
    from slr_bench.sweep.dry_run import print_plan
    from slr_bench.sweep.halving import run_sweep

    if jobs[0].settings.sweep.dry_run:
        print_plan(jobs)
        return []
    if launched:
        _launch(planned, arguments)
    else:
        run_sweep(jobs)
    return jobs


def _plan(composed: Sequence[Composed], *, runs_here: bool = True) -> list[tuple["Job", Composed]]:
    if started_ranks():
        if len(composed) > 1:
            raise InputError("torchrun runs one job. Sweep with trainer.devices=N, or hydra/launcher=slurm.")
        for job in composed:
            job.config["trainer"]["devices"] = started_ranks()
    settings = [job.settings() for job in composed]
    if not settings:
        return []
    if not settings[0].sweep.dry_run:
        job_context()  # its imports run beside ours
    from slr_bench.runs.method import Once
    from slr_bench.runs.planning import Order, method_for, plan_jobs
    from slr_bench.sweep.devices import check_devices

    if runs_here:
        check_devices(own.trainer.device for own in settings)
    once = Once()
    orders = [
        Order(method_for(own, once), shareable_command("train", job.overrides))
        for own, job in zip(settings, composed, strict=True)
    ]
    asked = {order.method: job for order, job in zip(orders, composed, strict=True)}
    return [(job, asked[job.method]) for job in plan_jobs(orders, once, decode=not settings[0].sweep.dry_run)]


def _launch(planned: Sequence[tuple["Job", Composed]], arguments: Sequence[str]) -> None:
    """Hand the unfinished jobs, checked and with their frames cached, to a launcher such as submitit's."""
    from slr_bench.plugins.transfer import defined_in_main
    from slr_bench.runs.state import is_done
    from slr_bench.sweep.halving import sweep_name
    from slr_bench.sweep.scheduling import confirm_done

    jobs = [job for job, _ in planned]
    if jobs[0].settings.sweep.halving:
        raise InputError("sweep.halving runs on one machine. Drop it, or the launcher.")
    if names := [name for job in jobs for name in defined_in_main(job.record.config)]:
        raise InputError(f"A launcher's jobs import their code, so move {names[0]} into a module.")
    done = {job.folder: job for job in jobs if is_done(job)}
    confirm_done(list(done.values()), len(jobs))
    if len(done) == len(jobs):
        return
    group = sweep_name(jobs)

    def task(config: DictConfig) -> None:
        _run_launched(config, group)

    try:
        launch(task, arguments, [composed for job, composed in planned if job.folder not in done])
    except RuntimeError as error:  # the launcher has lost a job, and others may still be running
        raise InputError(
            f"{error}\nRepeat the command to go on; runs that are under way are waited for."
        ) from None


def _run_launched(config: DictConfig, group: str) -> None:
    from slr_bench.sweep.halving import run_sweep

    if config.trainer.devices > 1 and ("SLURM_JOB_ID" in os.environ or "SUBMITIT_EXECUTOR" in os.environ):
        import submitit

        tasks = submitit.JobEnvironment().num_tasks
        if tasks not in (1, config.trainer.devices):
            raise InputError(f"The launcher started {tasks} tasks. Set trainer.devices={tasks}.")
        if tasks > 1:
            submitit.helpers.TorchDistributedEnvironment().export(set_cuda_visible_devices=False)
    run_sweep([job for job, _ in _plan([current_job(config)])], group=group)


def conclude(jobs: Sequence["Job"]) -> int:
    """Print the table and the report's path, and return the exit code."""
    if not jobs:
        return 0
    from slr_bench.reports import write_report
    from slr_bench.runs.state import has_failed, with_parts
    from slr_bench.sweep.halving import sweep_name

    if not is_leader():
        return 0
    never_fail_to_print()  # for slr_bench.train, in a script whose output is redirected
    out = jobs[0].output / "reports" / sweep_name(jobs)
    print(f"\nLeaderboard: {write_report([job.folder for job in with_parts(jobs)], out)}")
    return int(any(map(has_failed, jobs)))
