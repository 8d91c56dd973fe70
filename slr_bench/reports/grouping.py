"""Decide which runs make one row, and which rows may be ranked together."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import reduce

import numpy as np

from slr_bench.reports.partition import partition
from slr_bench.reports.runs import Run
from slr_bench.storage import value_digest

Folds = list[Run]  # the runs of one setting and seed, in order of fold
Seeds = list[Folds]  # one row: each seed has the same folds, and so the same test clips


def group_runs(runs: list[Run]) -> list[list[Seeds]]:
    """Tables of rows. A seed that lacks a fold has other test clips, so it lands in another table."""
    in_order = sorted(runs, key=lambda run: (run.record.data.fold or 0, str(run.seed).zfill(20)))
    alike = partition(in_order, lambda run: (_task(run), value_digest(run.settings)))
    seeds = [folds for runs in alike for folds in _by_seed(runs)]
    tables = partition(seeds, _test)
    return [partition(table, lambda folds: value_digest(folds[0].settings)) for table in tables]


def same_test(first: Folds, second: Folds) -> bool:
    """Whether the two would be ranked in one table."""
    return _test(first) == _test(second)


def keep_shared_clips(runs: list[Run]) -> list[Run]:
    """Cut runs of one task and fold down to the test clips that all of them have, by id and label."""
    result = []
    for group in partition(runs, lambda run: (_task(run), run.record.data.fold)):
        shared = reduce(np.intersect1d, (run.test.keys() for run in group))
        if len(shared) and len(set(map(_test_set, group))) > 1:
            group = [
                replace(run, test=run.test.take(np.isin(run.test.keys(), shared)), rescored=True)
                for run in group
            ]
        result += group
    return result


def _by_seed(runs: list[Run]) -> Seeds:
    """Runs of one seed and fold are repeats all the same if they began from different runs."""
    tellers: list[Callable[[Run], object]] = [
        lambda run: None,
        lambda run: [source.config.get("seed") for source in run.sources],
        lambda run: run.record.weights,
    ]
    for teller in tellers:
        seeds = partition(runs, lambda run: repr((run.seed, teller(run))))  # noqa: B023 - called at once
        if all(len({run.record.data.fold for run in folds}) == len(folds) for folds in seeds):
            break
    return seeds


def _test(folds: Folds) -> Hashable:
    return _task(folds[0]), *map(_test_set, folds)


def _task(run: Run) -> Hashable:
    # Choosing among 20 classes is easier than among 100, even on the same clips.
    data = run.record.data
    goal = run.record.task, data.target, frozenset(data.classes), run.record.rules.get(run.split)
    return data.name, data.protocol, data.folds, data.synthetic, goal, run.split


def _test_set(run: Run) -> Hashable:
    data = run.record.data
    return data.fold, run.scored.keys().tobytes(), None if run.rescored else data.test_digest
