"""The columns of a table, and the sheets of plain text that the documents are set from."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

from slr_bench.console import duration
from slr_bench.reports.board import Board, Table
from slr_bench.reports.render.display import (
    BEST,
    facts,
    leader_word,
    p_value,
    percent,
    repeats,
    row_name,
    score_title,
    setup,
    verdict,
    with_bounds,
)
from slr_bench.reports.rows import Row
from slr_bench.reports.settings import sampling
from slr_bench.results.sentences import COMMON_TOKENS

PUBLISHED_METRICS = {
    "top1": "Top-1",
    "top5": "Top-5",
    "top10": "Top-10",
    "mean_class_top1": "Per class",
    "wer": "WER",
    "common_wer": f"WER, {COMMON_TOKENS} commonest",
}


class Column(NamedTuple):
    title: str
    value: Callable[[Row], Any]  # a Score, number or text; None where the row has none
    show: Callable[[Any], str] = str

    def text(self, row: Row) -> str:
        value = self.value(row)
        return "–" if value is None else self.show(value)


class Cell(NamedTuple):
    text: str
    bold: bool = False
    indent: bool = False
    cites: tuple[str, ...] = ()  # BibTeX keys


class Sheet(NamedTuple):
    title: str
    header: list[str]
    lines: Sequence[Sequence[str | Cell]]  # only the tables for a paper have Cells
    text_columns: int  # this many are set flush left, and the rest flush right
    rules: Collection[int] = ()  # the lines that begin a block


def _score(title: str, name: str) -> Column:
    return Column(title, lambda row: row.scores.get(name), with_bounds)


def _cost(title: str, name: str, show: Callable[[Any], str]) -> Column:
    """A cost of 0 was not measured, as with the training of an evaluated model."""
    return Column(title, lambda row: getattr(row.cost, name, None) or None, show)


def _three_digits(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _device(row: Row) -> str | None:
    if not row.cost:
        return None
    return f"{row.cost.devices} × {row.cost.device}" if row.cost.devices > 1 else row.cost.device


SCORES = "Scores"
_VAL = Column("Val", lambda row: row.val, percent)
COLUMNS = {  # of every task
    SCORES: [
        _score("Top-5", "top5"),
        _score("Top-10", "top10"),
        _score("Per class", "mean_class_top1"),
        _score("Sub", "substitution_rate"),
        _score("Del", "deletion_rate"),
        _score("Ins", "insertion_rate"),
        *(_score(f"BLEU-{order}", f"bleu{order}") for order in (1, 2, 3)),
        _score("chrF", "chrf"),
        _VAL,
        Column("Val loss", lambda row: row.val_loss, "{:.3f}".format),
        Column("p", lambda row: None if row.p_clips is None else max(row.p_clips, row.p_seeds or 0), p_value),
    ],
    "Retrieval and F1": [
        _score("Top-20", "top20"),
        _score("MRR", "mrr"),
        _score("DCG", "dcg"),
        _score("Macro F1", "macro_f1"),
    ],
    "Signers and repeats": [
        _score("Seen signers", "seen_signers"),
        _score("Unseen signers", "unseen_signers"),
        _score("Without repeats", "without_repeats"),
        _score("New sentences", "new_sentences"),
        _score(f"{COMMON_TOKENS} commonest", "common_tokens"),
    ],
    "Cost": [
        _cost("Params (M)", "parameters", lambda count: _three_digits(count / 1e6)),
        _cost("GFLOPs per view", "gflops", _three_digits),
        _cost("Latency (ms)", "latency_ms", _three_digits),
        _cost("Memory (MB)", "peak_memory_mb", _three_digits),
        _cost("Training", "train_seconds", duration),
        Column("Device", _device),
    ],
}


def columns(table: Table) -> dict[str, list[Column]]:
    """The groups of columns that follow the ranking score, less those that no row fills."""

    def wanted(column: Column) -> bool:
        repeated = column is _VAL and table.split == "val"
        return not repeated and any(column.value(row) is not None for row in table.rows)

    filled = {group: list(filter(wanted, members)) for group, members in COLUMNS.items()}
    return {group: members for group, members in filled.items() if members}


def sheets(table: Table, omit: Sequence[str] = ()) -> list[Sheet]:
    """One sheet per group of columns. The first also holds each row's verdict, and its setup less `omit`."""
    result = []
    names = Counter(map(row_name, table.rows))
    groups: dict[str, list[Column]] = {SCORES: [], **columns(table)}
    for group, members in groups.items():
        first = group == SCORES
        about = ["Setup", f"vs {leader_word(table)}"] if first else []
        header = ["#", "Model", "Sampling", *about, score_title(table)]
        lines = []
        for row in table.rows:
            model = f"{row.model} {BEST}" if row.best_on_val else row.model
            own = [part for part in setup(row) if part not in omit]
            about = (
                ["; ".join(row.flags + facts(row) + own + repeats(row)), verdict(table, row)] if first else []
            )
            cells = [with_bounds(row.score), *(column.text(row) for column in members)]
            if not first and names[row_name(row)] > 1:
                model += f" ({'; '.join(own)})"
            lines.append([str(row.rank), model, row.sampling, *about, *cells])
        result.append(Sheet(group, header + [column.title for column in members], lines, len(header) - 1))
    return result


def examples_sheet(row: Row) -> Sheet:
    lines = [[example.reference, example.predicted or "(nothing)"] for example in row.examples]
    return Sheet("Example outputs", ["Reference", "Output"], lines, 2)


def published_sheet(board: Board) -> Sheet:
    """By dataset and metric, the best first."""

    def order(entry: dict[str, str]) -> tuple:
        sign = 1 if entry["metric"].endswith("wer") else -1
        return entry["dataset"], list(PUBLISHED_METRICS).index(entry["metric"]), sign * float(entry["value"])

    header = ["Dataset", "Protocol", "Method", "Input", "Sampling", "Source", "Metric", "Score"]
    lines = [
        [
            *(entry[name] for name in ("dataset", "protocol", "method", "input")),
            sampling(entry["frames"], entry["interval"], otherwise="frames"),
            entry["source"] + " (second-hand)" * (entry["seen_in"] != "source"),
            PUBLISHED_METRICS[entry["metric"]],
            entry["value"],
        ]
        for entry in sorted(board.published, key=order)
    ]
    return Sheet("Published scores", header, lines, len(header) - 1)


def unranked_sheet(board: Board, longest: int | None = None) -> Sheet:
    lines = [[run.name, run.status, run.cause[:longest]] for run in board.unranked]
    return Sheet("Not ranked", ["Run", "Status", "Cause"], lines, 3)
