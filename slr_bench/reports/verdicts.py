"""Which row validation picks, and how every other row stands to it."""

from collections.abc import Sequence
from math import comb, inf
from typing import Literal, NamedTuple

import numpy as np

from slr_bench.reports.grouping import Seeds
from slr_bench.reports.partition import partition
from slr_bench.reports.rows import Row, all_scored_clips, seed_scores
from slr_bench.reports.stats.uncertainty import ALPHA, holm, seeds_p
from slr_bench.storage import value_digest


class Contender(NamedTuple):
    row: Row
    seeds: Seeds


Ground = Literal["score", "loss", "cost"]


def cheapest_first(row: Row) -> tuple:
    return row.total_gflops or inf, row.model, row.frames or 0, row.interval or 0, value_digest(row.settings)


def preference(row: Row) -> tuple:
    """Best on validation first. Test scores play no part."""
    return (
        -row.metric.sign * (row.val or 0),
        inf if row.val_loss is None else row.val_loss,
        *cheapest_first(row),
    )


def choose(contenders: Sequence[Contender]) -> tuple[int | None, Ground | None]:
    """Mark each model's best setting. Give the index of the best of all, and what parted it from the next."""
    trained = [contender for contender in contenders if not contender.row.fused]
    for of_model in partition(trained, lambda contender: contender.row.family):
        if all(row.val is not None for row, _ in of_model) and _share_val(of_model):
            min((row for row, _ in of_model), key=preference).best_on_val = True
    validated = [index for index, (row, _) in enumerate(contenders) if row.val is not None]
    if ours := [contenders[index] for index in validated if not contenders[index].row.imported]:
        # An import that lacks some validation clips must not cost our rows their pick.
        validated = [
            index
            for index in validated
            if not contenders[index].row.imported or _share_val([ours[0], contenders[index]])
        ]
    # One validated row among others, such as imported ones, has been compared with nothing.
    if len(validated) < min(2, len(contenders)) or not _share_val([contenders[i] for i in validated]):
        return None, None
    best, *others = sorted(validated, key=lambda index: preference(contenders[index].row))
    pick = contenders[best].row
    ground: Ground | None = "score"
    if others:
        first, second = preference(pick), preference(contenders[others[0]].row)
        grounds: tuple[Ground, ...] = "score", "loss", "cost"
        ground = next((name for name, a, b in zip(grounds, first, second, strict=False) if a != b), None)
    if ground is None:
        return None, None
    pick.best_on_val = True
    return best, ground


def judge(contenders: Sequence[Contender], pick: int | None, texts: list[str]) -> None:
    """Compare each row with the pick, or else with the first. At most 5% of tables get a false verdict.

    A row that was singled out on the clips that judge it might have been any row, so the correction must
    count every pair. That holds for the pick too where one fold's validation clips are another's test clips.
    """
    leader, leader_seeds = contenders[pick or 0]
    others = [contender for contender in contenders if contender.row is not leader]
    clips, pairs = all_scored_clips(leader_seeds), comb(len(contenders), 2)
    apart = pick is not None and not any(np.isin(run.val.id, clips.id).any() for run in leader_seeds[0])
    p_values = [
        leader.metric.scorer.paired_p(clips, all_scored_clips(seeds), (leader.seeds, row.seeds), texts)
        for row, seeds in others
    ]
    ours, theirs = seed_scores(leader_seeds), [seed_scores(seeds) for _, seeds in others]
    corrected = holm(p_values, among=len(others) if apart else pairs)
    for (row, _), p_clips, p_seeds in zip(others, corrected, seeds_p(ours, theirs), strict=True):
        # A lucky seed is lucky on validation too, so for seeds no row counts as named beforehand.
        p_seeds = p_seeds and min(p_seeds * pairs, 1)
        row.verdict = "tie"
        if max(p_clips, p_seeds or 0) < ALPHA and row.merit != leader.merit:
            row.verdict = "behind" if row.merit < leader.merit else "ahead"
        row.p_clips, row.p_seeds = round(p_clips, 8), p_seeds and round(p_seeds, 8)


def _share_val(contenders: Sequence[Contender]) -> bool:
    return len({tuple(run.val.keys().tobytes() for run in seeds[0]) for _, seeds in contenders}) == 1
