"""From a model's logits to probabilities that mean what they say."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

Scores = NDArray[np.floating]
Table = np.ndarray | Sequence[Scores]  # [clips, classes]

_BLOCK_NUMBERS = 2**18
_LOG_TEMPERATURES = (-5.0, 12.0)  # wide, as a hidden Markov model's likelihoods differ by thousands


def blocks(table: Table, dtype: type = np.float32) -> Iterator[tuple[slice, Scores]]:
    """A few rows at a time. One copy of all ASL Citizen's scores takes 0.5 GB, and twice that as float64."""
    count = max(1, _BLOCK_NUMBERS // len(table[0])) if len(table) else 1
    for start in range(0, len(table), count):
        yield (rows := slice(start, start + count)), np.asarray(table[rows], dtype)


def log_softmax(logits: ArrayLike) -> Scores:
    """Over the last axis. Written out because importing SciPy would triple the start-up of `predict`."""
    values = np.asarray(logits, np.float64)
    values = values - values.max(-1, keepdims=True)
    return values - np.log(np.exp(values).sum(-1, keepdims=True))


def require_finite(scores: ArrayLike) -> None:
    if not np.isfinite(scores).all():
        raise FloatingPointError("The model's scores are not finite. Lower recipe.lr.")


def pool_views(logits: ArrayLike, average: str = "probabilities") -> Scores:
    """[..., views, classes] -> float32 [..., classes], the log of the views' mean probability.

    With `average="logits"`, the log softmax of their mean logits.
    """
    require_finite(logits)
    if average == "logits":
        return log_softmax(np.asarray(logits, np.float64).mean(-2)).astype(np.float32)
    views = log_softmax(logits)
    return (np.logaddexp.reduce(views, axis=-2) - np.log(views.shape[-2])).astype(np.float32)


def calibrated(log_probabilities: Scores, temperature: float | None) -> Scores:
    """Probabilities [..., classes], in the same order as before."""
    return np.exp(log_softmax(log_probabilities.astype(np.float64) / (temperature or 1)))


def soft_labels(scores: Scores, labels: NDArray[np.int64], count: int) -> Scores:
    """Targets [N, classes] that trust one of `count` labels (count + 1) / (count + 2), as in Platt's scaling.

    Otherwise a split without a mistake would push every score to 1. The doubt goes to the best wrong class.
    """
    classes = scores.shape[1]
    right = np.arange(classes) == labels[:, None]
    rival = np.arange(classes) == np.where(right, -np.inf, scores).argmax(1)[:, None]
    return ((count + 1) * right + rival) / (count + 2)


def fit_temperature(log_probabilities: Table, labels: NDArray[np.int64]) -> float:
    """The temperature under which the labels [N] of validation clips [N, classes] are likeliest."""
    from scipy.optimize import minimize_scalar

    # No temperature helps a clip whose label is ruled out, or changes one that has a single class left.
    pairs = zip(log_probabilities, labels, strict=True)
    useful = np.array(
        [np.isfinite(scores[label]) and np.isfinite(scores).sum() > 1 for scores, label in pairs]
    )
    if not useful.any():
        return 1.0

    def values() -> Iterator[tuple[Scores, NDArray[np.int64]]]:
        for rows, block in blocks(log_probabilities, np.float64):
            yield block[useful[rows]], labels[rows][useful[rows]]

    shares = (soft_labels(block, own, int(useful.sum())) for block, own in values())
    targets = [(block.nonzero(), block[block.nonzero()]) for block in shares]

    def loss(log_temperature: float) -> float:
        return -sum(
            float(weights @ log_softmax(block / np.exp(log_temperature))[counted])
            for (block, _), (counted, weights) in zip(values(), targets, strict=True)
        )

    return round(float(np.exp(minimize_scalar(loss, bounds=_LOG_TEMPERATURES, method="bounded").x)), 6)
