"""The paired difference between any two rows, with its 95% interval."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from slr_bench.reports.stats.uncertainty import ALPHA, TINY, with_repeats


class Spread(NamedTuple):
    """How a row's ranking score depends on which clips were tested."""

    by_repeat: np.ndarray  # [repeats], the scores
    deviations: np.ndarray  # [repeats, D], whose inner products are the covariances of scores
    clips: float  # of a share of hits; infinite for any other score


class Gaps(NamedTuple):
    """Each [rows, rows]: the first index's score less the second's."""

    value: np.ndarray
    low: np.ndarray
    high: np.ndarray


def paired_gaps(spreads: Iterable[Spread]) -> Gaps:
    """For two runs' accuracies the interval is Bonett and Price's. Seeds widen it, as in `estimate`."""
    scores, deviations, luck, between, doubt = [], [], [], [], []
    for by_repeat, own, clips in spreads:  # noqa: B007 - the clips are the same for all
        mean, freedom = own.mean(0), max(len(own) - 1, 1)
        between_clips, between_repeats = np.sum(mean**2), by_repeat.var() / freedom
        variance, _ = with_repeats(
            between_clips, one_repeat=(own**2).sum(1).mean(), between_repeats=between_repeats, freedom=freedom
        )
        scores.append(by_repeat.mean())
        deviations.append(mean)
        luck.append(variance - between_clips)
        between.append(between_repeats)
        doubt.append(between_repeats**2 / freedom)

    def of_both(values: list) -> np.ndarray:
        return np.add.outer(values, values)

    gap = np.subtract.outer(scores, scores)
    covariance = (stacked := np.stack(deviations)) @ stacked.T
    variance = of_both(list(covariance.diagonal())) - 2 * covariance
    # Each row is given one more clip that it alone gets right, or rows that never disagree would seem sure.
    shrink = 1 / (1 + 2 / clips)
    variance = shrink**2 * (variance + (1 - shrink) * gap**2 / clips + 2 / clips**2)
    variance = np.maximum(variance + of_both(luck), 0)
    with np.errstate(divide="ignore", invalid="ignore"):  # Satterthwaite's degrees of freedom
        student = stdtrit(np.maximum(variance, of_both(between)) ** 2 / of_both(doubt), 1 - ALPHA / 2)
    half = np.sqrt(variance) * np.where(of_both(between) > TINY, student, ndtri(1 - ALPHA / 2))
    return Gaps(*np.round([gap, shrink * gap - half, shrink * gap + half], 8) + 0.0)
