"""Intervals and tests. Chance enters twice: in which clips were tested, and in the training seed."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

ALPHA = 0.05
TINY = 1e-18  # rounding leaves variances that are not quite zero


class Score(NamedTuple):
    """A score as a fraction, with its 95% interval."""

    value: float
    low: float
    high: float
    clips: int


def estimate(
    hit: np.ndarray, *, weight: np.ndarray, clip: np.ndarray, repeat: np.ndarray, group: np.ndarray
) -> dict[int, Score]:
    """For each group, the mean over repeats of the weighted share of hits. Every argument is [N].

    The interval is Wilson's. For one repeat with equal weights that is all. Otherwise it is taken at the
    number of independent clips that would give the same variance, counting both the variance between clips
    and that between repeats, and with Satterthwaite's degrees of freedom.
    """
    if not len(hit):
        return {}
    names, group = np.unique(group, return_inverse=True)
    shape = len(names), int(repeat.max()) + 1
    cell = group * shape[1] + repeat
    totals = np.bincount(cell, weight, shape[0] * shape[1])
    present = (totals > 0).reshape(shape)
    repeats = present.sum(1)
    weight = weight / totals[cell]
    by_repeat = np.bincount(cell, weight * hit, totals.size).reshape(shape)
    mean = np.clip(by_repeat.sum(1) / repeats, 0, 1)
    freedom = np.maximum(repeats - 1, 1)
    between_repeats = (present * (by_repeat - mean[:, None]) ** 2).sum(1) / freedom / repeats

    units, unit = np.unique(group.astype(np.int64) << 32 | clip, return_inverse=True)
    owner = units >> 32
    mass = np.bincount(unit, weight)
    by_clip = np.bincount(unit, weight * hit) / mass
    share = mass / repeats[owner]
    kish = 1 / np.bincount(owner, share**2)
    between_clips = np.bincount(owner, share * (by_clip - mean[owner]) ** 2) / kish
    one_repeat = mean * (1 - mean) * np.bincount(group, weight**2) / repeats
    variance, quantile = with_repeats(
        between_clips, one_repeat=one_repeat, between_repeats=between_repeats, freedom=freedom
    )

    with np.errstate(divide="ignore", invalid="ignore"):
        size = np.where(variance > TINY, np.minimum(mean * (1 - mean) / variance, kish * repeats), kish)
    k = quantile**2 / size
    centre = (mean + k / 2) / (1 + k)
    half = np.sqrt(k * mean * (1 - mean) + k**2 / 4) / (1 + k)
    low, high = np.clip([centre - half, centre + half], 0, 1)
    values = np.round([mean, low, high], 10).tolist()  # so that equal scores compare equal
    return dict(zip(names.tolist(), map(Score, *values, np.bincount(owner).tolist()), strict=True))


def with_repeats(
    between_clips: np.ndarray,
    *,
    one_repeat: np.ndarray,
    between_repeats: np.ndarray,
    freedom: np.ndarray | int,
) -> tuple[np.ndarray, np.ndarray]:
    """The whole variance of a mean over repeats, and the quantile of a 95% interval around it.

    `between_clips` is the variance that the choice of clips gives the mean, and `one_repeat` what it gives
    a single repeat. `between_repeats` is the repeats' variance over their number.
    """
    # Repeats would differ somewhat even if training held no luck. That part is in between_clips already.
    variance = between_clips + np.clip(
        between_repeats - (one_repeat - between_clips) / freedom, 0, between_repeats
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        student = stdtrit(freedom * np.maximum(variance / between_repeats, 1) ** 2, 1 - ALPHA / 2)
    return variance, np.where(between_repeats > TINY, student, ndtri(1 - ALPHA / 2))


def paired_p(differences: np.ndarray) -> float:
    """Exact two-sided sign-flip test of whole-number differences [clips]. On -1, 0, 1 it is McNemar's."""
    sizes, counts = np.unique(np.abs(differences[differences != 0]), return_counts=True)
    if not len(sizes):
        return 1.0
    total = int(sizes @ counts)
    # Each difference adds its size to the positive side with chance 1/2: a product of generating functions.
    length = 1 << total.bit_length()
    roots = np.exp(-2j * np.pi * np.arange(length // 2 + 1) / length)
    spectrum = np.ones_like(roots)
    for size, count in zip(sizes, counts, strict=True):
        spectrum *= ((1 + roots**size) / 2) ** count
    smaller_side = (total - abs(int(differences.sum()))) // 2
    return float(np.clip(2 * np.fft.irfft(spectrum, length)[: smaller_side + 1].sum(), 0, 1))


def seeds_p(first: np.ndarray, others: Sequence[np.ndarray]) -> list[float | None]:
    """Student's two-sided test of one row's per-seed scores against each other row's.

    Two or three seeds say little of their own spread, so it is pooled over all rows, as in Tukey's test. A
    pair whose own is larger keeps that. None for a pair whose seeds are too few to show a spread.
    """

    def pooled(rows: Sequence[np.ndarray]) -> tuple[float, int]:
        freedom = sum(len(row) - 1 for row in rows)
        return sum(len(row) * row.var() for row in rows) / max(freedom, 1), freedom

    def against(second: np.ndarray) -> float | None:
        own, own_freedom = pooled([first, second])
        if own_freedom < 2:
            return None
        gap = abs(first.mean() - second.mean())
        error = np.sqrt(max(own, variance) * (1 / len(first) + 1 / len(second)))
        return float(gap < 1e-12) if error < 1e-12 else float(2 * stdtr(freedom, -gap / error))

    variance, freedom = pooled([first, *others])
    return list(map(against, others))


def holm(p_values: Sequence[float], *, among: int) -> list[float]:
    """Holm's correction, for p values that are some of `among` comparisons. The rest count as 1."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.array(p_values)[order] * (among - np.arange(len(order))))
    return np.minimum(adjusted, 1).tolist()
