"""The rows of a table side by side: the gap between any two, and what each made of every clip."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from slr_bench.errors import InputError
from slr_bench.reports.board import Table, build_table
from slr_bench.reports.grouping import Seeds, group_runs, keep_shared_clips, same_test
from slr_bench.reports.rows import all_scored_clips, repeat_numbers
from slr_bench.reports.runs import Run, load_runs
from slr_bench.reports.stats.clips import in_order_of_text, recordings_as_in
from slr_bench.reports.stats.pairs import Gaps, Spread, paired_gaps


class Answers(NamedTuple):
    """N clips in order of id, which each seed answers M times: more than N if its splits overlap.

    Texts are held as their numbers in `Collection.texts`.
    """

    id: np.ndarray  # [N], as are the next two
    label: np.ndarray
    signer: np.ndarray
    clip: np.ndarray  # [M], the clip that each answer is to
    predicted: list[np.ndarray]  # for each row, [seeds, M]
    merit: np.ndarray  # [rows, N], the mean over a clip's answers; higher is better


def gaps_of(table: Table, texts: Sequence[str]) -> Gaps:
    first = all_scored_clips(table.groups[0])

    def spread(seeds: Seeds) -> Spread:
        clips = all_scored_clips(seeds)
        clips = clips._replace(recording=recordings_as_in(first, clips))
        return table.metric.scorer.spread(clips, repeat_numbers(seeds), texts)

    return paired_gaps(map(spread, table.groups))


def answers_of(table: Table, texts: Sequence[str]) -> Answers:
    first = all_scored_clips(table.groups[0][:1])
    clip = in_order_of_text(first.id, texts)
    order = np.argsort(clip, kind="stable")
    _, once, times = np.unique(clip, return_index=True, return_counts=True)
    predicted, merit = [], []
    for seeds in table.groups:
        clips = all_scored_clips(seeds)
        predicted.append(clips.predicted.reshape(len(seeds), -1)[:, order])
        merits = table.metric.scorer.merits(clips).reshape(len(seeds), -1).mean(0)
        merit.append(np.bincount(clip, merits) / times)
    facts = first.id[once], first.label[once], first.signer[once]
    return Answers(*facts, clip[order], predicted, np.round(merit, 4))


class Pair(NamedTuple):
    table: Table  # of the two rows alone
    first: int  # indices into its rows
    second: int
    texts: list[str]


def load_pair(first: Path, second: Path, *, shared_clips: bool = False) -> Pair:
    """Each folder is a run, or holds the seeds and folds of one setting."""
    texts: list[str] = []
    sides = []
    for folder in first, second:
        found = load_runs([folder], texts)
        if found.left_out:
            raise InputError(found.left_out[0].cause)
        if found.unscored:
            raise InputError(
                f"{found.folders[found.unscored[0].name]} has no scores to compare; its status is "
                f"{found.unscored[0].status}. Give finished runs."
            )
        texts = found.texts
        sides.append(found.runs or found.corrupted)
    if shared_clips:
        owner = {id(run.record): side for side, runs in enumerate(sides) for run in runs}
        cut = keep_shared_clips(sides[0] + sides[1])
        sides = [[run for run in cut if owner[id(run.record)] == side] for side in (0, 1)]
    ours, theirs = _one_row(first, sides[0]), _one_row(second, sides[1])
    if not same_test(ours[0], theirs[0]):
        raise InputError(
            f"{first} and {second} were scored on different clips, classes or tasks, and cannot be paired. "
            + ("" if shared_clips else "If only their copies of the dataset differ, add --shared-clips. ")
            + "slr-bench evaluate scores a run on the other's data."
        )
    table = build_table([ours, theirs], texts)
    index = int(table.groups[0] is not ours)
    return Pair(table, index, 1 - index, texts)


def _one_row(folder: Path, runs: list[Run]) -> Seeds:
    rows = [seeds for table in group_runs(runs) for seeds in table]
    if len(rows) > 1:
        raise InputError(
            f"{folder} holds {len(rows)} settings. Give one run, or a folder with the seeds and folds of one "
            "setting. The page of slr-bench report compares any two rows."
        )
    return rows[0]
