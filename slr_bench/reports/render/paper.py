"""The tables that go into a paper: each model's chosen row, all datasets side by side, and ablations."""

from collections.abc import Collection, Mapping, Sequence
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from slr_bench.reports.board import Board, Table
from slr_bench.reports.citations import cited_dataset, cited_model
from slr_bench.reports.partition import partition
from slr_bench.reports.render import display
from slr_bench.reports.render.answers import by_model
from slr_bench.reports.render.sheets import PUBLISHED_METRICS, Cell, Sheet
from slr_bench.reports.rows import Row, all_scored_clips, repeat_numbers
from slr_bench.reports.settings import sampling
from slr_bench.reports.stats.pairs import Gaps

_SECOND = {"mean_class_top1": "Per class", "top5": "Top-5", "chrf": "chrF"}  # there is room for one
# The protocols of published.csv that test on the same clips as one of ours.
_SAME_TEST = {"official": ("official test", "train+val"), "trainval": ("official test", "train+val")}
_MARKS = {
    "†": "As published; not reproduced or ranked here.",
    "‡": "Trained on train and val.",
    "∗": "Not confirmed at its source.",
}
# Parts of a setup that put a row on other terms than its neighbours, and so stay in its name.
_OTHER_TERMS = ("dataset.", "also.", "linear probe", "evaluation of", "ONNX", "retrieval")
_NONE = Cell("–")


class PaperTable(NamedTuple):
    label: str
    caption: list[Cell]
    sheet: Sheet


def paper_tables(board: Board, gaps: Mapping[str, Gaps], against: Collection[str] = ()) -> list[PaperTable]:
    """`against` names runs whose rows the ablations start from."""
    tested = [table for table in board.tables if table.split == "test"]
    made: list[PaperTable | None] = [
        _overview(board, tables) for tables in partition(tested, lambda table: table.task) if tables[1:]
    ]
    for table in board.tables:
        made += [_models(board, table), _ablation(board, table, gaps[table.id], against)]
    return [table for table in made if table]


def _models(board: Board, table: Table) -> PaperTable:
    chosen, published = _chosen(table), _published(board, table)
    stated = {key for entries in published.values() for key in entries}
    shared = [key for key in _SECOND if any(key in row.scores for row in table.rows)]
    second = [key for key in shared if key in stated] or shared[-1:]
    titles = {table.metric.key: display.score_title(table), **{key: _SECOND[key] for key in second[:1]}}
    rows = list(chosen.values())
    columns = [_scores(board, table, rows, key) for key in titles]
    lines = [
        [name, Cell(row.sampling or "–"), *cells]
        for name, row, *cells in zip(chosen, rows, *columns, strict=True)
    ]
    theirs = [
        [Cell(name), Cell(sampled or "–"), *(Cell(values.get(key, "–")) for key in titles)]
        for (name, sampled), values in published.items()
        if values.keys() & titles.keys()
    ]
    caption = [*_about(table), Cell(_legend([table], rows, theirs)), *map(Cell, table.caveats)]
    sheet = Sheet("", ["Model", "Sampling", *titles.values()], theirs + lines, 2, rules={len(theirs)})
    return PaperTable(table.id, caption, sheet)


def _overview(board: Board, tables: list[Table]) -> PaperTable:
    metric, headings = tables[0].metric, _headings(tables)
    ours: dict[Cell, list[Cell]] = {}
    theirs: dict[Cell, list[Cell]] = {}
    shown: list[Row] = []
    for place, table in enumerate(tables):
        chosen = _chosen(table)
        shown += chosen.values()
        for name, cell in zip(chosen, _scores(board, table, list(chosen.values()), metric.key), strict=True):
            ours.setdefault(name, [_NONE] * len(tables))[place] = cell
        published = _published(board, table).items()
        for method, value in [(key[0], x[metric.key]) for key, x in published if metric.key in x][-1:]:
            theirs.setdefault(Cell(method), [_NONE] * len(tables))[place] = Cell(value)
    above, below = ([[name, *cells] for name, cells in part.items()] for part in (theirs, ours))
    caveats = [(text, name) for table, name in zip(tables, headings, strict=True) for text in table.caveats]
    caption = [
        f"Test {metric.word}{metric.axis} on each dataset.",
        *["Of the published scores on file, each dataset's best is shown."] * bool(above),
        _legend(tables, shown, above),
        *(f"{', '.join(n for _, n in alike)}: {alike[0][0]}" for alike in partition(caveats, lambda c: c[0])),
    ]
    sheet = Sheet("", ["Model", *headings], above + below, 1, rules={len(above)})
    return PaperTable(f"all-{tables[0].task}", list(map(Cell, caption)), sheet)


def _ablation(board: Board, table: Table, gaps: Gaps, against: Collection[str]) -> PaperTable | None:
    """Every row against the named one, or else each model's other settings against its chosen one."""
    named = [row for row in table.rows if any(run.name in against for run in row.runs)]
    blocks = [(table.rows, row) for row in named] or by_model(table)
    index = {id(row): number for number, row in enumerate(table.rows)}
    lines: list[list[Cell]] = []
    rules, shown = set(), []
    for rows, best in blocks:
        base = best or rows[0]
        if not (others := [row for row in rows if row is not base]):
            continue
        rules.add(len(lines))
        shown += [base, *others]
        first, *cells = _scores(board, table, [base, *others], table.metric.key)
        own = [part for part in display.setup(base) if part not in display.shared_setup(rows)]
        name = _name(base)
        text = ", ".join(filter(None, [name.text, base.sampling, *own]))
        lines.append([name._replace(text=text), first, Cell("")])
        for row, cell in zip(others, cells, strict=True):
            gap = display.gap_with_bounds(*(matrix[index[id(row)], index[id(base)]] for matrix in gaps))
            lines.append([Cell(_change(base, row), indent=True), cell, Cell(gap)])
    if not lines:
        return None
    legend = (
        "Each indented row names what it changes in the row that heads its block. Δ is its paired difference "
        "from that row, with a 95% interval that is not corrected for the number of rows."
    )
    bold = "Bold: the best of a block."
    notes = [legend, _spread_note([table], shown), _sampling_note(shown), bold, *table.caveats]
    sheet = Sheet("", ["Setting", display.score_title(table), "Δ"], lines, 1, rules=rules)
    caption = [*_about(table, "Ablation: "), *map(Cell, filter(None, notes))]
    return PaperTable(f"{table.id}-ablation", caption, sheet)


def _chosen(table: Table) -> dict[Cell, Row]:
    """Each model's row, by name. Where validation chose none all are given, as test must not choose."""
    models = [[best] if best else rows for rows, best in by_model(table)]
    everywhere = display.shared_setup([row for shown in models for row in shown])
    chosen: dict[Cell, Row] = {}
    for shown in models:
        shared = display.shared_setup(shown)
        for row in shown:
            own = [row.sampling] * any(other.sampling != row.sampling for other in shown) + [
                part
                for part in display.setup(row)
                if part not in shared
                or part.startswith(_OTHER_TERMS)
                or (part.startswith("data=") and part not in everywhere)
            ]
            name = _name(row)
            name = name._replace(text=name.text + f" ({'; '.join(own)})" * bool(own))
            if any(name.text == taken.text for taken in chosen):  # a display name may be another's title
                name = name._replace(text=f"{name.text} ({row.runs[0].name})")
            chosen[name] = row
    return dict(sorted(chosen.items(), key=lambda entry: entry[1].merit))


def _name(row: Row) -> Cell:
    title, entries = cited_model(row)
    return Cell(title, cites=tuple(entries))


def _change(base: Row, row: Row) -> str:
    ours, theirs = display.setup(row), display.setup(base)
    parts = [_name(row).text] * (row.family != base.family) + [row.sampling] * (row.sampling != base.sampling)
    parts += [part for part in ours if part not in theirs]
    if any(part.startswith("dataset.") for part in parts):  # which explains the other fingerprints
        parts = [part for part in parts if not part.startswith(("data=", "keypoints="))]
    if row.family == base.family and len(ours) < len(theirs):
        keys = {part.partition("=")[0] for part in ours}
        parts += [f"without {part}" for part in theirs if part.partition("=")[0] not in keys]
    return ", ".join(filter(None, parts))


def _scores(board: Board, table: Table, rows: Sequence[Row], key: str) -> list[Cell]:
    """Mean ± sd, the best in bold."""
    sign = table.metric.sign if key == table.metric.key else 1
    best = max((sign * row.scores[key].value for row in rows if key in row.scores), default=None)

    def cell(row: Row) -> Cell:
        value, sd = row.scores[key].value, _sd(board, table, row, key)
        text = display.percent(value) + ("" if sd is None else f" ± {display.percent(sd)}")
        return Cell(text, bold=len(rows) > 1 and sign * value == best)

    return [cell(row) if key in row.scores else _NONE for row in rows]


def _over_seeds(table: Table) -> bool:
    """One table's deviations are all of one kind: between seeds if any row has several, or else folds."""
    return any(row.seeds > 1 for row in table.rows)


def _sd(board: Board, table: Table, row: Row, key: str) -> float | None:
    sd = row.seed_sd if _over_seeds(table) else row.fold_sd
    if sd is None or key == table.metric.key:
        return sd
    seeds = next(seeds for other, seeds in zip(table.rows, table.groups, strict=True) if other is row)
    parts = [[folds] for folds in seeds] if _over_seeds(table) else [[[run]] for run in seeds[0]]
    scored = (table.metric.scorer.scores(all_scored_clips(p), repeat_numbers(p), board.texts) for p in parts)
    return float(np.std([scores[key].value for scores, _ in scored], ddof=1))


def _published(board: Board, table: Table) -> dict[tuple[str, str], dict[str, str]]:
    """Scores by marked method and sampling, then by metric, the worst first. Only those on the same test."""
    cut = any(run.record.data.partial or run.rescored for run in table.runs)
    if cut or table.split == "val" or table.target == "pseudo_glosses":
        return {}
    entries = [
        entry
        for entry in board.published
        if entry["dataset"] == table.dataset and entry["protocol"] in _SAME_TEST.get(table.protocol, ())
    ]
    metrics = list(PUBLISHED_METRICS)
    entries.sort(
        key=lambda entry: (metrics.index(entry["metric"]), table.metric.sign * float(entry["value"]))
    )
    found, methods = {}, []
    for alike in partition(entries, itemgetter("method", "protocol", "input")):
        once = len({entry["metric"] for entry in alike}) == len(alike)
        methods += [alike] if once else partition(alike, itemgetter("frames", "interval"))
    for alike in methods:
        first = max(alike, key=itemgetter("frames"))  # not every score's source states the sampling
        varied = any(e["method"] == first["method"] and e["input"] != first["input"] for e in board.published)
        marks = (
            "†"
            + "‡" * (first["protocol"] == "train+val")
            + "∗" * any(e["seen_in"] != "source" for e in alike)
        )
        name = first["method"] + f" ({first['input']})" * varied + marks
        sampled = sampling(first["frames"], first["interval"], otherwise="frames")
        found[name, sampled] = {entry["metric"]: entry["value"] for entry in alike}
    return found


def _about(table: Table, opening: str = "") -> list[Cell]:
    title, entries = cited_dataset(table)
    rest = table.title.removeprefix(f"{table.dataset_title}, ")
    return [Cell(opening + title, cites=tuple(entries)), Cell(f"({rest}; {display.size(table)}).")]


def _headings(tables: list[Table]) -> list[str]:
    names = [
        cited_dataset(table).title + f", {table.protocol.replace('_', ' ')}" * (table.protocol != "official")
        for table in tables
    ]
    return [
        name + f" ({display.counted(table.clips, table.metric.noun)})" * (names.count(name) > 1)
        for name, table in zip(names, tables, strict=True)
    ]


def _legend(tables: list[Table], rows: list[Row], published: list[list[Cell]]) -> str:
    compared = any(row.best_on_val for row in rows) and sum(len(table.rows) for table in tables) > len(rows)
    parts = [
        _spread_note(tables, rows),
        "Each model's setting was chosen on validation." * compared,
        _sampling_note(rows) * (len(tables) == 1),
        "Lower is better." * (tables[0].metric.sign < 0),
        f"Bold: the best{' of our runs' * bool(published)}." * (len(rows) > 1),
        *(
            f"{mark} {note}"
            for mark, note in _MARKS.items()
            if any(mark in line[0].text for line in published)
        ),
    ]
    return " ".join(filter(None, parts))


def _sampling_note(rows: list[Row]) -> str:
    return "Sampling is frames × interval." * any(row.interval for row in rows)


def _spread_note(tables: list[Table], rows: list[Row]) -> str:
    counts: dict[str, set[int]] = {"seeds": set(), "folds": set()}
    for table in tables:
        kind = "seeds" if _over_seeds(table) else "folds"
        counts[kind] |= {getattr(row, kind) for row in table.rows if any(row is other for other in rows)} - {
            1
        }
    spans = [f"{' to '.join(map(str, sorted({min(n), max(n)})))} {kind}" for kind, n in counts.items() if n]
    return f"± is the standard deviation over {', or '.join(spans)}." if spans else "One seed each."
