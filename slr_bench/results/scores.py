"""`scores.npz`, a classifier's log probabilities for each scored clip, and all that follows from them."""

import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from slr_bench.errors import InputError
from slr_bench.manifest import Manifest, Sample
from slr_bench.results.calibration import Scores, calibrated, fit_temperature
from slr_bench.results.describe import label_predictions
from slr_bench.results.metrics import compute_metrics
from slr_bench.results.predictions import Prediction, write_predictions
from slr_bench.results.record import AnyMetrics
from slr_bench.storage import check_version, replacing

FORMAT_VERSION = 1
SCORES_FILE = "scores.npz"


def class_indices(classes: Sequence[str], samples: Sequence[Sample]) -> NDArray[np.int64]:
    index = {label: number for number, label in enumerate(classes)}
    return np.array([index[sample.label] for sample in samples], np.int64)


def ranks_of(labels: NDArray[np.int64], scores: Scores) -> NDArray[np.int64]:
    """The place of each label [N] among scores [N, classes], from 1. The earlier class wins a tie."""
    if not np.isfinite(scores.max(1)).all():  # nothing outscores NaN, so such a clip would count as right
        raise FloatingPointError("The model's scores are not finite.")
    own = scores[np.arange(len(labels)), labels][:, None]
    earlier = np.arange(scores.shape[1]) < labels[:, None]
    return 1 + ((scores > own) | (scores == own) & earlier).sum(1)


def temperature_on_val(manifest: Manifest, scores: Mapping[str, Scores]) -> float | None:
    val = manifest.split("val")
    if not val:
        return None
    return fit_temperature(np.stack([scores[s.id] for s in val]), class_indices(manifest.classes, val))


def save_scores(
    folder: Path,
    manifest: Manifest,
    scores: Mapping[str, Scores],
    *,
    temperature: float | None,
    splits: Sequence[str] = ("val", "test"),
) -> dict[str, AnyMetrics]:
    """Write `scores.npz` and `predictions.csv`, and return each split's metrics.

    `scores` holds the log probabilities [classes] of every clip of `splits` by id, before calibration.
    """
    samples = [sample for split in splits for sample in manifest.split(split)]
    table = np.array([scores[sample.id] for sample in samples], np.float32).reshape(-1, len(manifest.classes))
    return write_scored(folder, scored_rows(manifest, samples, table, temperature), table)


def scored_rows(
    manifest: Manifest, samples: Sequence[Sample], table: Scores, temperature: float | None
) -> list[Prediction]:
    return label_predictions(
        manifest,
        samples,
        predicted=[manifest.classes[best] for best in table.argmax(1)],
        ranks=ranks_of(class_indices(manifest.classes, samples), table).tolist(),
        scores=calibrated(table, temperature).max(1).round(6).tolist(),
    )


def write_scored(folder: Path, rows: Sequence[Prediction], table: Scores) -> dict[str, AnyMetrics]:
    """Write rows and their log probabilities [rows, classes], and return each split's metrics."""
    with replacing(folder / SCORES_FILE) as path, path.open("wb") as file:
        np.savez(file, format_version=FORMAT_VERSION, ids=[row.id for row in rows], log_probabilities=table)
    write_predictions(folder, rows)
    splits = dict.fromkeys(row.split for row in rows)
    return {split: compute_metrics([row for row in rows if row.split == split]) for split in splits}


def read_scores(folder: Path) -> dict[str, Scores]:
    path = folder / SCORES_FILE
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
            check_version(path, int(arrays["format_version"]), FORMAT_VERSION)
            return dict(zip(arrays["ids"].tolist(), arrays["log_probabilities"], strict=True))
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(
            f"{folder} has no {SCORES_FILE}. slr-bench evaluate run=TRAINED_RUN output=NEW_FOLDER makes one."
        ) from None
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is damaged ({error}). Copy it again, or repeat the run.") from None
