"""A job's own processes, one for each device, so that whatever happens to it leaves the sweep standing."""

import multiprocessing
import os
import re
import signal
import sys
import threading
import traceback
from collections.abc import Sequence
from functools import cache
from multiprocessing.connection import wait
from typing import TYPE_CHECKING, Any, NamedTuple

from slr_bench.errors import InputError
from slr_bench.plugins import describe_error
from slr_bench.plugins.revisions import changed_files
from slr_bench.plugins.transfer import main_hidden, pack_definitions, unpack_definitions

if TYPE_CHECKING:
    from slr_bench.runs.method import Job, Turn
    from slr_bench.training.hardware import Hardware


_LESS_MEMORY = (
    "Lower trainer.micro_batch_size, which keeps the batch size, or set trainer.checkpoint_activations=true. "
    "For a model with batch norm, then lower trainer.batch_norm_size."
)


class Place(NamedTuple):
    kind: str  # of device
    number: int  # of the device
    cores: int
    rank: int = 0
    ranks: int = 1
    rendezvous: str = ""  # where the ranks meet


@cache
def job_context() -> Any:
    """On Linux, jobs are forked from a server that has imported torch once and has never used a device."""
    if sys.platform != "linux":
        return multiprocessing.get_context("spawn")
    from multiprocessing import forkserver

    os.environ["NO_ALBUMENTATIONS_UPDATE"] = os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1"
    # OpenMP's idle threads spin for so long by default that one more busy process slows a job tenfold.
    os.environ.setdefault("GOMP_SPINCOUNT", "5000")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["slr_bench.sweep.preloading"])
    forkserver.ensure_running()
    return context


class JobProcesses:
    def __init__(self, job: "Job", turn: "Turn", places: Sequence[Place]) -> None:
        self._job = job
        shared = dict(os.environ), pack_definitions(job.method.code)
        self._processes = [job_context().Process(target=_work, args=(job, turn, p, *shared)) for p in places]
        with main_hidden():
            for process in self._processes:
                process.start()

    @property
    def sentinels(self) -> list[int]:
        return [process.sentinel for process in self._processes if process.exitcode is None]

    def ended(self) -> bool:
        """One rank's death ends the others, which would wait for it for ever."""
        codes = [process.exitcode for process in self._processes]
        if code := next(filter(None, codes), None):
            self.kill()
            record_failure(self._job, _exit_cause(code))
        return bool(code) or None not in codes

    def kill(self) -> None:
        """Safe at any moment, since a run replaces its files whole."""
        for process in self._processes:
            process.kill()
            process.join()


def _exit_cause(code: int) -> str:
    if code > 0:
        return f"The process ended with exit code {code}."
    name = signal.Signals(-code).name
    hint = f" Often that is lack of memory. {_LESS_MEMORY}" if name == "SIGKILL" else ""
    return f"The process was ended by {name}.{hint}"


def record_failure(job: "Job", cause: str) -> None:
    """Keep the first cause, without the folders of any path in it, since records are shared."""
    from slr_bench.runs.state import ERROR_FILE, save_record, saved_record

    with (job.folder / ERROR_FILE).open("a", encoding="utf-8") as log:
        print(cause, file=log)
    record = saved_record(job) or job.record
    if record.status == "running":
        cause = re.sub(r"(?<![\w/:.])/(?:[^/\n'\":]+/)+", "", cause)
        save_record(job.folder, record.model_copy(update={"status": "failed", "error": cause}))


def _work(job: "Job", turn: "Turn", place: Place, environment: dict[str, str], definitions: bytes) -> None:
    os.environ.clear()
    os.environ.update(environment)
    for name in ("SIGINT", "SIGTERM", "SIGUSR2"):  # the sweep decides what a signal means
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()

    import torch

    from slr_bench.runs.state import ERROR_FILE
    from slr_bench.training.hardware import Hardware

    try:
        if changed := changed_files(job.source_files):
            raise InputError(
                f"{changed[0]} has changed since the sweep began, and this run is named for the code as it "
                "was. Repeat the command."
            )
        unpack_definitions(definitions)
        if place.ranks > 1:
            backend = "nccl" if place.kind == "cuda" else "gloo"
            torch.distributed.init_process_group(
                backend, place.rendezvous, rank=place.rank, world_size=place.ranks
            )
        precision = job.settings.trainer.precision
        execute(job, Hardware.claim(place.kind, place.number, precision=precision, cores=place.cores), turn)
        if place.ranks > 1:
            torch.distributed.destroy_process_group()
    except Exception as error:
        cause = str(error) if isinstance(error, InputError) else describe_error(error)
        if isinstance(error, torch.OutOfMemoryError):
            cause = f"The device ran out of memory. {_LESS_MEMORY}"
        record_failure(job, cause.strip().splitlines()[0])
        with (job.folder / ERROR_FILE).open("a", encoding="utf-8") as log:
            traceback.print_exc(file=log)
        sys.exit(1)


def execute(job: "Job", hardware: "Hardware", turn: "Turn") -> None:
    """Go on from the record that the sweep has put in the job's folder."""
    from slr_bench.results.record import read_record
    from slr_bench.runs.state import save_record
    from slr_bench.training.checkpoints import CHECKPOINT_FILE
    from slr_bench.training.cost import describe_environment

    record = hardware.gather(read_record(job.folder) if hardware.leads else None)[0]
    assert record
    if record.status != "finished":
        record.environment = describe_environment(hardware)
    job.method.run(job, record, hardware, turn)
    if hardware.leads:
        if job.inputs.digest(job.manifest.samples) != record.config.get("keypoints"):
            raise InputError("Its keypoint files have changed since the sweep began. Repeat the command.")
        save_record(job.folder, record)
        if record.status == "finished":
            (job.folder / CHECKPOINT_FILE).unlink(missing_ok=True)


def _end_with_parent() -> None:
    """The sweep holds the run's lock, so the run must not outlive it."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    wait([parent.sentinel])
    os._exit(1)
