"""A dry run: what a sweep would do, and roughly what it would cost."""

from collections.abc import Sequence

from slr_bench.console import duration
from slr_bench.runs.method import Job, Once
from slr_bench.runs.state import is_done, saved_record
from slr_bench.sweep.scheduling import Slots

_CHECKPOINT_COPIES = 5  # the weights, their average, the selected ones and AdamW's two moments


def print_plan(jobs: Sequence[Job]) -> None:
    seconds, weights, done, once = 0.0, [], 0, Once()
    for job in jobs:
        record, finished, left = saved_record(job), is_done(job), 0.0
        status: str = record.status if record else "new"
        status = "to be completed" if status == "finished" and not finished else status
        done += finished
        if not finished and (work := job.method.estimate(job, len(record.history if record else []), once)):
            left = work.seconds
            seconds += left
            weights.append(work.weight_bytes)
        print(f"{job.record.name}  {status}" + (f"  {duration(left)}" if left else ""))
    print(f"{len(jobs)} runs: {done} done, {len(jobs) - done} to do.")
    if weights:
        slots = Slots.available(jobs)
        disk = sum(weights) + _CHECKPOINT_COPIES * max(weights) * slots.jobs
        seconds /= max(1, slots.gpus // slots.width)
        print(f"Time: about {duration(seconds)} of model steps on this machine, without loading.")
        print(
            f"Disk: about {disk / 1e6:,.0f} MB of runs and {_cache_bytes(jobs) / 1e6:,.0f} MB of frame cache."
        )


def _cache_bytes(jobs: Sequence[Job]) -> float:
    caches = {(job.inputs.cache_key, job.settings.dataset.root): job for job in jobs}
    return sum(job.inputs.cache_bytes(job.manifest.samples) for job in caches.values())
