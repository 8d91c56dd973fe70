"""Make a run folder from the predictions of someone else's model, so that it joins a leaderboard."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

from slr_bench.console import console
from slr_bench.errors import InputError
from slr_bench.manifest import Absent, Manifest
from slr_bench.manifest.history import trained_elsewhere
from slr_bench.manifest.tables import Row, composed, read_table
from slr_bench.reports.board import slug
from slr_bench.results.describe import describe_data, label_predictions
from slr_bench.results.metrics import beyond_guesses, compute_metrics
from slr_bench.results.predictions import (
    PREDICTIONS_FILE,
    Prediction,
    read_predictions,
    unescape_formula,
    write_predictions,
)
from slr_bench.results.record import Record, write_record
from slr_bench.runs.naming import run_name

GUESSES = ("predicted", *(f"predicted_{place}" for place in range(2, 11)))
_INDEX = re.compile(r"(0|[1-9]\d{0,8})(?:\.0)?")

Reading = Literal["names", "indices"]  # how a table gives classes; indices count from 0
_Finder = Callable[[str], str | None]


def import_predictions(
    csv_path: Path,
    manifest: Manifest,
    *,
    name: str,
    output: Path,
    seed: int = 0,
    classes: Reading | None = None,
    allow_missing: bool = False,
    overwrite: bool = False,
    command: str = "",
) -> Path:
    """Check a table of `id` and `predicted` against `manifest`, and return the run made under `output`.

    The columns `predicted_2` to `predicted_10` add top-5 and top-10, and `label` is checked if it is there.
    With `allow_missing`, clips without a prediction count as absent, so the run gets a table of its own.
    Without `classes`, they are read as names, unless they could as well be indices.
    """
    if not name.strip():
        raise InputError("The model's name is empty. Give the name that its row should have.")
    manifest = trained_elsewhere(manifest)
    guesses = _read_guesses(Path(csv_path), manifest, classes)
    splits = ["val", "test"] if any(s.id in guesses for s in manifest.split("val")) else ["test"]
    samples = [sample for split in splits for sample in manifest.split(split)]
    if not any(sample.id in guesses for sample in manifest.split("test")):
        raise InputError(f"{csv_path} has no test clip of {manifest.name}. Check the protocol and the fold.")
    if missing := [sample for sample in samples if sample.id not in guesses]:
        if not allow_missing:
            raise InputError(
                f"{csv_path} has no prediction for {len(missing):,} of the {len(samples):,} "
                f"{' and '.join(splits)} clips, such as {missing[0].id!r}. Add them, or give "
                "--allow-missing: the model is then ranked with others only on the clips they share."
            )
        lost = set(missing)
        manifest = replace(
            manifest,
            samples=tuple(sample for sample in manifest.samples if sample not in lost),
            absent=(*manifest.absent, *(Absent(sample, "missing", "not predicted") for sample in missing)),
        )
        samples = [sample for sample in samples if sample not in lost]

    last = len(manifest.classes)  # the rank of a label that is not among the guesses
    rows = label_predictions(
        manifest,
        samples,
        predicted=[guesses[s.id][0] for s in samples],
        ranks=[guesses[s.id].index(s.label) + 1 if s.label in guesses[s.id] else last for s in samples],
        scores=[math.nan] * len(samples),
    )
    depth = min(len(guesses[sample.id]) for sample in samples)
    unknown = dict.fromkeys(beyond_guesses(depth, last))
    config = {
        "dataset": {"name": manifest.name, "protocol": manifest.protocol, "fold": manifest.fold},
        "model": {"name": name},
        "imported": True,
    }
    # The default seed is left out of the name, as a setting at its default is for a trained run.
    identity = [config | ({"seed": seed} if seed else {}), manifest.fingerprint]
    record = Record(
        name=run_name(slug(name) or "imported", identity=identity, digits=8),
        status="finished",
        config=config | {"seed": seed},
        command=command,
        data=describe_data(manifest, padding=0),
        metrics={
            split: compute_metrics([row for row in rows if row.split == split]).model_copy(update=unknown)
            for split in splits
        },
    )
    folder = output / record.name
    if not overwrite and (folder / PREDICTIONS_FILE).exists() and not _holds(folder, rows):
        raise InputError(
            f"{folder} holds other predictions of {name} with seed={seed}. Give these another seed or name, "
            "or give --replace to drop the earlier ones."
        )
    folder.mkdir(parents=True, exist_ok=True)
    write_predictions(folder, rows)
    write_record(folder, record)
    return folder


def _holds(folder: Path, rows: Sequence[Prediction]) -> bool:
    try:
        saved = read_predictions(folder)
    except InputError:  # what is left of a damaged file is not ours to drop
        return False
    return [(r.id, r.predicted, r.rank) for r in saved] == [(r.id, r.predicted, r.rank) for r in rows]


def _read_guesses(path: Path, manifest: Manifest, reading: Reading | None) -> dict[str, list[str]]:
    """Class names, best first, by id."""
    samples = {s.id: s for s in manifest.listed}
    rows, find_id = read_table(path, ("id", "predicted"), ("label", *GUESSES[1:])), _matcher(samples)
    # "00335.mp4" names the clip 00335.
    clips = [find_id(row.cells["id"]) or find_id(row.cells["id"].rpartition(".")[0]) for row in rows]
    readers: dict[Reading, _Finder] = {
        "names": _matcher(manifest.classes),
        "indices": partial(_class_at, manifest.classes),
    }
    labels = [samples[clip].label if clip else None for clip in clips]
    reading = reading or _reading(rows, labels, readers)

    def class_in(row: Row, column: str) -> str:
        if (found := readers[reading](row.cells[column])) is None:
            raise row.error(
                f"{column} is {row.cells[column]!r}, which is not a class of {manifest.name}. "
                f"Give class names, such as {manifest.classes[0]!r}, or --indices and numbers from 0 to "
                f"{len(manifest.classes) - 1}."
            )
        return found

    guesses: dict[str, list[str]] = {}
    for row, clip in zip(rows, clips, strict=True):
        if clip is None:
            raise row.error(
                f"{manifest.name} has no clip {row.cells['id']!r}. Its ids look like "
                f"{manifest.samples[0].id!r}. Check the dataset, or remove the row."
            )
        if row.cells.get("label") and class_in(row, "label") != samples[clip].label:
            raise row.error(
                f"the label of {clip!r} is {row.cells['label']!r}, and in {manifest.name} it is "
                f"{samples[clip].label!r}. Check that both use the same annotations and class order."
            )
        filled = tuple(column for column in GUESSES if row.cells.get(column))
        answers = [class_in(row, column) for column in filled]
        if filled != GUESSES[: len(filled)] or len(set(answers)) < len(answers):
            raise row.error("its guesses have a gap or a repeat. Give different classes, best first.")
        if guesses.setdefault(clip, answers) != answers:
            raise row.error(f"{clip!r} already has another prediction. Keep one row for each clip.")
    if unused := len(guesses.keys() - {s.id for s in manifest.samples if s.split != "train"}):
        console.print(f"{path}: {unused:,} rows are not scored, as their clips are in train or absent here.")
    return guesses


def _class_at(classes: Sequence[str], cell: str) -> str | None:
    index = _INDEX.fullmatch(cell)
    return classes[int(index[1])] if index and int(index[1]) < len(classes) else None


def _reading(
    rows: Sequence[Row], labels: Sequence[str | None], readers: Mapping[Reading, _Finder]
) -> Reading:
    """Classes named 0 to 11 are in the order 0, 1, 10, 11, 2, so a 2 may be either of two classes."""
    as_name, as_index = readers["names"], readers["indices"]
    cells = sorted({cell for row in rows for column in GUESSES if (cell := row.cells.get(column))})
    twofold = [cell for cell in cells if as_name(cell) != as_index(cell)]
    if not twofold or not all(as_name(cell) and as_index(cell) for cell in cells):
        return "names"
    stated = [
        (row.cells["label"], label) for row, label in zip(rows, labels, strict=True) if row.cells.get("label")
    ]
    by_name, by_index = (all(read(cell) == label for cell, label in stated) for read in (as_name, as_index))
    if by_name != by_index:
        return "names" if by_name else "indices"
    raise InputError(
        f"{rows[0].path} is ambiguous: {twofold[0]} may be the class named {as_name(twofold[0])!r}, or the "
        f"index of the class {as_index(twofold[0])!r}. Give --names, or --indices if its numbers are "
        "places in load_manifest(...).classes, which are sorted as text."
    )


def _matcher(names: Iterable[str]) -> _Finder:
    """Find a name as written or, if only one fits, as a spreadsheet changes it: 335 for 00335, TRUE."""

    def loosely(text: str) -> str:
        return (
            text.lstrip("0")
            if text.isdecimal()
            else " ".join(composed(text).casefold().replace("’", "'").split())
        )

    exact = {composed(name): name for name in names}
    loose = defaultdict(list)
    for name in exact.values():
        loose[loosely(name)].append(name)

    def find(cell: str) -> str | None:
        text = composed(cell if composed(cell) in exact else unescape_formula(cell))
        candidates = loose.get(loosely(text), []) if text else []
        return exact.get(text, candidates[0] if len(candidates) == 1 else None)

    return find
