"""Accuracies of one split, from its predictions."""

from collections import Counter
from collections.abc import Sequence
from math import fsum

from slr_bench.results.predictions import Prediction
from slr_bench.results.record import Metrics


def compute_metrics(rows: Sequence[Prediction]) -> Metrics:
    """Top-k accuracy, and the mean of the top-1 accuracies of the classes that have clips."""
    if not rows:
        raise ValueError("A split with no predictions has no accuracy.")
    clips = Counter(row.label for row in rows)
    right = Counter(row.label for row in rows if row.rank == 1)
    top1, top5, top10 = (sum(row.rank <= k for row in rows) / len(rows) for k in (1, 5, 10))
    mean_class = fsum(right[label] / count for label, count in clips.items()) / len(clips)
    return Metrics(top1=top1, top5=top5, top10=top10, mean_class_top1=mean_class, count=len(rows))
