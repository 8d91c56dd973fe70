"""Find run folders and load their records and predictions, leaving out the ones that cannot be trusted."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from slr_bench.errors import InputError
from slr_bench.results.predictions import PREDICTIONS_FILE, read_columns
from slr_bench.results.record import RECORD_FILE, Record, read_record
from slr_bench.storage import value_digest


class Clips(NamedTuple):
    """Predictions as columns, each [N]. Texts are held as their numbers in `Collection.texts`."""

    id: np.ndarray
    signer: np.ndarray
    label: np.ndarray
    predicted: np.ndarray
    rank: np.ndarray
    seen_signer: np.ndarray  # 1, 0, or NaN if the signer is unknown
    repeats_train: np.ndarray

    def take(self, which: np.ndarray) -> "Clips":
        return Clips(*(column[which] for column in self))

    def keys(self) -> np.ndarray:
        """One number per clip for its id and label together."""
        return self.id.astype(np.int64) << 32 | self.label


@dataclass(frozen=True)
class Run:
    record: Record
    test: Clips  # in order of id, as is val
    val: Clips
    rescored: bool = False  # `test` holds only the clips shared with other runs

    @property
    def seed(self) -> Any:
        return self.record.config.get("seed")

    @property
    def settings(self) -> dict[str, Any]:
        """What makes this run's row, by dotted key: its config less seed and fold, its data and weights."""
        data, weights = self.record.data, self.record.weights
        settings = {key: value for key, value in _flatten(self.record.config) if key not in _REPEAT_KEYS}
        settings["data"] = data.fingerprint if data.fold is None else data.clips_digest
        if weights and weights.sha256:
            settings["model.sha256"] = weights.sha256[:12]
        return settings


@dataclass
class Collection:
    runs: list[Run] = field(default_factory=list)  # finished, with test predictions
    unfinished: list[Record] = field(default_factory=list)
    left_out: list[tuple[Path, str]] = field(default_factory=list)  # folder and cause
    texts: list[str] = field(default_factory=list)


_REPEAT_KEYS = ("seed", "dataset.fold")


def load_runs(folders: Sequence[Path]) -> Collection:
    found = Collection()
    codes: dict[str, int] = defaultdict(count().__next__)
    runs: dict[str, Run] = {}
    unfinished: dict[str, Record] = {}
    for folder in _find(folders):
        try:
            record = read_record(folder)
            run = _load(folder, record, codes) if record.status == "finished" else None
        except (InputError, OSError) as error:
            found.left_out.append((folder, str(error)))
            continue
        identity = value_digest([record.config, record.data.fingerprint, record.data.fold])
        if run is None or not len(run.test.id):
            unfinished.setdefault(identity, record)
            continue
        first = runs.setdefault(identity + str(run.settings.get("model.sha256")), run)
        if not np.array_equal(first.test.rank, run.test.rank):
            cause = (
                f"{folder} has the settings, seed and data of {first.record.name} but other predictions. "
                "The one found first is used; give a repeat its own seed."
            )
            found.left_out.append((folder, cause))
    found.runs = sorted(runs.values(), key=lambda run: run.record.name)
    finished = {run.record.name for run in found.runs}
    found.unfinished = sorted(
        (r for r in unfinished.values() if r.name not in finished), key=lambda r: r.name
    )
    found.texts = list(codes)
    if not found.runs and not found.unfinished:
        causes = [cause for _, cause in found.left_out]
        places = ", ".join(map(str, folders))
        raise InputError(
            "\n".join(causes) or f"No {RECORD_FILE} under {places}. Give folders that hold runs."
        )
    return found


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


def _load(folder: Path, record: Record, codes: dict[str, int]) -> Run:
    columns = read_columns(folder)
    id_, split, signer, label, predicted = (
        np.fromiter(map(codes.__getitem__, columns[name]), np.int32)
        for name in ("id", "split", "signer", "label", "predicted")
    )
    rank, seen, repeated = (
        np.array(columns[name], float) for name in ("rank", "seen_signer", "repeats_train")
    )
    order = np.argsort(id_, kind="stable")
    clips = Clips(id_, signer, label, predicted, rank, seen, repeated == 1).take(order)
    splits = {name: clips.take(split[order] == codes[name]) for name in ("test", "val")}
    for name, part in splits.items():
        if cause := _disagreement(record, name, part):
            raise InputError(
                f"{folder / PREDICTIONS_FILE} is damaged ({cause}). Copy it again, or repeat the run."
            )
    return Run(record, splits["test"], splits["val"])


def _disagreement(record: Record, split: str, clips: Clips) -> str | None:
    """A file cut short at the end of a line, or taken from another run, still parses."""
    stated = record.metrics.get(split)
    if len(clips.id) != (expected := stated.count if stated else 0):
        return f"it has {len(clips.id)} {split} rows where {RECORD_FILE} counts {expected}"
    if np.any(clips.id[1:] == clips.id[:-1]):
        return f"it lists a {split} clip twice"
    if np.any(clips.rank < 1) or np.any((clips.rank == 1) != (clips.label == clips.predicted)):
        return "its ranks contradict its predictions"
    if stated and stated.count and abs(np.mean(clips.rank == 1) - stated.top1) > 1e-6:
        return f"its {split} accuracy is not the one in {RECORD_FILE}"
    return None


def _flatten(config: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in config.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
