"""What a paper calls the models and datasets of a report, and their BibTeX."""

import re
import tomllib
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from slr_bench.adapters.catalog import known_spec
from slr_bench.reports.board import Board, Table
from slr_bench.reports.rows import Row


class Cited(NamedTuple):
    title: str
    entries: dict[str, str]  # BibTeX, by key


def cited_model(row: Row) -> Cited:
    """A display name wins over ours. Someone else's predictions are not cited, whatever they are called."""
    name, library = row.settings.get("model.name"), row.settings.get("model.library")
    if row.imported or row.fused:
        return Cited(row.model + " (imported)" * row.imported, {})
    known = _papers()["libraries"].get(library, {}) if library else _papers()["models"].get(name, {})
    title = known.get("title", name) if row.model == name else row.model
    return Cited(title, {key: _model_entries()[key] for key in known.get("cite", ())})


def cited_dataset(table: Table) -> Cited:
    spec = known_spec(table.dataset)
    title = _papers()["datasets"].get(table.dataset) if table.dataset_title == table.dataset else None
    return Cited(title or table.dataset_title, _entries(spec.bibtex if spec else ""))


def bibliography(board: Board) -> str:
    """Only our own files' entries, so no user's text gets into it."""
    cited = [cited_model(row) for table in board.tables for row in table.rows]
    cited += map(cited_dataset, board.tables)
    entries = {key: entry for _, own in cited for key, entry in own.items()}
    return "\n".join(f"{entries[key]}\n" for key in sorted(entries))


@cache
def _papers() -> dict[str, Any]:
    return tomllib.loads((files("slr_bench.conf") / "papers.toml").read_text(encoding="utf-8"))


@cache
def _model_entries() -> dict[str, str]:
    return _entries((files("slr_bench.conf") / "papers.bib").read_text(encoding="utf-8"))


def _entries(bibtex: str) -> dict[str, str]:
    found = re.finditer(r"^@\w+\{([^,\s]+),.*?(?=^@|\Z)", bibtex, re.MULTILINE | re.DOTALL)
    return {entry[1]: entry[0].strip() for entry in found}
