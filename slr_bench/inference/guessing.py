"""From one clip's probabilities to named signs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from slr_bench.results.calibration import Scores


class Guess(NamedTuple):
    label: str
    score: float  # a probability, calibrated on the validation split if the run had one


def ranked(classes: Sequence[str], scores: Scores, top: int | None) -> list[Guess]:
    return [Guess(classes[i], float(scores[i])) for i in np.argsort(-scores, kind="stable")[:top]]
