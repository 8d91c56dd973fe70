"""A sweep: all its jobs to the end, or by successive halving."""

import statistics
from collections import defaultdict
from collections.abc import Sequence

from slr_bench.console import console
from slr_bench.runs.method import Job, Turn
from slr_bench.runs.state import saved_record
from slr_bench.storage import value_digest
from slr_bench.sweep.scheduling import run_jobs

# After each of these shares of the schedule, the better half goes on. A large sweep costs 47% of its epochs.
_RUNGS = (0.25, 0.5, 0.75)


def sweep_name(jobs: Sequence[Job]) -> str:
    """The same whenever the same runs are asked for."""
    return f"{jobs[0].manifest.name}-{value_digest(sorted(job.record.name for job in jobs))[:6]}"


def run_sweep(jobs: Sequence[Job], *, group: str = "") -> None:
    """`group` names the sweep that the jobs are a part of."""
    if not jobs:
        return
    group = group or sweep_name(jobs)
    if jobs[0].settings.sweep.halving:
        for share in _RUNGS:
            turns = [(job, Turn(group, max(1, int(share * job.settings.trainer.epochs)))) for job in jobs]
            run_jobs(turns)
            jobs = _better_half(turns)
            console.print(f"After {share:.0%} of the epochs, {len(jobs)} of {len(turns)} runs go on.")
    run_jobs([(job, Turn(group)) for job in jobs])


def _better_half(turns: Sequence[tuple[Job, Turn]]) -> list[Job]:
    """Settings compete on the same data only, since one fold's validation clips are another's test clips.

    A setting's seeds are averaged, and go on or stop together.
    """
    contests: dict[str, dict[str, list[tuple[Job, float, float]]]] = defaultdict(lambda: defaultdict(list))
    for job, turn in turns:
        record = saved_record(job)
        if record and record.status != "failed" and record.history:  # hmm_gmm has no epochs, and is done
            history = record.history[: turn.until_epoch]
            score, loss, _ = max(epoch.merit() for epoch in history)
            contests[record.data.fingerprint][value_digest({**record.config, "seed": None})].append(
                (job, score, loss)
            )

    def mean_merit(seeds: list[tuple[Job, float, float]]) -> tuple[float, float]:
        return statistics.fmean(seed[1] for seed in seeds), statistics.fmean(seed[2] for seed in seeds)

    kept = []
    for settings in contests.values():
        ranked = sorted(settings.values(), key=mean_merit, reverse=True)
        kept += [job for seeds in ranked[: max(1, len(ranked) // 2)] for job, _, _ in seeds]
    return kept
