"""The leaderboard for programs and spreadsheets. Scores are on the scale of the records."""

import csv
import io
from dataclasses import replace
from typing import Any

from pydantic_core import to_json

from slr_bench.reports.board import Board, Table
from slr_bench.reports.render.answers import summary
from slr_bench.reports.render.display import setup
from slr_bench.reports.render.exhibits import as_lines
from slr_bench.reports.rows import Row
from slr_bench.reports.stats.uncertainty import Score
from slr_bench.results.predictions import escape_formula

FORMAT_VERSION = 1


def render_json(board: Board) -> str:
    document = {
        "format_version": FORMAT_VERSION,
        "tables": list(map(_json_table, board.tables)),
        "exhibits": as_lines(board.exhibits),
        "unranked": [run._asdict() for run in board.unranked],
        "published": board.published,
    }
    return to_json(document, indent=1, inf_nan_mode="null").decode() + "\n"


def render_csv(board: Board) -> str:
    """One line per row of every table, then one per run that is not ranked."""
    lines = [
        _csv_line(table, _as_recorded(row), picked=index == table.pick)
        for table in board.tables
        for index, row in enumerate(table.rows)
    ]
    lines += [{"runs": run.name, "status": run.status, "cause": run.cause} for run in board.unranked]
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(name for line in lines for name in line)))
    writer.writeheader()
    writer.writerows({name: _csv_cell(value) for name, value in line.items()} for line in lines)
    return text.getvalue()


def _as_recorded(row: Row) -> Row:
    """BLEU and chrF go from 0 to 100, where the other scores stay fractions."""

    def scaled(value: Any) -> Any:
        return value and round(value * row.metric.scale, 10)

    def each(scores: dict[str, Score]) -> dict[str, Score]:
        return {
            name: Score(scaled(s.value), scaled(s.low), scaled(s.high), s.clips) for name, s in scores.items()
        }

    return replace(
        row,
        scores=each(row.scores),
        signers=each(row.signers),
        runs=[run._replace(score=scaled(run.score)) for run in row.runs],
        **{name: scaled(getattr(row, name)) for name in ("val", "seed_sd", "fold_sd")},
    )


def named_score(table: Table, score: str) -> str:
    """A program that asks for `top1` must never get a validation score."""
    return f"val_{score}" if table.split == "val" else score


def _json_table(table: Table) -> dict[str, Any]:
    fields = {name: x for name, x in vars(table).items() if name not in ("given_caveats", "groups")}
    return {
        "answer": summary(table),
        "metric": named_score(table, table.metric.key),
        "test_clips": table.clips if table.split == "test" else 0,
        **fields,
        "rows": [_json_row(table, _as_recorded(row)) for row in table.rows],
    }


def _json_row(table: Table, row: Row) -> dict[str, Any]:
    names = {"val": f"val_{row.metric.key}", "score": named_score(table, row.metric.key)}

    def named(fields: dict[str, Any]) -> dict[str, Any]:
        return {names.get(name, name): x for name, x in fields.items() if name not in ("metric", "history")}

    return {
        **named(vars(row)),
        "scores": {named_score(table, name): score._asdict() for name, score in row.scores.items()},
        "signers": {name: score._asdict() for name, score in row.signers.items()},
        "confusions": [pair._asdict() for pair in row.confusions],
        "examples": [example._asdict() for example in row.examples],
        "runs": [named(run._asdict()) for run in row.runs],
    }


def _csv_line(table: Table, row: Row, *, picked: bool) -> dict[str, Any]:
    line: dict[str, Any] = {"table": table.id, "dataset": table.dataset, "protocol": table.protocol}
    line |= {"dataset_title": table.dataset_title, "status": "finished", "pick": picked}
    for name in ("rank", "model", "frames", "interval", "views", "weights", "recipe", "differences", "flags"):
        line[name] = getattr(row, name)
    line |= {"sampling": row.sampling, "setup": setup(row), "labels": row.labels, "precision": row.precision}
    line |= {"seeds": row.seeds, "folds": row.folds, "split": table.split, "studies": row.studies}
    line |= {"repeats_train": row.repeats_train, "no_person": row.no_person}
    for key, score in row.scores.items():
        name = named_score(table, key)
        line |= {name if part == "value" else f"{name}_{part}": x for part, x in score._asdict().items()}
    line |= {"seed_sd": row.seed_sd, "fold_sd": row.fold_sd, f"val_{row.metric.key}": row.val}
    for name in ("val_loss", "best_on_val", "verdict", "p_clips", "p_seeds", "padding"):
        line[name] = getattr(row, name)
    line |= {"task": table.task, "target": table.target, "metric": named_score(table, row.metric.key)}
    line |= {"too_long": len(row.too_long), "parts": row.settings.get("fusion.parts")}
    return line | dict(row.cost or {}) | {"runs": [run.name for run in row.runs], "caveats": table.caveats}


def _csv_cell(value: Any) -> Any:
    if isinstance(value, list):
        value = "; ".join(value)
    if isinstance(value, float):
        return round(value, 6)
    return escape_formula(value) if isinstance(value, str) else value
