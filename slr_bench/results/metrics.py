"""A classifier's scores on one split, from its predictions."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from math import fsum
from pathlib import Path

import numpy as np

from slr_bench.errors import InputError
from slr_bench.results.predictions import Prediction, read_predictions
from slr_bench.results.record import Metrics, Record

_CUTOFFS = (1, 5, 10, 20)
# What a clip earns, from 0 to 1, by the rank of its label. Top-k is also called recall at k.
GAINS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    **{f"top{k}": partial(np.greater_equal, k) for k in _CUTOFFS},
    "mrr": lambda ranks: 1 / ranks,
    "dcg": lambda ranks: 1 / np.log2(ranks + 1),
}


def compute_metrics(rows: Sequence[Prediction]) -> Metrics:
    """Per-class top-1 counts the classes that have clips, and macro F1 those that were guessed too."""
    if not rows:
        raise ValueError("A split with no predictions has no accuracy.")
    clips = Counter(row.label for row in rows)
    right = Counter(row.label for row in rows if row.rank == 1)
    named = clips + Counter(row.predicted for row in rows)
    ranks = np.array([row.rank for row in rows])
    return Metrics(
        **{name: fsum(gain(ranks).tolist()) / len(rows) for name, gain in GAINS.items()},
        mean_class_top1=fsum(right[label] / count for label, count in clips.items()) / len(clips),
        macro_f1=fsum(2 * right[label] / count for label, count in named.items()) / len(named),
        count=len(rows),
    )


def beyond_guesses(guesses: int, classes: int) -> set[str]:
    """The metrics that a list of so many guesses for each clip cannot tell."""
    unranked = {"mrr", "dcg"} if guesses < classes - 1 else set()
    return unranked | {f"top{k}" for k in _CUTOFFS if guesses < k < classes}


def unknown_metrics(record: Record, split: str) -> set[str]:
    """Those that the run's predictions cannot give."""
    stated = record.metrics[split]
    if not isinstance(stated, Metrics) or stated.macro_f1 is not None:
        return {name for name, value in stated if value is None}
    if not record.config.get("imported"):
        return set()
    # An early record does not say how many guesses there were, only what they sufficed for.
    classes = len(record.data.classes)
    guesses = max(k for k in (1, 5, 10) if k == 1 or (k < classes and getattr(stated, f"top{k}") is not None))
    return beyond_guesses(guesses, classes)


def completed(record: Record, folder: Path) -> Record:
    """With the metrics that an early record lacks, if the predictions beside it are whole and its own."""
    early = {s: m for s, m in record.metrics.items() if isinstance(m, Metrics) and m.macro_f1 is None}
    metrics = dict(record.metrics)
    with suppress(InputError, OSError, ValueError):
        rows = read_predictions(folder) if early else []
        for split, stated in early.items():
            found = compute_metrics([row for row in rows if row.split == split])
            if (found.count, found.top1) == (stated.count, stated.top1):
                metrics[split] = found.model_copy(update=dict.fromkeys(unknown_metrics(record, split)))
    return record.model_copy(update={"metrics": metrics})
