"""Runs as a pandas DataFrame."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from slr_bench.reports.finding import Found, read_records
from slr_bench.reports.settings import flatten, measured, model_name
from slr_bench.results.metrics import completed

if TYPE_CHECKING:
    import pandas

# These are there even if no run has them, so that a script works on any folder.
_FIRST = (
    "name model seed test_top1 val_top1 status label display_name date dataset protocol fold folder".split()
)


def load_results(*folders: str | os.PathLike[str]) -> "pandas.DataFrame":
    """One row for each run in or under `folders`, which default to `runs`.

    Metrics are named as `test_top1` and `val_wer`, and settings by their dotted keys. A run whose record
    cannot be read has the `status` "damaged", and the cause in `error`.
    """
    import pandas

    found, damaged = read_records([Path(folder).expanduser() for folder in folders or ["runs"]])
    distinct: dict[str, Found] = {}
    for run in found:  # a copy of a run would pass for another seed
        distinct.setdefault(run.record.model_dump_json(include={"name", "status", "config", "metrics"}), run)
    rows = list(map(_row, distinct.values()))
    rows += [
        {"name": folder.name, "folder": str(folder), "status": "damaged", "error": cause}
        for folder, cause in damaged
    ]
    names = dict.fromkeys(name for row in rows for name in row)
    columns = dict.fromkeys([*_FIRST, *sorted(names, key=lambda name: "." in name)])
    frame = pandas.DataFrame(rows, columns=list(columns))
    frame["date"] = pandas.to_datetime(frame["date"], format="ISO8601", utc=True, errors="coerce")
    return frame


def _row(run: Found) -> dict[str, Any]:
    folder, record = run
    settings, data = dict(flatten(record.config)), record.data
    metrics = completed(record, folder).model_dump(include={"metrics"})["metrics"]
    prefix = "corrupted_" * ("corruption" in settings)  # or a mean by model would take them for clean scores
    row = {
        "name": record.name,
        "model": model_name(settings),
        "display_name": record.display_name,
        "status": record.status,
        "label": record.label,
        "date": record.date,
        "dataset": data.name,
        "dataset_title": data.title,
        "caveat": data.caveat,
        "protocol": data.protocol,
        "fold": data.fold,
        "folder": str(folder),
        "partial": data.partial,
        "precision": record.environment.get("precision"),
        "selected_epoch": record.selected_epoch,
        "error": record.error,
        **{prefix + key.replace(".", "_"): value for key, value in flatten(metrics)},
        **dict(measured(record.cost) if record.cost else {}),
    }
    # Left out, a number that is unknown becomes NaN, and its column stays one of numbers.
    return settings | {name: value for name, value in row.items() if value is not None}
