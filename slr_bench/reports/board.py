"""The leaderboard: ranked tables, what was not ranked, and published scores. Every format is a view of it."""

import csv
import json
import re
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from slr_bench.reports.grouping import Seeds, group_runs, keep_shared_clips, partition
from slr_bench.reports.rows import Row, hits_per_clip, score_row, seed_scores
from slr_bench.reports.runs import Collection
from slr_bench.reports.uncertainty import ALPHA, holm, paired_p, seeds_p
from slr_bench.results.record import Data, Record
from slr_bench.storage import value_digest

# Settings that every row shows in any case.
_SHOWN = {"model.name", "recipe.name", "trainer.probe", "evaluated"} | {
    f"sampler.{key}" for key in ("name", "frames", "interval", "views")
}


@dataclass
class Table:
    """Rows with the same test clips, labels and protocol, best first."""

    id: str  # unique in the report, and safe as a file name
    dataset: str
    protocol: str
    test_clips: int
    classes: int
    caveats: list[str]
    rows: list[Row]

    @property
    def title(self) -> str:
        return f"{self.dataset}, {self.protocol} protocol"


class Unranked(NamedTuple):
    name: str
    status: str
    cause: str
    command: str


@dataclass
class Board:
    tables: list[Table]
    unranked: list[Unranked]
    published: list[dict[str, str]]


def build_board(found: Collection, *, shared_clips: bool = False) -> Board:
    groups = group_runs(keep_shared_clips(found.runs) if shared_clips else found.runs)
    tables = [_table(group, found.texts) for group in groups]
    tables.sort(key=lambda table: (table.dataset, table.protocol, -table.test_clips, -len(table.rows)))
    taken: Counter[str] = Counter()
    for table in tables:
        taken[table.id] += 1
        if taken[table.id] > 1:
            table.id += f"_{taken[table.id]}"
    for alike in partition(tables, lambda table: table.title):
        for table in alike[1:]:
            table.caveats.append(
                "Its test clips, folds or classes differ from those of the first table of this name, "
                "so the two are not ranked together. If only the clips differ, report with --shared-clips."
            )
    unranked = [Unranked(r.name, r.status, _why_unranked(r), r.command) for r in found.unfinished]
    for folder, cause in found.left_out:
        name = folder.resolve().name
        unranked.append(Unranked(name, "left out", cause.replace(str(folder), name, 1), ""))
    with files("slr_bench.reports").joinpath("published.csv").open(encoding="utf-8") as file:
        names = {table.dataset for table in tables}
        published = [entry for entry in csv.DictReader(file) if entry["dataset"] in names]
    return Board(tables, unranked, published)


def slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:60].strip("-")


def _table(groups: list[Seeds], texts: list[str]) -> Table:
    entries = [(score_row(seeds, texts), seeds) for seeds in groups]
    # Equal scores are ordered by setting, so that the report does not depend on the order of its folders.
    entries.sort(key=lambda entry: (-entry[0].top1.value, *_cheapest_first(entry[0])))
    rows = [row for row, _ in entries]
    _compare_with_leader(entries)
    for of_model in partition(entries, lambda entry: entry[0].model):
        _choose_on_validation(of_model)
    _note_differences(rows)
    data = entries[0][1][0][0].record.data
    return Table(
        id=slug(f"{data.name} {data.protocol}") or "table",
        dataset=data.name,
        protocol=data.protocol,
        test_clips=rows[0].top1.clips,
        classes=len(data.classes),
        caveats=_caveats(data, [seeds for _, seeds in entries]),
        rows=rows,
    )


def _cheapest_first(row: Row) -> tuple:
    return row.total_gflops or 0, row.model, row.frames or 0, row.interval or 0, value_digest(row.settings)


def _compare_with_leader(entries: list[tuple[Row, Seeds]]) -> None:
    (leader, leader_seeds), *others = entries
    leader_hits, leader_scores = hits_per_clip(leader_seeds), seed_scores(leader_seeds)
    # Cross-multiplied, the differences of the per-clip means are whole numbers.
    p_values = [
        paired_p(
            (leader_hits * row.seeds - hits_per_clip(seeds) * leader.seeds) // np.gcd(row.seeds, leader.seeds)
        )
        for row, seeds in others
    ]
    for (row, seeds), p_clips in zip(others, holm(p_values), strict=True):
        row.rank = 1 + sum(other.top1.value > row.top1.value for other, _ in entries)
        p_seeds = seeds_p(leader_scores, seed_scores(seeds))
        row.verdict = "behind" if max(p_clips, p_seeds or 0) < ALPHA else "tie"
        row.p_clips, row.p_seeds = round(p_clips, 8), p_seeds and round(p_seeds, 8)


def _choose_on_validation(entries: list[tuple[Row, Seeds]]) -> None:
    """Mark one model's best setting, if all were validated on the same clips. Test scores play no part."""
    val_sets = {tuple(run.val.keys().tobytes() for run in seeds[0]) for _, seeds in entries}
    rows = [row for row, _ in entries]
    if len(val_sets) == 1 and all(row.val_top1 is not None for row in rows):
        min(rows, key=lambda row: (-(row.val_top1 or 0), *_cheapest_first(row))).best_on_val = True


def _note_differences(rows: list[Row]) -> None:
    """Name the settings in which rows differ, unless a column shows them or the choice that implies them."""
    for key in sorted({key for row in rows for key in row.settings} - _SHOWN):
        for alike in partition(rows, partial(_implied_by, key)):
            values = [row.settings.get(key) for row in alike]
            for row, value in zip(alike, values, strict=True):
                if key in row.settings and values.count(value) < len(values):
                    row.differences.append(f"{key}={_brief(value)}")


def _brief(value: object) -> str:
    """A long value, such as a list of augmentations, is cut; its hash keeps it apart from others."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 32 else f"{text[:18]}…{value_digest(value)[:6]}"


def _implied_by(key: str, row: Row) -> Hashable:
    if key.startswith("model."):
        return row.model, row.weights
    return row.settings.get("sampler.name") if key.startswith("sampler.") else row.recipe


def _caveats(data: Data, rows: list[Seeds]) -> list[str]:
    caveats = []
    folds = rows[0][0]
    if data.synthetic:
        caveats.append("Synthetic data: these scores say nothing about real signing.")
    copies = [seeds[0][0].record.data for seeds in rows]
    if len({_missing(copy) for copy in copies}) > 1:
        caveats.append("Partial data: the rows were trained on copies that lack different clips.")
    elif data.partial:
        caveats.append(f"Partial data: {_missing(data)}. Not comparable with scores on the whole dataset.")
    if len(folds) < data.folds:
        numbers = ", ".join(str(run.record.data.fold) for run in folds)
        caveats.append(f"Only {len(folds)} of the protocol's {data.folds} folds ({numbers}).")
    if any(run.rescored for run in folds):
        caveats.append("Rescored on the test clips that all these runs share.")
    return caveats


def _missing(data: Data) -> str:
    parts = [f"{len(data.classes):,} of {data.total_classes:,} classes"] * (
        len(data.classes) < data.total_classes
    )
    for split, clips in data.coverage.items():
        if clips.readable < clips.expected:
            parts.append(f"{clips.readable:,} of {clips.expected:,} {split} clips")
    return ", ".join(parts)


def _why_unranked(record: Record) -> str:
    causes = {
        "failed": record.error or "No cause was recorded.",
        "running": "Still running, or interrupted.",
        "stopped": "Cut short by successive halving, and not scored on test.",
        "finished": "It has no test predictions.",
    }
    scored = [epoch.val_top1 for epoch in record.history if epoch.val_top1 is not None]
    reached = f" Best val top-1: {max(scored):.1%} in {len(record.history)} epochs." if scored else ""
    return causes[record.status] + (reached if record.status != "failed" else "")
