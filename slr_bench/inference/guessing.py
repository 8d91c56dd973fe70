"""From one clip's inputs to named signs with calibrated scores."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from slr_bench.inference.networks import Loaded
from slr_bench.results.calibration import Scores, calibrated, pool_views


class Guess(NamedTuple):
    label: str
    score: float  # a probability, calibrated on the validation split if the run had one


def probabilities(loaded: Loaded, inputs: np.ndarray) -> Scores:
    """One clip's inputs [views, ...] -> [classes], as `predictions.csv` scores them."""
    pooled = pool_views(loaded.network(inputs), loaded.preprocessing.sampler.average)
    return calibrated(pooled, loaded.card.temperature)


def ranked(classes: Sequence[str], scores: Scores, top: int | None) -> list[Guess]:
    return [Guess(classes[i], float(scores[i])) for i in np.argsort(-scores, kind="stable")[:top]]
