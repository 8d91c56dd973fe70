"""From a model's logits to probabilities that mean what they say."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Scores = NDArray[np.floating]

_LOG_TEMPERATURES = (-5.0, 12.0)  # wide, as a hidden Markov model's likelihoods differ by thousands


def log_softmax(logits: ArrayLike) -> Scores:
    """Over the last axis. Written out because importing SciPy would triple the start-up of `predict`."""
    values = np.asarray(logits, np.float64)
    values = values - values.max(-1, keepdims=True)
    return values - np.log(np.exp(values).sum(-1, keepdims=True))


def require_finite(scores: ArrayLike) -> None:
    if not np.isfinite(scores).all():
        raise FloatingPointError("The model's scores are not finite. Lower recipe.lr.")


def pool_views(logits: ArrayLike) -> Scores:
    """[..., views, classes] -> float32 [..., classes], the log of the views' mean probability."""
    require_finite(logits)
    views = log_softmax(logits)
    return (np.logaddexp.reduce(views, axis=-2) - np.log(views.shape[-2])).astype(np.float32)


def calibrated(log_probabilities: Scores, temperature: float | None) -> Scores:
    """Probabilities [..., classes], in the same order as before."""
    return np.exp(log_softmax(log_probabilities.astype(np.float64) / (temperature or 1)))


def soft_labels(scores: Scores, labels: NDArray[np.int64]) -> Scores:
    """Targets [N, classes] that trust a label (N + 1) / (N + 2), as in Platt's scaling.

    Otherwise a split without a mistake would push every score to 1. The doubt goes to the best wrong class.
    """
    count, classes = scores.shape
    right = np.arange(classes) == labels[:, None]
    rival = np.arange(classes) == np.where(right, -np.inf, scores).argmax(1)[:, None]
    return ((count + 1) * right + rival) / (count + 2)


def fit_temperature(log_probabilities: Scores, labels: NDArray[np.int64]) -> float:
    """The temperature under which the labels [N] of validation clips [N, classes] are likeliest."""
    from scipy.optimize import minimize_scalar

    values = log_probabilities.astype(np.float64)
    # No temperature helps a clip whose label is ruled out, or changes one that has a single class left.
    possible = np.isfinite(values)
    useful = possible[np.arange(len(labels)), labels] & (possible.sum(1) > 1)
    if not useful.any():
        return 1.0
    values = values[useful]
    targets = soft_labels(values, labels[useful])
    counted = targets > 0

    def loss(log_temperature: float) -> float:
        return -float(targets[counted] @ log_softmax(values / np.exp(log_temperature))[counted])

    return round(float(np.exp(minimize_scalar(loss, bounds=_LOG_TEMPERATURES, method="bounded").x)), 6)
