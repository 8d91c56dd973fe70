"""`embeddings.npz`: the vector that a model's head is given for each clip, and a 2D map of some of them."""

import zipfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from slr_bench.errors import InputError
from slr_bench.manifest import Sample
from slr_bench.storage import check_version, replacing

FORMAT_VERSION = 1
EMBEDDINGS_FILE = "embeddings.npz"

_MAPPED = 2000  # clips; more only cover each other


class Map(NamedTuple):
    places: np.ndarray  # [clips, 2]
    labels: np.ndarray
    signers: np.ndarray


def save_embeddings(folder: Path, samples: Sequence[Sample], vectors: np.ndarray) -> None:
    """`vectors` is [samples, D]. The map is of the test clips, or without any of the validation clips."""
    split = "test" if any(sample.split == "test" for sample in samples) else "val"
    by_label = defaultdict(list)
    for row, sample in enumerate(samples):
        if sample.split == split:
            by_label[sample.label].append(row)
    # Whole classes, the largest first: a random few from thousands of classes would form no cluster.
    mapped = [row for rows in sorted(by_label.values(), key=len, reverse=True) for row in rows][:_MAPPED]
    with replacing(folder / EMBEDDINGS_FILE) as path, path.open("wb") as file:
        np.savez(
            file,
            format_version=FORMAT_VERSION,
            embeddings=vectors,
            ids=[sample.id for sample in samples],
            splits=[sample.split for sample in samples],
            labels=[sample.label for sample in samples],
            signers=[sample.signer or "" for sample in samples],
            map_rows=np.array(mapped, np.int64),
            map=_places(vectors[mapped]),
        )


def _places(vectors: np.ndarray) -> np.ndarray:
    from sklearn.manifold import TSNE

    if min(vectors.shape) < 2 or not np.ptp(vectors, axis=0).any():
        return np.zeros((len(vectors), 2), np.float32)
    return TSNE(perplexity=min(30, len(vectors) / 4), metric="cosine", random_state=0).fit_transform(vectors)


def read_map(folder: Path) -> Map:
    path = folder / EMBEDDINGS_FILE
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
            check_version(path, int(arrays["format_version"]), FORMAT_VERSION)
            return Map(arrays["map"], *(arrays[name][arrays["map_rows"]] for name in ("labels", "signers")))
    except InputError:
        raise
    except (ValueError, LookupError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is damaged ({error}). Repeat the evaluation.") from None


class Dictionary:
    """ASL Citizen's retrieval: a sign is as near to a clip as the nearest of its examples, by cosine."""

    def __init__(self, vectors: np.ndarray, labels: np.ndarray, classes: int) -> None:
        order = np.argsort(labels, kind="stable")
        self._entries, self._classes = _unit(vectors[order]), classes
        self._known, self._starts = np.unique(labels[order], return_index=True)

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        """[clips, D] -> similarities [clips, classes]. A sign without an example comes last."""
        similarities = np.full((len(vectors), self._classes), -np.inf, np.float32)
        similarities[:, self._known] = np.maximum.reduceat(_unit(vectors) @ self._entries.T, self._starts, 1)
        return similarities


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
