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
from slr_bench.machine import is_leader, started_ranks, usable_cores
from slr_bench.models.runtime import device_kind
from slr_bench.results.record import write_record
from slr_bench.runs.planning import Job, Turn
from slr_bench.sweep.processes import ERROR_FILE, JobProcesses, Place
from slr_bench.training.checkpoints import CHECKPOINT_FILE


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
            cores = min(usable_cores(), max(1, (os.cpu_count() or 1) // neighbours))
            return [Place(kind, local % max(self.gpus, 1), cores, rank, ranks, "env://")]
        cores, meeting = max(1, usable_cores() // (self.jobs * ranks)), (scratch / uuid.uuid4().hex).as_uri()
        indices = [(slot * self.width + rank) % max(self.gpus, 1) for rank in range(ranks)]
        return [Place(kind, index, cores, rank, ranks, meeting) for rank, index in enumerate(indices)]


def run_jobs(turns: Sequence[tuple[Job, Turn]]) -> None:
    """Run what is left to do. A job that another process holds is put off, and looked at again later."""
    waiting = [(job, turn) for job, turn in turns if not _done(job, turn)]
    if len(waiting) < len(turns) and is_leader():
        console.print(f"{len(turns) - len(waiting)} of {len(turns)} runs are already done.")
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
                if _done(job, turn):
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


def _done(job: Job, turn: Turn) -> bool:
    record = job.saved_record()
    if record is None:
        return False
    far_enough = turn.until_epoch is not None and len(record.history) >= turn.until_epoch
    return record.status == "finished" or (record.status == "stopped" and far_enough)


def _lock(job: Job, stack: ExitStack) -> bool:
    lock = FileLock(job.folder.parent / ".locks" / job.folder.name)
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
    saved = job.saved_record() if (job.folder / CHECKPOINT_FILE).exists() else None
    write_record(job.folder, job.record.model_copy(update={"history": saved.history if saved else []}))


def _announce(job: Job, ended: int, total: int, seconds: float) -> None:
    record = job.saved_record()
    if record and is_leader():
        outcome = record.status + (f": {record.error}" if record.error else "")
        if "val" in record.metrics:
            outcome += f", val {record.metrics['val'].brief()}"
        left = f", about {seconds / ended * (total - ended) / 60:.1f} min left" if ended < total else ""
        console.print(f"[{ended}/{total}] {record.name} {outcome}{left}")
