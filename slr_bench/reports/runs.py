"""Find run folders and load their records and predictions, leaving out the ones that cannot be trusted."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import count
from pathlib import Path
from typing import Any, Literal

import numpy as np

from slr_bench.errors import InputError
from slr_bench.reports.commands import Command, command_of
from slr_bench.reports.finding import Damaged, read_records, runs_by_name, study_names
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
    command: Command = Command("", [])  # noqa: RUF009 - never changed
    study: str = ""

    @property
    def seed(self) -> Any:
        return self.record.config.get("seed")

    @property
    def split(self) -> Literal["val", "test"]:
        """The one that ranks the run: validation, if it left the test clips unread."""
        return "test" if len(self.test.id) else "val"

    @property
    def scored(self) -> Clips:
        return getattr(self, self.split)

    @property
    def metric(self) -> Metric:
        return METRICS[self.record.task]

    @cached_property
    def settings(self) -> dict[str, Any]:
        """What makes this run's row."""
        return settings_of(self.record, self.sources)


@dataclass
class Collection:
    runs: list[Run] = field(default_factory=list)  # finished, with predictions
    corrupted: list[Run] = field(default_factory=list)  # likewise, but of spoilt clips: never ranked
    unscored: list[Record] = field(default_factory=list)
    left_out: list[Damaged] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    folders: dict[str, Path] = field(default_factory=dict)  # of every record, by name


def load_runs(folders: Sequence[Path], texts: Sequence[str] = ()) -> Collection:
    """Given another collection's `texts`, this one's clips can be compared with that one's."""
    records, damaged = read_records(folders)
    found = Collection(left_out=damaged, folders={record.name: folder for folder, record in records[::-1]})
    codes: dict[str, int] = defaultdict(count(len(texts)).__next__, zip(texts, count()))
    runs: dict[tuple, Run] = {}
    unscored: dict[str, Record] = {}
    for folder, record in records:
        try:
            run = _load(folder, record, codes)
        except (InputError, OSError) as error:
            found.left_out.append(Damaged(folder, str(error)))
            continue
        identity = value_digest([record.config, record.data.fingerprint, record.data.fold])
        if run is None:
            unscored.setdefault(identity, record)
            continue
        first = runs.setdefault((identity, run.settings.get("model.sha256"), run.split), run)
        if not np.array_equal(first.scored.outcome, run.scored.outcome):
            cause = (
                f"{folder} has the settings, seed and data of {first.record.name} but other predictions. "
                "The one found first is used; give a repeat its own seed."
            )
            found.left_out.append(Damaged(folder, cause))
    known = {record.name: record for _, record in records}
    found.runs = _with_sources(sorted(runs.values(), key=lambda run: run.record.name), known)
    studies = study_names(run.folder for run in found.runs)
    found.runs = [
        replace(
            run, command=command_of(run.record, run.folder, found.folders), study=studies.get(run.folder, "")
        )
        for run in found.runs
    ]
    ranked = {run.record.name for run in found.runs}
    found.unscored = sorted((r for r in unscored.values() if r.name not in ranked), key=lambda r: r.name)
    found.left_out.sort()
    found.texts = list(codes)
    if not found.runs and not found.unscored:
        raise InputError("\n".join(cause for _, cause in found.left_out))
    found.corrupted = [run for run in found.runs if "corruption" in run.record.config]
    found.runs = [run for run in found.runs if "corruption" not in run.record.config]
    return found


def check_run(folder: Path) -> None:
    """Raise InputError if the record or a finished run's predictions are damaged, or the two disagree."""
    _load(folder, read_record(folder), defaultdict(count().__next__))


def _with_sources(runs: list[Run], known: dict[str, Record]) -> list[Run]:
    """A name that stood for different bytes at different times does not say what a run began from."""

    def start(run: Run) -> tuple:
        return run.record.weights and run.record.weights.name, run.settings.get("onnx")

    def traced(run: Run) -> Run:
        def find(name: str) -> Record | None:
            if name in known:
                return known[name]
            source = beside(run.folder.resolve().parent).get(name)
            return source.record if source else None

        return replace(run, sources=trace_sources(run.record, find))

    beside, contents = cache(runs_by_name), defaultdict(set)
    for run in runs:
        contents[start(run)].add(run.settings.get("model.sha256"))
    return [traced(run) if len(contents[start(run)]) == 1 else run for run in runs]


def _load(folder: Path, record: Record, codes: dict[str, int]) -> Run | None:
    """None for a run that is unfinished, or that scored no clip."""
    if record.status != "finished" or not any(split in record.metrics for split in ("val", "test")):
        return None
    columns = read_columns(folder, Prediction if record.task == "classification" else SentencePrediction)
    split = np.fromiter(map(codes.__getitem__, columns["split"]), np.int32)
    try:
        clips = clips_of(columns, METRICS[record.task].scorer.outcomes(columns, record.rules), codes)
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
