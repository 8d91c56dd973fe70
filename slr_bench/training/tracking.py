"""Optional mirrors of a run. The local files are the record, so a mirror may fail freely."""

import netrc
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from slr_bench.console import console
from slr_bench.errors import needs_extra
from slr_bench.results.record import Epoch, Record


class Tracker:
    """Mirrors nothing."""

    def open(self, record: Record, folder: Path, group: str) -> None:
        pass

    def log(self, epoch: Epoch) -> None:
        pass

    def close(self, record: Record) -> None:
        pass


def _scores(record: Record) -> dict[str, dict[str, Any]]:
    return {split: metrics.model_dump(exclude={"common"}) for split, metrics in record.metrics.items()}


class _TensorBoard(Tracker):
    def open(self, record: Record, folder: Path, group: str) -> None:
        from torch.utils.tensorboard import SummaryWriter

        # A resumed run repeats the epochs after its last checkpoint.
        self._writer = SummaryWriter(folder / "tensorboard", purge_step=len(record.history) + 1)

    def log(self, epoch: Epoch) -> None:
        for name, value in epoch.model_dump(exclude={"epoch"}, exclude_none=True).items():
            self._writer.add_scalar(name, value, epoch.epoch)
        self._writer.flush()

    def close(self, record: Record) -> None:
        for split, scores in _scores(record).items():
            for name, value in scores.items():
                if isinstance(value, float):
                    self._writer.add_scalar(f"{split}/{name}", value, len(record.history))
        self._writer.close()


class _WandB(Tracker):
    def open(self, record: Record, folder: Path, group: str) -> None:
        import wandb

        self._run: Any = wandb.init(
            project=os.environ.get("WANDB_PROJECT", "slr-bench"),
            id=record.name.rpartition("-")[2],
            name=record.name,
            group=os.environ.get("WANDB_RUN_GROUP", group),
            config=record.config,
            dir=folder,
            resume="allow",
            mode=None if "WANDB_MODE" in os.environ or _has_key() else "offline",
            settings=wandb.Settings(login_timeout=1, silent=True, console="off"),
        )
        # Curves go by epoch, since a resumed run repeats the epochs after its last checkpoint.
        self._run.define_metric("*", step_metric="epoch")

    def log(self, epoch: Epoch) -> None:
        self._run.log(epoch.model_dump(exclude_none=True))

    def close(self, record: Record) -> None:
        import wandb

        if scores := _scores(record):
            rows = [[split, *values.values()] for split, values in scores.items()]
            self._run.log({"scores": wandb.Table(["split", *next(iter(scores.values()))], rows)})
        self._run.summary.update({"status": record.status, **scores})
        self._run.finish(exit_code=int(record.status == "running"))


def _has_key() -> bool:
    """Without a key W&B would ask for one, and a batch job would wait for ever."""
    named = os.environ.get("NETRC")
    for file in [named] if named else ["~/.netrc", "~/_netrc"]:  # the second is where Windows keeps it
        with suppress(OSError, RuntimeError, netrc.NetrcParseError):
            if any("wandb" in host for host in netrc.netrc(Path(file).expanduser()).hosts):
                return True
    return bool(os.environ.get("WANDB_API_KEY"))


_TRACKERS = {"none": Tracker, "tensorboard": _TensorBoard, "wandb": _WandB}


class _Harmless(Tracker):
    def __init__(self, logger: str) -> None:
        self._logger, self._inner = logger, _TRACKERS[logger]()

    @contextmanager
    def guarded(self) -> Iterator[Tracker]:
        try:
            yield self._inner
        except Exception as error:
            self._inner = Tracker()
            console.print(f"{self._logger} failed ({error!r}). The run goes on, and its record is complete.")

    def log(self, epoch: Epoch) -> None:
        with self.guarded() as tracker:
            tracker.log(epoch)


def check_logger(logger: str) -> None:
    """Each logger's package and extra have its name."""
    with needs_extra(logger):
        if _TRACKERS[logger] is not Tracker and not find_spec(logger):
            raise ModuleNotFoundError(name=logger)


@contextmanager
def tracking(logger: str, record: Record, folder: Path, *, group: str) -> Iterator[Tracker]:
    """The record is mirrored as it is when the block ends."""
    harmless = _Harmless(logger)
    with harmless.guarded() as tracker:
        tracker.open(record, folder, group)
    try:
        yield harmless
    finally:
        with harmless.guarded() as tracker:
            tracker.close(record)
