"""Late fusion: a weighted sum of several classifiers' calibrated log probabilities."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slr_bench.results.calibration import (
    Scores,
    blocks,
    calibrated,
    fit_temperature,
    log_softmax,
    soft_labels,
)

# Each part gives this much of its probability to all classes alike, so that none can veto a class.
DOUBT = 1e-3
# Before any clip is seen, weights are taken to lie about this far from their mean.
_SPREAD = 0.5
HELD_OUT_FOLDS = 5


class Fusion(NamedTuple):
    temperatures: list[float]
    weights: list[float]

    def __call__(self, parts: Sequence[Scores]) -> Scores:
        """Each part's log probabilities [N, classes] -> float32 [N, classes]."""
        fused = np.empty(parts[0].shape, np.float32)
        for rows, _ in blocks(fused):
            fused[rows] = log_softmax(_evidence([p[rows] for p in parts], self.temperatures) @ self.weights)
        return fused


def fit_fusion(parts: Sequence[Scores], labels: NDArray[np.int64]) -> Fusion:
    """The likeliest weights, none negative, for validation clips: parts [N, classes] and labels [N].

    Likelihood is smooth where accuracy moves a clip at a time, and a prior keeps the weights near equal
    until the clips show otherwise. Their sum is free, so the result is calibrated too.
    """
    from scipy.optimize import minimize

    temperatures = [fit_temperature(part, labels) for part in parts]
    evidence = _evidence(parts, temperatures)
    targets = soft_labels(evidence.sum(-1), labels, len(labels))

    def loss(weights: Scores) -> tuple[float, Scores]:
        scores, gaps = log_softmax(evidence @ weights), (weights - weights.mean()) / _SPREAD
        slope = np.tensordot(np.exp(scores) - targets, evidence) + gaps / _SPREAD
        return float(gaps @ gaps / 2 - np.vdot(targets, scores)), slope

    equal = np.full(len(parts), 1 / len(parts))
    weights = minimize(loss, equal, jac=True, bounds=[(0, None)] * len(parts)).x.round(4)
    # Parts no better than chance would all get 0, and every clip the first class.
    return Fusion(temperatures, (weights if weights.any() else equal).tolist())


def equal_fusion(count: int) -> Fusion:
    """Without validation clips: the geometric mean of the parts' probabilities, as they are."""
    return Fusion([1.0] * count, [1 / count] * count)


def held_out_top1(parts: Sequence[Scores], labels: NDArray[np.int64]) -> float:
    """Cross-validated: each of N >= 2 clips is scored under weights that were fitted without it."""
    folds, right = np.arange(len(labels)) % HELD_OUT_FOLDS, 0
    for held in (folds == fold for fold in np.unique(folds)):
        fusion = fit_fusion([part[~held] for part in parts], labels[~held])
        right += int((fusion([part[held] for part in parts]).argmax(1) == labels[held]).sum())
    return right / len(labels)


def _evidence(parts: Sequence[Scores], temperatures: Sequence[float]) -> Scores:
    """[N, classes, parts]"""
    probabilities = np.stack(list(map(calibrated, parts, temperatures)), -1)
    return np.log(probabilities + DOUBT / probabilities.shape[1])
