"""`scores.npz`, a classifier's log probabilities for each scored clip, and all that follows from them."""

import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slr_bench.errors import InputError
from slr_bench.manifest import Manifest, Sample
from slr_bench.results.calibration import Scores, Table, blocks, calibrated, fit_temperature
from slr_bench.results.compacting import expand, write_compact
from slr_bench.results.describe import label_predictions
from slr_bench.results.metrics import compute_metrics
from slr_bench.results.predictions import Prediction, write_predictions
from slr_bench.results.record import AnyMetrics
from slr_bench.results.spooling import Rows
from slr_bench.storage import check_version, replacing

FORMAT_VERSION = 2
SCORES_FILE = "scores.npz"

_MOST_EXACT_SCORES = 20_000_000  # 80 MB. Up to here the file keeps format 1, a plain table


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
    return fit_temperature(Rows(scores, [s.id for s in val]), class_indices(manifest.classes, val))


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
    table = Rows(scores, [sample.id for sample in samples])
    return write_scored(folder, scored_rows(manifest, samples, table, temperature), table)


def scored_rows(
    manifest: Manifest, samples: Sequence[Sample], table: Table, temperature: float | None
) -> list[Prediction]:
    labels = class_indices(manifest.classes, samples)
    predicted, ranks, scores = [], [], []
    for rows, block in blocks(table):
        ranks += ranks_of(labels[rows], block).tolist()
        predicted += [manifest.classes[best] for best in block.argmax(1)]
        scores += calibrated(block, temperature).max(1).round(6).tolist()
    return label_predictions(manifest, samples, predicted=predicted, ranks=ranks, scores=scores)


def write_scored(folder: Path, rows: Sequence[Prediction], table: Table) -> dict[str, AnyMetrics]:
    """Write rows and their log probabilities [rows, classes], and return each split's metrics."""
    ids = [row.id for row in rows]
    with replacing(folder / SCORES_FILE) as path, path.open("wb") as file:
        if not rows or len(rows) * len(table[0]) <= _MOST_EXACT_SCORES:
            np.savez(file, format_version=1, ids=ids, log_probabilities=np.asarray(table[:], np.float32))
        else:
            write_compact(file, table, [row.rank for row in rows], format_version=FORMAT_VERSION, ids=ids)
    write_predictions(folder, rows)
    splits = dict.fromkeys(row.split for row in rows)
    return {split: compute_metrics([row for row in rows if row.split == split]) for split in splits}


def read_scores(folder: Path) -> dict[str, Scores]:
    """Each clip's log probabilities [classes], by id."""
    with _opened(folder) as arrays:
        ids = arrays["ids"].tolist()
        table = expand(arrays) if arrays["format_version"] > 1 else arrays["log_probabilities"]
        return dict(zip(ids, table, strict=True))


def check_scores(folder: Path) -> None:
    """Raise InputError if the file is damaged, without holding its table."""
    with _opened(folder) as arrays:
        if name := arrays.zip.testzip():
            raise ValueError(f"the checksum of {name} is wrong")


@contextmanager
def _opened(folder: Path) -> Iterator[Any]:
    path = folder / SCORES_FILE
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
            check_version(path, int(arrays["format_version"]), FORMAT_VERSION)
            yield arrays
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(
            f"{folder} has no {SCORES_FILE}. slr-bench evaluate run=TRAINED_RUN output=NEW_FOLDER makes one."
        ) from None
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is damaged ({error}). Copy it again, or repeat the run.") from None
