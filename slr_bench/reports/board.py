"""The leaderboard: ranked tables, what was not ranked, and published scores. Every format is a view of it."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from importlib.resources import files
from math import inf
from typing import NamedTuple

import numpy as np

from slr_bench.reports.differences import note_differences
from slr_bench.reports.grouping import Seeds, group_runs, keep_shared_clips, partition
from slr_bench.reports.rows import TOO_LONG, Row, all_test_clips, score_row, seed_scores
from slr_bench.reports.runs import Collection
from slr_bench.reports.stats.metrics import METRICS, Metric
from slr_bench.reports.stats.sentences import units
from slr_bench.reports.stats.uncertainty import ALPHA, holm, seeds_p
from slr_bench.results.record import Data, Record, TranslationMetrics
from slr_bench.storage import value_digest

_TARGETS = {"glosses": "glosses", "pseudo_glosses": "pseudo-glosses", "sentence": "sentences"}


@dataclass
class Table:
    """Rows with the same task, test clips, labels and protocol, best first."""

    id: str  # unique in the report, and safe as a file name
    dataset: str
    protocol: str
    task: str
    target: str
    test_clips: int
    classes: int
    caveats: list[str]
    notes: list[str]  # on how sentences were scored
    rows: list[Row]

    @property
    def metric(self) -> Metric:
        return METRICS[self.task]

    @property
    def title(self) -> str:
        title = f"{self.dataset}, {self.protocol} protocol"
        return title if self.target == "sign" else f"{title}, {self.metric.title} of {_TARGETS[self.target]}"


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
    tables.sort(
        key=lambda table: (table.dataset, table.protocol, table.title, -table.test_clips, -len(table.rows))
    )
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
    entries.sort(key=lambda entry: (-entry[0].merit, *_cheapest_first(entry[0])))
    rows = [row for row, _ in entries]
    _compare_with_leader(entries, texts)
    for of_model in partition(
        [entry for entry in entries if not entry[0].fused], lambda entry: entry[0].model
    ):
        _choose_on_validation(of_model)
    note_differences(rows)
    record = entries[0][1][0][0].record
    data, signs = record.data, record.task == "classification"
    return Table(
        id=slug(f"{data.name} {data.protocol}" + ("" if signs else f" {record.task}")) or "table",
        dataset=data.name,
        protocol=data.protocol,
        task=record.task,
        target=data.target,
        test_clips=rows[0].score.clips,
        classes=len(data.classes),
        caveats=_caveats(data, [seeds for _, seeds in entries]),
        notes=[] if signs else _sentence_notes([seeds for _, seeds in entries]),
        rows=rows,
    )


def _cheapest_first(row: Row) -> tuple:
    return row.total_gflops or inf, row.model, row.frames or 0, row.interval or 0, value_digest(row.settings)


def _compare_with_leader(entries: list[tuple[Row, Seeds]], texts: list[str]) -> None:
    (leader, leader_seeds), *others = entries
    leader_clips, leader_scores = all_test_clips(leader_seeds), seed_scores(leader_seeds)
    p_values = [
        leader.metric.scorer.paired_p(leader_clips, all_test_clips(seeds), (leader.seeds, row.seeds), texts)
        for row, seeds in others
    ]
    for (row, seeds), p_clips in zip(others, holm(p_values), strict=True):
        row.rank = 1 + sum(other.merit > row.merit for other, _ in entries)
        p_seeds = seeds_p(leader_scores, seed_scores(seeds))
        row.verdict = "behind" if max(p_clips, p_seeds or 0) < ALPHA else "tie"
        row.p_clips, row.p_seeds = round(p_clips, 8), p_seeds and round(p_seeds, 8)


def _choose_on_validation(entries: list[tuple[Row, Seeds]]) -> None:
    """Mark one model's best setting, if all were validated on the same clips. Test scores play no part."""
    val_sets = {tuple(run.val.keys().tobytes() for run in seeds[0]) for _, seeds in entries}
    rows = [row for row, _ in entries]
    if len(val_sets) == 1 and all(row.val is not None for row in rows):
        min(
            rows, key=lambda row: (-row.metric.sign * (row.val or 0), *_cheapest_first(row))
        ).best_on_val = True


def _caveats(data: Data, rows: list[Seeds]) -> list[str]:
    caveats = []
    folds = rows[0][0]
    if data.synthetic:
        caveats.append("Synthetic data: these scores say nothing about real signing.")
    if data.target == "pseudo_glosses":
        caveats.append(
            "Pseudo-glosses: the references were derived from the sentences by rule, and do not record what "
            "was signed. Not comparable with scores on real glosses."
        )
    if any(run.record.too_long for seeds in rows for of_seed in seeds for run in of_seed):
        caveats.append(
            f"Rows marked {TOO_LONG} left out that many training sentences, which have more tokens than "
            "their frames allow. Every test sentence is scored."
        )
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


def _sentence_notes(rows: list[Seeds]) -> list[str]:
    clips = all_test_clips(rows[0])
    count = len(np.unique(units(clips)))
    kind = "sentences" if count == len(np.unique(clips.id)) else "source videos"
    scored = [run.record.metrics["test"] for seeds in rows for folds in seeds for run in folds]
    signatures = {
        f"sacrebleu's signatures: BLEU {metrics.bleu_signature} and chrF {metrics.chrf_signature}."
        for metrics in scored
        if isinstance(metrics, TranslationMetrics)
    }
    return [f"Intervals and ties resample the {count:,} {kind}.", *sorted(signatures)]


def _missing(data: Data) -> str:
    parts = [f"{len(data.classes):,} of {data.total_classes:,} classes"] * (
        len(data.classes) < data.total_classes
    )
    if data.folds > 1:  # each fold deals the same clips out differently
        readable, expected = (
            sum(getattr(c, key) for c in data.coverage.values()) for key in ("readable", "expected")
        )
        return ", ".join(parts + [f"{readable:,} of {expected:,} clips"] * (readable < expected))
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
    metric, reached = METRICS[record.task], ""
    scored = [x for epoch in record.history if (x := getattr(epoch, f"val_{metric.key}")) is not None]
    if scored:
        best = 100 * (max if metric.sign > 0 else min)(scored) / metric.scale
        reached = f" Best val {metric.word}: {best:.1f}{metric.unit} in {len(record.history)} epochs."
    return causes[record.status] + (reached if record.status != "failed" else "")
