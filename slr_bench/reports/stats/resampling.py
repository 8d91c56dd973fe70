"""Intervals and tests for a score of summed counts. The draws are seeded, so a report repeats exactly."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np
from scipy.special import ndtri, stdtrit

from slr_bench.reports.stats.pairs import Spread
from slr_bench.reports.stats.uncertainty import ALPHA, TINY, with_repeats

Formula = Callable[[np.ndarray], np.ndarray]  # [..., K] -> [...]

RESAMPLES = 1000
SWAPS = 9999
_AT_ONCE = 200  # draws; this bounds the memory


def bootstrap(counts: np.ndarray, formulas: Mapping[str, Formula]) -> dict[str, tuple[float, float, float]]:
    """Each formula's mean over repeats with its 95% bounds, from counts [units, repeats, K].

    The bounds are percentiles over resampled units. They are widened by Student's t for few units, and for
    the variance between repeats as in `uncertainty.estimate`.
    """
    units, sums = len(counts), _resampled(counts)
    drawn = sums.any(-1)  # of overlapping splits, a draw may miss all the units of one
    normal, few = ndtri(1 - ALPHA / 2), _widening(units)
    result = {}
    for name, formula in formulas.items():
        by_repeat = formula(counts.sum(0))
        mean, repeats = by_repeat.mean(), len(by_repeat)
        resampled = np.where(drawn, formula(sums), by_repeat)
        means = resampled.mean(1)
        between_units = few**2 * means.var()
        variance, quantile = with_repeats(
            between_units,
            one_repeat=few**2 * resampled.var(0).mean(),
            between_repeats=by_repeat.var() / max(repeats - 1, 1),
            freedom=max(repeats - 1, 1),
        )
        sides = few * np.maximum(np.quantile(means - mean, [ALPHA / 2, 1 - ALPHA / 2]) * [-1, 1], 0)
        below, above = quantile * np.sqrt((sides / normal) ** 2 + max(variance - between_units, 0))
        low, high = (max(mean - below, 0), mean + above) if units > 1 else (0, max(mean, 1))
        value, low, high = np.round([mean, low, high], 10).tolist()  # so that equal scores compare equal
        result[name] = value, low, high
    return result


def resampled_spread(counts: np.ndarray, formula: Formula) -> Spread:
    """From counts [units, repeats, K]. Every row gets the same draws, which is what pairs them."""
    sums, by_repeat = _resampled(counts), formula(counts.sum(0))
    resampled = np.where(sums.any(-1), formula(sums), by_repeat)
    deviations = (resampled - resampled.mean(0)).T * _widening(len(counts)) / np.sqrt(RESAMPLES)
    return Spread(by_repeat, deviations, np.inf)


def _resampled(counts: np.ndarray) -> np.ndarray:
    """[units, repeats, K] -> the sums of each draw of units [RESAMPLES, repeats, K]."""
    units, rng = len(counts), np.random.default_rng(0)
    flat = counts.reshape(units, -1)
    draws = (rng.multinomial(units, np.full(units, 1 / units), size) for size in _batches(RESAMPLES))
    return np.concatenate([times.astype(float) @ flat for times in draws]).reshape(-1, *counts.shape[1:])


def _widening(units: int) -> float:
    freedom = max(units - 1, 1)
    return stdtrit(freedom, 1 - ALPHA / 2) / ndtri(1 - ALPHA / 2) * np.sqrt(units / freedom)


def swapped_p(first: np.ndarray, second: np.ndarray, formula: Formula) -> float:
    """Two-sided paired randomisation test of two systems' counts [units, K], which swap sides at random."""
    ours, theirs = first.sum(0), second.sum(0)
    gap = abs(formula(ours) - formula(theirs))
    moves = (second - first)[(second != first).any(1)]
    rng, as_wide, variance = np.random.default_rng(0), 0, 0.0
    for size in _batches(SWAPS):
        moved = rng.integers(2, size=(size, len(moves)), dtype=bool).astype(float) @ moves
        # Averaged counts are not whole, so taking one from another can leave a little above or below zero.
        gaps = abs(formula((ours + moved).round(6)) - formula((theirs - moved).round(6)))
        as_wide += int(np.sum(gaps >= gap * (1 - 1e-6) - TINY))
        variance += float(gaps @ gaps) / SWAPS
    # Counting gives no p below 1 / SWAPS, which a correction for many rows would turn into a tie. The gap is
    # nearly a sum of terms with random signs, and beyond the draws Hoeffding's bound on such a sum holds.
    bound = 1.0 if as_wide else 2 * float(np.exp(-(gap**2) / (2 * max(variance, TINY))))
    return min((1 + as_wide) / (1 + SWAPS), bound)


def _batches(total: int) -> Iterator[int]:
    return (min(_AT_ONCE, total - start) for start in range(0, total, _AT_ONCE))
