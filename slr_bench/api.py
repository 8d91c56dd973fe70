"""The commands `train` and `evaluate`, for scripts and notebooks."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from slr_bench.cli.evaluate import evaluate_jobs
from slr_bench.cli.train import conclude, train_jobs
from slr_bench.errors import RunsFailed
from slr_bench.results.record import AnyMetrics, Record, read_record

if TYPE_CHECKING:
    from slr_bench.runs.method import Job


@dataclass(frozen=True)
class Run:
    folder: Path
    record: Record

    @property
    def metrics(self) -> dict[str, AnyMetrics]:
        """By split."""
        return self.record.metrics

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        scores = "".join(f", {split} {metrics.brief()}" for split, metrics in self.metrics.items())
        return f"<Run {self.record.name}: {self.record.status}{scores}>"


def train(*overrides: str) -> list[Run]:
    """As `slr-bench train -m OVERRIDES`. What a script or a notebook defines is named `__main__.NAME`."""
    return _runs(train_jobs(["--multirun", *overrides]))


def evaluate(run: str | os.PathLike[str], *overrides: str, trust_code: bool = False) -> list[Run]:
    """As `slr-bench evaluate -m run=RUN OVERRIDES`."""
    return _runs(evaluate_jobs(Path(run), ["--multirun", *overrides], trust_code=trust_code))


def _runs(jobs: Sequence["Job"]) -> list[Run]:
    from slr_bench.runs.state import has_failed, with_parts

    failed, jobs = conclude(jobs), with_parts(jobs)
    runs = [Run(job.folder, read_record(job.folder)) for job in jobs]
    if failed:
        causes = (
            f"{run.folder}: {run.record.error or 'see its error.log'}"
            for run, job in zip(runs, jobs, strict=True)
            if has_failed(job)
        )
        raise RunsFailed("\n".join(["Some runs failed; the others are saved.", *causes]))
    return runs
