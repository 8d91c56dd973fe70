"""The leaderboard for programs and spreadsheets. Accuracies are fractions."""

import csv
import io
from typing import Any

from pydantic_core import to_json

from slr_bench.reports.board import Board, Table
from slr_bench.reports.rows import Row
from slr_bench.results.predictions import escape_formula

FORMAT_VERSION = 1


def render_json(board: Board) -> str:
    document = {
        "format_version": FORMAT_VERSION,
        "tables": [{**vars(table), "rows": list(map(_json_row, table.rows))} for table in board.tables],
        "unranked": [run._asdict() for run in board.unranked],
        "published": board.published,
    }
    return to_json(document, indent=1, inf_nan_mode="null").decode() + "\n"


def render_csv(board: Board) -> str:
    """One line per row of every table, then one per run that is not ranked."""
    lines = [_csv_line(table, row) for table in board.tables for row in table.rows]
    lines += [{"runs": run.name, "status": run.status, "cause": run.cause} for run in board.unranked]
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(name for line in lines for name in line)))
    writer.writeheader()
    writer.writerows({name: _csv_cell(value) for name, value in line.items()} for line in lines)
    return text.getvalue()


def _json_row(row: Row) -> dict[str, Any]:
    return {
        **vars(row),
        "scores": {name: score._asdict() for name, score in row.scores.items()},
        "signers": {name: score._asdict() for name, score in row.signers.items()},
        "confusions": [pair._asdict() for pair in row.confusions],
        "runs": [{k: v for k, v in run._asdict().items() if k != "history"} for run in row.runs],
    }


def _csv_line(table: Table, row: Row) -> dict[str, Any]:
    line: dict[str, Any] = {"table": table.id, "dataset": table.dataset, "protocol": table.protocol}
    line["status"] = "finished"
    for name in ("rank", "model", "frames", "interval", "views", "weights", "recipe", "differences", "flags"):
        line[name] = getattr(row, name)
    line |= {"seeds": row.seeds, "folds": row.folds}
    for name, score in row.scores.items():
        line |= {name if part == "value" else f"{name}_{part}": x for part, x in score._asdict().items()}
    for name in ("seed_sd", "fold_sd", "val_top1", "best_on_val", "verdict", "p_clips", "p_seeds", "padding"):
        line[name] = getattr(row, name)
    return line | dict(row.cost or {}) | {"runs": [run.name for run in row.runs]}


def _csv_cell(value: Any) -> Any:
    if isinstance(value, list):
        value = "; ".join(value)
    if isinstance(value, float):
        return round(value, 6)
    return escape_formula(value) if isinstance(value, str) else value
