"""Scoring a dataset's clips with any network."""

from collections.abc import Sequence

import numpy as np

from slr_bench.console import progress_bar
from slr_bench.data.preprocessing import Preprocessing
from slr_bench.errors import InputError
from slr_bench.inference.classifiers import Network
from slr_bench.manifest import Sample
from slr_bench.results.calibration import Scores, pool_views


def inputs_of(sample: Sample, preprocessing: Preprocessing) -> np.ndarray:
    """[views, ...] in the model's layout."""
    return preprocessing.arranged(preprocessing.views(sample))


def score_clips(
    network: Network, preprocessing: Preprocessing, samples: Sequence[Sample]
) -> dict[str, Scores]:
    """Each clip's log probabilities [classes] by id, before calibration."""
    scores = {}
    with progress_bar() as progress:
        for sample in progress.track(samples, description="Scoring"):
            logits = network(inputs_of(sample, preprocessing))
            if not np.isfinite(logits).all():
                raise InputError(f"The model's scores for {sample.path} are not finite. Give another model.")
            scores[sample.id] = pool_views(logits, preprocessing.sampler.average)
    return scores
