"""The leaderboard: ranked tables, what was not ranked, and published scores. Every format is a view of it."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from slr_bench.plugins import TARGET
from slr_bench.reports.commands import command_of
from slr_bench.reports.differences import Entry, differences
from slr_bench.reports.grouping import Seeds, group_runs, keep_shared_clips
from slr_bench.reports.partition import partition
from slr_bench.reports.rows import TOO_LONG, Row, all_scored_clips, last_given, score_row
from slr_bench.reports.runs import Collection, Run
from slr_bench.reports.settings import model_name, sampling_of, settings_of
from slr_bench.reports.stats.metrics import METRICS, Metric
from slr_bench.reports.stats.sentences import units
from slr_bench.reports.verdicts import Contender, Ground, cheapest_first, choose, judge, preference
from slr_bench.results.record import Data, GlossMetrics, Record, TranslationMetrics

if TYPE_CHECKING:
    from slr_bench.reports.exhibits import Exhibit

_TARGETS = {"glosses": "glosses", "pseudo_glosses": "pseudo-glosses", "sentence": "sentences"}
# Settings that every row shows in any case.
_SHOWN = (
    *("model.library", "recipe.name", "trainer.probe", "evaluated", "onnx", "fusion.parts"),
    *(f"sampler.{key}" for key in ("name", "frames", "interval", "views")),
    *(f"{section}.{TARGET}" for section in ("loss", "optimizer", "dataset")),
)


@dataclass
class Table:
    """Rows with the same task, scored clips, labels and protocol, best first."""

    id: str  # unique in the report, and safe as a file name
    dataset: str
    dataset_title: str  # the user's name for it, or else the same
    protocol: str
    task: str
    target: str
    split: Literal["val", "test"]  # whose scores the rows hold
    clips: int
    classes: int
    caveats: list[str]
    notes: list[str]  # on how sentences were scored
    pick: int | None  # the index of the row that validation chooses
    picked_by: Ground | None  # what parted it from the next
    rows: list[Row]
    stopped: int  # runs on the same data that successive halving cut short
    given_caveats: list[str]  # by the user; the first of `caveats`
    groups: list[Seeds]  # each row's runs

    @property
    def runs(self) -> list[Run]:
        return _runs(self.groups)

    @property
    def leader(self) -> Row:
        """The row that the others are compared with."""
        return self.rows[self.pick or 0]

    @property
    def metric(self) -> Metric:
        return METRICS[self.task]

    @property
    def title(self) -> str:
        title = f"{self.dataset_title}, {self.protocol} protocol"
        if self.target != "sign":
            title += f", {self.metric.title} of {_TARGETS[self.target]}"
        return title + ", on validation" * (self.split == "val")


class Unranked(NamedTuple):
    name: str
    status: str
    cause: str
    command: str
    command_notes: list[str]


@dataclass
class Board:
    tables: list[Table]
    unranked: list[Unranked]
    published: list[dict[str, str]]
    texts: list[str] = field(default_factory=list)  # what the numbers in the runs' clips stand for
    exhibits: list["Exhibit"] = field(default_factory=list)


def build_board(found: Collection, *, shared_clips: bool = False, caveat: str = "") -> Board:
    groups = group_runs(keep_shared_clips(found.runs) if shared_clips else found.runs)
    stopped = [record for record in found.unscored if record.status == "stopped"]
    tables = [build_table(group, found.texts, caveat, stopped) for group in groups]
    tables.sort(
        key=lambda table: (table.dataset, table.protocol, table.title, -table.clips, -len(table.rows))
    )
    taken: Counter[str] = Counter()
    for table in tables:
        taken[table.id] += 1
        if taken[table.id] > 1:
            table.id += f"_{taken[table.id]}"
    for alike in partition(tables, lambda table: table.title):
        for table in alike[1:]:
            table.caveats.append(
                f"Its {table.split} clips, folds or classes differ from those of the first table of this "
                "name, so the two are not ranked together."
                + " If only the clips differ, report with --shared-clips."
                * (table.split == "test")
            )
    settings = _searched(stopped, tables)
    unranked = [
        Unranked(
            record.name,
            record.status,
            _why_unranked(record) + settings.get(record.name, ""),
            *command_of(record, found.folders[record.name], found.folders),
        )
        for record in found.unscored
    ]
    for folder, cause in found.left_out:
        name = folder.resolve().name
        unranked.append(Unranked(name, "left out", cause.replace(str(folder), name, 1), "", []))
    with files("slr_bench.reports").joinpath("published.csv").open(encoding="utf-8") as file:
        names = {table.dataset for table in tables}
        published = [entry for entry in csv.DictReader(file) if entry["dataset"] in names]
    return Board(tables, unranked, published, found.texts)


def slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:60].strip("-")


def build_table(
    groups: list[Seeds], texts: list[str], caveat: str = "", stopped: Sequence[Record] = ()
) -> Table:
    record, split = groups[0][0][0].record, groups[0][0][0].split
    contenders = [Contender(score_row(seeds, texts), seeds) for seeds in groups]
    # Equal scores are ordered by setting, so that the report does not depend on the order of its folders.
    order = cheapest_first if split == "test" else preference
    contenders.sort(key=lambda contender: (-contender.row.merit, order(contender.row)))
    rows, groups = [row for row, _ in contenders], [seeds for _, seeds in contenders]
    pick, picked_by = choose(contenders)
    judge(contenders, pick, texts)
    entries = [Entry(row.settings, row.model, row.weights, row.sampling) for row in rows]
    runs = _runs(groups)
    # The winner of a search is often the only row, and is told by how it differs from the losers.
    fingerprints = {run.record.data.fingerprint for run in runs}
    losers = [_entry(record) for record in stopped if record.data.fingerprint in fingerprints]
    for row, notes in zip(rows, differences(entries + losers, _SHOWN), strict=False):
        row.rank, row.differences = 1 + sum(other.merit > row.merit for other in rows), notes
    data, signs = groups[0][0][0].record.data, record.task == "classification"
    title = last_given(runs, lambda record: record.data.title) or data.name
    given = [caveat, *sorted(run.record.data.caveat or "" for run in runs)]
    given = list(dict.fromkeys(filter(None, given)))
    name = f"{slug(title) or data.name} {data.protocol}" + ("" if signs else f" {record.task}")
    return Table(
        id=(slug(name) or "table") + "-val" * (split == "val"),
        dataset=data.name,
        dataset_title=title,
        protocol=data.protocol,
        task=record.task,
        target=data.target,
        split=split,
        clips=rows[0].score.clips,
        classes=len(data.classes),
        caveats=given + _caveats(data, groups) + _repeats_caveat(rows, split),
        notes=[] if signs else _sentence_notes(groups),
        pick=pick,
        picked_by=picked_by,
        rows=rows,
        stopped=len(losers),
        given_caveats=given,
        groups=groups,
    )


def _runs(groups: list[Seeds]) -> list[Run]:
    return [run for seeds in groups for folds in seeds for run in folds]


def _entry(record: Record) -> Entry:
    settings = settings_of(record)
    model, weights = record.display_name or model_name(settings), record.weights and record.weights.name
    return Entry(settings, model, weights or settings.get("model.weights"), sampling_of(settings))


def _searched(stopped: list[Record], tables: list[Table]) -> dict[str, str]:
    """What each stopped run had tried, by name."""
    entries = list(map(_entry, [*stopped, *(run.record for table in tables for run in table.runs)]))
    notes = differences(entries, (*_SHOWN, "data")) if stopped else []
    return {
        record.name: f" It tried {'; '.join([f'{entry.model} {entry.sampling}'.strip(), *own])}."
        for record, entry, own in zip(stopped, entries, notes, strict=False)
    }


def _repeats_caveat(rows: list[Row], split: str) -> list[str]:
    counts = {row.repeats_train for row in rows}
    if not (most := max(counts)):
        return []
    earlier = "training or validation" if split == "test" else "training"
    return [
        f"Repeated clips: {'up to ' * (len(counts) > 1)}{most:,} of the {rows[0].score.clips:,} {split} "
        f"clips {'repeat' if most > 1 else 'repeats'} a {earlier} clip. The scores include them."
    ]


def _caveats(data: Data, rows: list[Seeds]) -> list[str]:
    caveats = []
    folds = rows[0][0]
    if folds[0].split == "val":
        caveats.append(
            "Validation scores: these runs left the test clips unread. They are for choosing a setting, and "
            "flatter the chosen one. slr-bench evaluate run=RUN scores it on test."
        )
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
    # An import's record tells which clips its table has, and nothing of what its model was trained on.
    copies = [seeds[0][0].record.data for seeds in rows if "imported" not in seeds[0][0].settings] or [data]
    if len({_missing(copy) for copy in copies}) > 1:
        caveats.append("Partial data: the rows were trained on copies that lack different clips.")
    elif copies[0].partial:
        missing = _missing(copies[0])
        caveats.append(f"Partial data: {missing}. Not comparable with scores on the whole dataset.")
    caveats += dict.fromkeys(str(own) for seeds in rows if (own := seeds[0][0].record.data.overlap))
    if len(folds) < data.folds:
        numbers = ", ".join(str(run.record.data.fold) for run in folds)
        caveats.append(f"Only {len(folds)} of the protocol's {data.folds} folds ({numbers}).")
    if any(run.rescored for run in folds):
        caveats.append(
            "Rescored on the test clips that all these runs share. Not comparable with scores on all of them."
        )
    return caveats


def _sentence_notes(rows: list[Seeds]) -> list[str]:
    clips = all_scored_clips(rows[0])
    count = len(np.unique(units(clips)))
    kind = "sentences" if count == len(np.unique(clips.id)) else "source videos"
    scored = [run.record.metrics[run.split] for seeds in rows for folds in seeds for run in folds]
    signatures = {
        f"sacrebleu's signatures: BLEU {metrics.bleu_signature} and chrF {metrics.chrf_signature}."
        for metrics in scored
        if isinstance(metrics, TranslationMetrics)
    } | {
        f"WER is counted by the official rules of {metrics.rules}, which simplify references and output."
        for metrics in scored
        if isinstance(metrics, GlossMetrics) and metrics.rules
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
        "finished": "It has no validation clips, and left test unread. slr-bench evaluate run=RUN scores it.",
    }
    metric, reached = METRICS[record.task], ""
    scored = [x for epoch in record.history if (x := getattr(epoch, f"val_{metric.key}")) is not None]
    if scored:
        best = 100 * (max if metric.sign > 0 else min)(scored) / metric.scale
        reached = f" Best val {metric.word}: {best:.1f}{metric.unit} in {len(record.history)} epochs."
    return causes[record.status] + (reached if record.status != "failed" else "")
