"""What a reviewer asks for beside the ranking: corrupted clips, fewer training clips, other data, a map."""

from collections.abc import Collection as Keys
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np

from slr_bench.console import console
from slr_bench.errors import InputError
from slr_bench.reports.board import Table, build_table
from slr_bench.reports.grouping import Seeds, group_runs
from slr_bench.reports.partition import partition
from slr_bench.reports.render.display import row_name, setup
from slr_bench.reports.rows import Row, all_scored_clips, score_row
from slr_bench.reports.runs import Collection, Run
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
        exhibits += [_few_shot(table), _other_data(table, found), _maps(table)]
    exhibits = [exhibit for exhibit in exhibits if exhibit.points or exhibit.maps]
    for alike in partition(exhibits, lambda exhibit: (exhibit.table.id, exhibit.kind)):
        for number, exhibit in enumerate(alike, 1):
            exhibit.id = f"{exhibit.table.id}{f'_{number}' * (number > 1)}.{exhibit.kind}"
    return exhibits


def _robustness(groups: list[Seeds], texts: list[str], caveat: str) -> Exhibit:
    groups = sorted(groups, key=lambda seeds: seeds[0][0].settings.get("strength", 0))
    curves = {_of_corruption(alike[0]): alike for alike in partition(groups, _of_corruption)}
    table, points = build_table([curve[0] for curve in curves.values()], texts, caveat), []
    for name, first in zip(_names(table.rows, _OF_CORRUPTION), table.groups, strict=True):
        for seeds in curves[_of_corruption(first)]:
            row = score_row(seeds, texts)
            points.append(_point(name, row.settings["corruption"], row.settings.get("strength", 0), row))
    return Exhibit("robustness", table, points)


def _few_shot(table: Table) -> Exhibit:
    def shots(row: Row) -> float:
        return row.settings.get("dataset.shots", np.inf)

    alike = partition(range(len(table.rows)), lambda index: _key(table.groups[index], _OF_SHOTS))
    curves = [own for own in alike if len({shots(table.rows[index]) for index in own}) > 1]
    names = _names([table.rows[own[0]] for own in curves], _OF_SHOTS)
    points = [
        _point(name, "", row.settings.get("dataset.shots"), row)
        for name, own in zip(names, curves, strict=True)
        for row in sorted(_part(table, own).rows, key=shots)
    ]
    return Exhibit("few-shot", _part(table, [index for own in curves for index in own]), points)


def _other_data(table: Table, found: Collection) -> Exhibit:
    """Beside each score, that of the same models on their own test clips of the same signs."""
    tested = {run.record.name: run for run in found.runs if run.split == "test"}

    def sources(seeds: Seeds) -> list[Run]:
        """Empty unless all are in the report."""
        names = dict.fromkeys(run.record.config.get("evaluated", "") for folds in seeds for run in folds)
        return [tested[name] for name in names] if names.keys() <= tested.keys() else []

    def is_elsewhere(seeds: Seeds) -> bool:
        data = seeds[0][0].record.data
        digests = {source.record.data.test_digest for source in sources(seeds)}
        return bool(data.overlap or (digests and data.test_digest not in digests))

    applies = table.task == "classification" and table.split == "test"
    table = _part(
        table, [index for index, seeds in enumerate(table.groups) if applies and is_elsewhere(seeds)]
    )
    points = []
    for name, row, seeds in zip(_names(table.rows), table.rows, table.groups, strict=True):
        signs, trained = all_scored_clips(seeds).label, sources(seeds)
        own = [source.test.take(np.isin(source.test.label, signs)) for source in trained]
        if own and all(len(clips.id) for clips in own):
            repeat = np.repeat(np.arange(len(own)), [len(clips.id) for clips in own])
            scores, _ = table.metric.scorer.scores(joined(own), repeat, found.texts)
            points.append(Point(name, OWN, None, scores[table.metric.key], [r.record.name for r in trained]))
        points.append(_point(name, OTHER, None, row))
    return Exhibit("other-data", table, points)


def _maps(table: Table) -> Exhibit:
    """Of each row's first run that has one, as different seeds' vectors share no space."""
    maps = {}
    for index, seeds in enumerate(table.groups):
        folders = (run.folder for folds in seeds for run in folds)
        try:
            if folder := next((at for at in folders if (at / EMBEDDINGS_FILE).exists()), None):
                maps[index] = read_map(folder)
        except InputError as error:
            console.print(f"A map is left out: {error}")
    table = _part(table, list(maps))
    return Exhibit("embeddings", table, maps=dict(zip(_names(table.rows), maps.values(), strict=True)))


def _part(table: Table, indices: list[int]) -> Table:
    """So that a figure is not headed by the flags of rows that it does not show."""
    rows, groups = [table.rows[i] for i in indices], [table.groups[i] for i in indices]
    return replace(table, rows=rows, groups=groups, pick=None)


def _point(name: str, condition: str, level: int | None, row: Row) -> Point:
    return Point(name, condition, level, row.score, [run.name for run in row.runs])


def _key(seeds: Seeds, varied: Keys[str]) -> str:
    return value_digest({key: value for key, value in seeds[0][0].settings.items() if key not in varied})


def _of_corruption(seeds: Seeds) -> str:
    return _key(seeds, _OF_CORRUPTION)


def _names(rows: list[Row], varied: Keys[str] = ()) -> list[str]:
    """Model and sampling; and for rows that share those, the rest of what they differ in."""
    setups = [
        [part for part in row.flags + setup(row) if part.partition("=")[0] not in varied] for row in rows
    ]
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
