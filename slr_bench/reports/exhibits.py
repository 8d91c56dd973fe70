"""What a reviewer asks for beside the ranking: corrupted clips, fewer training clips, other data, a map."""

from collections.abc import Collection as Keys
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from slr_bench.console import console
from slr_bench.errors import InputError
from slr_bench.reports.board import Table, build_table
from slr_bench.reports.grouping import Seeds, group_runs
from slr_bench.reports.partition import partition
from slr_bench.reports.render.display import row_name, setup
from slr_bench.reports.rows import Row, score_row
from slr_bench.reports.runs import Collection
from slr_bench.reports.stats.clips import joined
from slr_bench.reports.stats.uncertainty import Score
from slr_bench.results.embeddings import EMBEDDINGS_FILE, Map, read_map
from slr_bench.storage import value_digest

OWN, OTHER = "its own data", "this data"
_OF_CORRUPTION = ("corruption", "strength", "corruption_amount")
_OF_SHOTS = ("dataset.shots", "data", "keypoints")


class Point(NamedTuple):
    model: str  # with what tells it from the exhibit's others
    condition: str  # the corruption, or whose test clips; empty for shots
    level: int | None  # the strength, where 0 is clean; or the shots, where None is all
    score: Score
    runs: list[str]


@dataclass
class Exhibit:
    kind: Literal["robustness", "few-shot", "other-data", "embeddings"]
    table: Table  # names the data and holds its caveats. That of corrupted clips is on no board
    points: list[Point] = field(default_factory=list)
    maps: dict[str, Map] = field(default_factory=dict)  # by model
    id: str = ""


def find_exhibits(found: Collection, tables: list[Table], caveat: str) -> list[Exhibit]:
    exhibits = [_robustness(groups, found.texts, caveat) for groups in group_runs(found.corrupted)]
    for table in tables:
        exhibits += [
            Exhibit("few-shot", table, _few_shot(table)),
            Exhibit("other-data", table, list(_other_data(table, found))),
            Exhibit("embeddings", table, maps=_maps(table)),
        ]
    exhibits = [exhibit for exhibit in exhibits if exhibit.points or exhibit.maps]
    for alike in partition(exhibits, lambda exhibit: (exhibit.table.id, exhibit.kind)):
        for number, exhibit in enumerate(alike, 1):
            exhibit.id = f"{exhibit.table.id}{f'_{number}' * (number > 1)}.{exhibit.kind}"
    return exhibits


def _robustness(groups: list[Seeds], texts: list[str], caveat: str) -> Exhibit:
    groups = sorted(groups, key=lambda seeds: seeds[0][0].settings.get("strength", 0))
    curves = {_key(alike[0], _OF_CORRUPTION): alike for alike in partition(groups, _of_corruption)}
    table, points = build_table([curve[0] for curve in curves.values()], texts, caveat), []
    for name, first in zip(_names(table.rows, _OF_CORRUPTION), table.groups, strict=True):
        for seeds in curves[_of_corruption(first)]:
            row = score_row(seeds, texts)
            points.append(_point(name, row.settings["corruption"], row.settings.get("strength", 0), row))
    return Exhibit("robustness", table, points)


def _few_shot(table: Table) -> list[Point]:
    alike = partition(range(len(table.rows)), lambda index: _key(table.groups[index], _OF_SHOTS))
    curves = [[table.rows[index] for index in indices] for indices in alike]
    curves = [rows for rows in curves if len({row.settings.get("dataset.shots") for row in rows}) > 1]
    return [
        _point(name, "", row.settings.get("dataset.shots"), row)
        for name, rows in zip(_names([rows[0] for rows in curves], _OF_SHOTS), curves, strict=True)
        for row in sorted(rows, key=lambda row: row.settings.get("dataset.shots", np.inf))
    ]


def _other_data(table: Table, found: Collection) -> Iterator[Point]:
    """Beside each score, that of the same models on their own test clips of the same signs."""
    by_name = {run.record.name: run for run in found.runs}
    for name, row, seeds in zip(_names(table.rows), table.rows, table.groups, strict=True):
        runs, data = [run for folds in seeds for run in folds], seeds[0][0].record.data
        sources = [by_name.get(str(n)) for n in dict.fromkeys(r.record.config.get("evaluated") for r in runs)]
        known = [source for source in sources if source and len(source.test.id)]
        moved = any(not np.array_equal(source.test.id, runs[0].test.id) for source in known[:1])
        if table.task != "classification" or table.split != "test" or not (data.overlap or moved):
            continue
        signs = np.unique(np.concatenate([run.test.label for run in runs]))
        own = [source.test.take(np.isin(source.test.label, signs)) for source in known]
        if len(known) == len(sources) and all(len(clips.id) for clips in own):
            repeat = np.repeat(np.arange(len(own)), [len(clips.id) for clips in own])
            scores, _ = table.metric.scorer.scores(joined(own), repeat, found.texts)
            yield Point(name, OWN, None, scores[table.metric.key], [run.record.name for run in known])
        yield _point(name, OTHER, None, row)


def _maps(table: Table) -> dict[str, Map]:
    """Of each row's first run that has one, as different seeds' vectors share no space."""
    maps = {}
    for name, seeds in zip(_names(table.rows), table.groups, strict=True):
        folders = (run.folder for folds in seeds for run in folds)
        try:
            if folder := next((at for at in folders if (at / EMBEDDINGS_FILE).exists()), None):
                maps[name] = read_map(folder)
        except InputError as error:
            console.print(f"A map is left out: {error}")
    return maps


def _point(name: str, condition: str, level: int | None, row: Row) -> Point:
    return Point(name, condition, level, row.score, [run.name for run in row.runs])


def _key(seeds: Seeds, varied: Keys[str]) -> str:
    return value_digest({key: value for key, value in seeds[0][0].settings.items() if key not in varied})


def _of_corruption(seeds: Seeds) -> str:
    return _key(seeds, _OF_CORRUPTION)


def _names(rows: list[Row], varied: Keys[str] = ()) -> list[str]:
    """Model and sampling; and for rows that share those, the rest of what they differ in."""
    setups = [[part for part in setup(row) if part.partition("=")[0] not in varied] for row in rows]
    names = list(map(row_name, rows))
    for twins in partition(range(len(rows)), lambda index: row_name(rows[index])):
        for index in twins:
            if own := [part for part in setups[index] if any(part not in setups[twin] for twin in twins)]:
                # The name of an evaluated run is long, and says nothing where a setting can.
                telling = [part for part in own if not part.startswith("evaluation of")] or own
                names[index] += f" ({'; '.join(telling)})"
    for twins in partition(range(len(rows)), names.copy().__getitem__):
        for number, index in enumerate(twins[1:], 2):
            names[index] += f" [{number}]"
    return names
