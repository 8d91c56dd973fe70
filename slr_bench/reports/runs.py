"""Find run folders and load their records and predictions, leaving out the ones that cannot be trusted."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from slr_bench.errors import InputError
from slr_bench.reports.settings import settings_of, trace_sources
from slr_bench.reports.stats.clips import Clips, clips_of
from slr_bench.reports.stats.metrics import METRICS, Metric
from slr_bench.results.predictions import PREDICTIONS_FILE, Prediction, SentencePrediction, read_columns
from slr_bench.results.record import RECORD_FILE, Record, read_record
from slr_bench.storage import value_digest


@dataclass(frozen=True)
class Run:
    folder: Path
    record: Record
    test: Clips  # in order of id, as is val
    val: Clips
    rescored: bool = False  # `test` holds only the clips shared with other runs
    sources: Sequence[Record] = ()  # the run that it began from, and so on back

    @property
    def seed(self) -> Any:
        return self.record.config.get("seed")

    @property
    def metric(self) -> Metric:
        return METRICS[self.record.task]

    @cached_property
    def settings(self) -> dict[str, Any]:
        """What makes this run's row."""
        return settings_of(self.record, self.sources)


@dataclass
class Collection:
    runs: list[Run] = field(default_factory=list)  # finished, with test predictions
    unfinished: list[Record] = field(default_factory=list)
    left_out: list[tuple[Path, str]] = field(default_factory=list)  # folder and cause
    texts: list[str] = field(default_factory=list)


def load_runs(folders: Sequence[Path]) -> Collection:
    found = Collection()
    codes: dict[str, int] = defaultdict(count().__next__)
    runs: dict[str, Run] = {}
    unfinished: dict[str, Record] = {}
    for folder in _find(folders):
        try:
            record = read_record(folder)
            run = _load(folder, record, codes)
        except (InputError, OSError) as error:
            found.left_out.append((folder, str(error)))
            continue
        identity = value_digest([record.config, record.data.fingerprint, record.data.fold])
        if run is None or not len(run.test.id):
            unfinished.setdefault(identity, record)
            continue
        first = runs.setdefault(identity + str(run.settings.get("model.sha256")), run)
        if not np.array_equal(first.test.outcome, run.test.outcome):
            cause = (
                f"{folder} has the settings, seed and data of {first.record.name} but other predictions. "
                "The one found first is used; give a repeat its own seed."
            )
            found.left_out.append((folder, cause))
    known = {run.record.name: run.record for run in runs.values()}
    found.runs = _with_sources(sorted(runs.values(), key=lambda run: run.record.name), known)
    found.unfinished = sorted((r for r in unfinished.values() if r.name not in known), key=lambda r: r.name)
    found.texts = list(codes)
    if not found.runs and not found.unfinished:
        causes = [cause for _, cause in found.left_out]
        places = ", ".join(map(str, folders))
        raise InputError(
            "\n".join(causes) or f"No {RECORD_FILE} under {places}. Give folders that hold runs."
        )
    return found


def check_run(folder: Path) -> None:
    """Raise InputError if the record or a finished run's predictions are damaged, or the two disagree."""
    _load(folder, read_record(folder), defaultdict(count().__next__))


def _with_sources(runs: list[Run], known: dict[str, Record]) -> list[Run]:
    """A name that stood for different bytes at different times does not say what a run began from."""

    def start(run: Run) -> tuple:
        return run.record.weights and run.record.weights.name, run.settings.get("onnx")

    contents = defaultdict(set)
    for run in runs:
        contents[start(run)].add(run.settings.get("model.sha256"))
    return [
        replace(run, sources=trace_sources(run.record, run.folder, known))
        if len(contents[start(run)]) == 1
        else run
        for run in runs
    ]


def _find(folders: Sequence[Path]) -> Iterator[Path]:
    visited = set()
    for top in folders:
        if not top.is_dir():
            raise InputError(f"{top} is not a folder. Give run folders, or folders that hold them.")
        for parent, children, files in os.walk(top, followlinks=True):
            folder = Path(parent)
            children[:] = sorted(name for name in children if not name.startswith("."))
            if folder.resolve() in visited:
                children.clear()
            elif RECORD_FILE in files:
                yield folder
            visited.add(folder.resolve())


def _load(folder: Path, record: Record, codes: dict[str, int]) -> Run | None:
    """None for a run that is unfinished, or that scored no clip."""
    if record.status != "finished" or not record.metrics:
        return None
    columns = read_columns(folder, Prediction if record.task == "classification" else SentencePrediction)
    split = np.fromiter(map(codes.__getitem__, columns["split"]), np.int32)
    try:
        clips = clips_of(columns, METRICS[record.task].scorer.outcomes(columns), codes)
        order = np.argsort(clips.id, kind="stable")
        splits = {name: clips.take(order[split[order] == codes[name]]) for name in ("test", "val")}
        for name, part in splits.items():
            _check_agreement(record, name, part)
    except ValueError as cause:
        raise InputError(
            f"{folder / PREDICTIONS_FILE} is damaged ({cause}). Copy it again, or repeat the run."
        ) from None
    return Run(folder, record, splits["test"], splits["val"])


def _check_agreement(record: Record, split: str, clips: Clips) -> None:
    """A file cut short at the end of a line, or taken from another run, still parses."""
    stated, metric = record.metrics.get(split), METRICS[record.task]
    if len(clips.id) != (expected := stated.count if stated else 0):
        raise ValueError(f"it has {len(clips.id)} {split} rows where {RECORD_FILE} counts {expected}")
    if np.any(clips.id[1:] == clips.id[:-1]):
        raise ValueError(f"it lists a {split} clip twice")
    if expected and abs(metric.scorer.value(clips) - getattr(stated, metric.key, -1) / metric.scale) > 1e-6:
        raise ValueError(f"its {split} {metric.word} is not the one in {RECORD_FILE}")
