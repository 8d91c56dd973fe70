"""Running jobs side by side on this machine's devices, each at most once."""

import os
import tempfile
import time
import uuid
from collections.abc import Sequence
from contextlib import ExitStack
from multiprocessing.connection import wait
from pathlib import Path
from typing import NamedTuple

import torch
from filelock import FileLock, Timeout

from slr_bench.console import console
from slr_bench.errors import InputError
from slr_bench.machine import is_leader, shared_cores, started_ranks, usable_cores
from slr_bench.models.runtime import device_kind
from slr_bench.plugins import remember_as_own
from slr_bench.results.record import Record
from slr_bench.runs.locating import BACKUP_FILE
from slr_bench.runs.method import Job, Turn
from slr_bench.runs.provenance import now
from slr_bench.runs.state import ERROR_FILE, has_model, is_done, repair, save_record, saved_record
from slr_bench.sweep.processes import JobProcesses, Place
from slr_bench.training.checkpoints import CHECKPOINT_FILE

_KEPT_ON_RESUMING = ("history", "date", "label", "display_name")


class Slots(NamedTuple):
    """`jobs` jobs run at once, each with `width` devices to itself unless there are too few."""

    jobs: int
    width: int
    gpus: int

    @classmethod
    def available(cls, jobs: Sequence[Job]) -> "Slots":
        on_gpu = [job for job in jobs if device_kind(job.settings.trainer.device) == "cuda"]
        width, gpus = (
            max(job.settings.trainer.devices for job in jobs),
            torch.cuda.device_count() if on_gpu else 0,
        )
        if on_gpu and width > gpus and not started_ranks():
            raise InputError(f"trainer.devices={width}, but there are {gpus} GPUs here. Ask for fewer.")
        count = jobs[0].settings.sweep.parallel or max(1, gpus // width)
        # On a CPU the thread count affects rounding, so it must not depend on how many jobs are left.
        return cls(min(count, len(jobs)) if on_gpu else count, width, gpus)

    def places(self, job: Job, slot: int, scratch: Path) -> list[Place]:
        kind, ranks = device_kind(job.settings.trainer.device), job.settings.trainer.devices
        if started_ranks():
            rank, local, neighbours = (
                int(os.environ[key]) for key in ("RANK", "LOCAL_RANK", "LOCAL_WORLD_SIZE")
            )
            cores = min(usable_cores(), max(1, shared_cores() // neighbours))
            return [Place(kind, local % max(self.gpus, 1), cores, rank, ranks, "env://")]
        cores, meeting = max(1, usable_cores() // (self.jobs * ranks)), (scratch / uuid.uuid4().hex).as_uri()
        indices = [(slot * self.width + rank) % max(self.gpus, 1) for rank in range(ranks)]
        return [Place(kind, index, cores, rank, ranks, meeting) for rank, index in enumerate(indices)]


def run_jobs(turns: Sequence[tuple[Job, Turn]]) -> None:
    """Run what is left to do. A job that another process holds is put off, and looked at again later."""
    done = {job.folder: job for job, turn in turns if is_done(job, turn)}
    confirm_done(list(done.values()), len(turns))
    waiting = [(job, turn) for job, turn in turns if job.folder not in done]
    if not waiting:
        return
    slots, total, held_elsewhere = Slots.available([job for job, _ in waiting]), len(waiting), set()
    active: dict[int, tuple[Job, JobProcesses, ExitStack]] = {}
    began, ended = time.monotonic(), 0
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as everything:
        while waiting or active:
            for job, turn in list(waiting):
                slot = next((slot for slot in range(slots.jobs) if slot not in active), None)
                if slot is None:
                    break
                stack = everything.enter_context(ExitStack())
                if is_leader() and not _lock(job, stack):
                    if job.folder not in held_elsewhere:
                        console.print(f"{job.record.name}: another process is working on it")
                    held_elsewhere.add(job.folder)
                    continue
                waiting.remove((job, turn))
                if is_done(job, turn):
                    total -= 1
                    stack.close()
                    continue
                if is_leader():
                    _begin(job, stack)
                turn = turn._replace(show_progress=min(slots.jobs, total) == 1)
                processes = JobProcesses(job, turn, slots.places(job, slot, Path(scratch)))
                stack.callback(processes.kill)
                active[slot] = job, processes, stack
            wait(
                [sentinel for _, processes, _ in active.values() for sentinel in processes.sentinels],
                timeout=0.5,
            )
            for slot, (job, processes, stack) in list(active.items()):
                if processes.ended():
                    stack.close()
                    del active[slot]
                    ended += 1
                    _announce(job, ended, total, time.monotonic() - began)


def confirm_done(jobs: Sequence[Job], total: int) -> None:
    if jobs and is_leader():
        for job in jobs:
            _confirm(job)
        console.print(f"{len(jobs)} of {total} runs are already done.")


def _confirm(job: Job) -> None:
    """A run that is asked for again takes the labels that it is now given, and its code is the user's."""
    if job.method.trains:
        remember_as_own(job.folder, [job.record.config, job.settings.sampler.model_dump()])
    record = saved_record(job)
    if record and (named := _with_labels(record, job)) != record:
        save_record(job.folder, named)
    for part in job.parts:
        _confirm(part)


def _with_labels(record: Record, job: Job) -> Record:
    given = job.record.model_dump(include={"label", "display_name"}, exclude_none=True)
    texts = {"title": job.manifest.title, "caveat": job.manifest.caveat}  # an empty one takes it away
    data = record.data.model_copy(update={k: text or None for k, text in texts.items() if text is not None})
    return record.model_copy(update={**given, "data": data})


def _lock(job: Job, stack: ExitStack) -> bool:
    lock = FileLock(job.output / ".locks" / job.record.name)
    try:
        stack.enter_context(lock.acquire(blocking=False))
    except Timeout:
        return False
    return True


def _begin(job: Job, stack: ExitStack) -> None:
    def tidy() -> None:
        for partial in job.folder.glob(".*.part"):  # left by a kill
            partial.unlink()

    job.folder.mkdir(exist_ok=True)
    tidy()
    stack.callback(tidy)
    (job.folder / ERROR_FILE).unlink(missing_ok=True)
    for each in (job, *job.parts):
        each.folder.mkdir(exist_ok=True)
        repair(each)
    trained = all(has_model(each.folder) for each in (job, *job.parts))
    record, saved = job.record.model_copy(update={"date": now()}), saved_record(job)
    if saved and saved.status == "finished" and trained:  # only its scores are wanted
        record = saved.model_copy(update={"command": record.command})
    elif saved and (job.folder / CHECKPOINT_FILE).exists():
        kept = {key: getattr(saved, key) or getattr(record, key) for key in _KEPT_ON_RESUMING}
        record = record.model_copy(update=kept)
    else:
        (job.folder / BACKUP_FILE).unlink(missing_ok=True)
    save_record(job.folder, record)
    _confirm(job)


def _announce(job: Job, ended: int, total: int, seconds: float) -> None:
    record = saved_record(job)
    if record and is_leader():
        outcome = record.status + (f": {record.error}" if record.error else "")
        if "val" in record.metrics:
            outcome += f", val {record.metrics['val'].brief()}"
        left = f", about {seconds / ended * (total - ended) / 60:.1f} min left" if ended < total else ""
        console.print(f"[{ended}/{total}] {record.name} {outcome}{left}")
