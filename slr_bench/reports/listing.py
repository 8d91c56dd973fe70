"""The lines of `slr-bench runs`. Only records are read, so that a folder of any size lists at once."""

from collections.abc import Sequence
from pathlib import Path

from rich.cells import cell_len

from slr_bench.console import printable
from slr_bench.plugins import TARGET
from slr_bench.reports.differences import Entry, differences
from slr_bench.reports.finding import read_records
from slr_bench.reports.partition import partition
from slr_bench.reports.settings import flatten, model_name, sampling_of
from slr_bench.results.record import Record

_HEADER = "Run", "Label", "Date", "State", "Val", "Test", "Model", "What differs"
_SHOWN = "sampler.name", "sampler.frames", "sampler.interval"
_TASK = "dataset.name", "dataset.protocol", "task.name"
_CHOICES = (
    *_TASK,
    *("recipe.name", "model.weights", "evaluated", "unfinished", "fusion.parts"),
    *("corruption", "strength", "retrieval"),
    *(f"{section}.{TARGET}" for section in ("loss", "optimizer")),
)


def list_runs(folders: Sequence[Path], *, label: str | None = None) -> list[str]:
    """A line for each run, the oldest first. With `label`, only for those that have it."""
    found, damaged = read_records(folders)
    found = [run for run in found if label in (None, run.record.label)]
    found.sort(key=lambda run: (run.record.date or "", run.folder))
    entries = {folder: _entry(record) for folder, record in found}
    # A leaderboard always names these choices. Here they are named only if the runs differ in them.
    varied = [key for key in _CHOICES if len({str(own.settings.get(key)) for own in entries.values()}) > 1]
    notes: dict[Path, list[str]] = {}
    for alike in partition(entries, lambda folder: tuple(map(entries[folder].settings.get, _TASK))):
        compared = differences(
            [entries[folder] for folder in alike], (*_SHOWN, *_CHOICES, "corruption_amount")
        )
        notes.update(zip(alike, compared, strict=True))
    lines: list[Sequence[str]] = []
    for folder, record in found:
        entry = entries[folder]
        differs = [f"{key}={_text(entry.settings[key])}" for key in varied if entry.settings.get(key)]
        differs += notes[folder] + [f"({record.data.title})"] * bool(record.data.title)
        date = (record.date or "–")[:16].replace("T", " ")
        scores = [record.metrics[name].brief() if name in record.metrics else "–" for name in ("val", "test")]
        model = f"{entry.model} {entry.sampling}"
        lines.append(
            [str(folder), record.label or "–", date, record.status, *scores, model, " ".join(differs)]
        )
    lines += [[str(folder), "–", "–", "damaged", "–", "–", "–", cause] for folder, cause in damaged]
    return aligned([_HEADER, *lines]) if lines else []


def _entry(record: Record) -> Entry:
    settings = dict(flatten(record.config))
    settings["dataset.fold"] = record.data.fold
    settings |= {"data": record.data.clips_digest[:8]} if record.data.clips_digest else {}
    model = record.display_name or model_name(settings)
    return Entry(settings, model, settings.get("model.weights"), sampling_of(settings))


def _text(value: object) -> str:
    return " + ".join(map(str, value)) if isinstance(value, list) else str(value)


def aligned(lines: Sequence[Sequence[str]]) -> list[str]:
    """No cell is cut or wrapped, so that a folder can be copied and a line found with grep."""
    cells = [list(map(printable, line)) for line in lines]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    return [
        "  ".join(
            cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)
        ).rstrip()
        for line in cells
    ]
