"""A split's predictions as arrays, which is what every score is computed from."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

Columns = Mapping[str, Sequence[Any]]  # of predictions.csv


class Clips(NamedTuple):
    """Columns, each [N]. Texts are held as their numbers in `Collection.texts`."""

    id: np.ndarray
    signer: np.ndarray
    label: np.ndarray
    predicted: np.ndarray
    recording: np.ndarray  # a sentence's source video, or else the id
    outcome: np.ndarray  # a sign's rank; for a sentence, [N, K] counts whose sums give the scores
    subsets: np.ndarray  # one named flag for each part of the split that is also scored alone

    def take(self, which: np.ndarray) -> "Clips":
        return Clips(*(column[which] for column in self))

    def keys(self) -> np.ndarray:
        """One number per clip for its id and label together."""
        return self.id.astype(np.int64) << 32 | self.label


def joined(parts: Iterable[Clips]) -> Clips:
    return Clips(*map(np.concatenate, zip(*parts, strict=True)))


def clips_of(columns: Columns, outcome: np.ndarray, codes: Mapping[str, int]) -> Clips:
    def coded(texts: Iterable[str]) -> np.ndarray:
        return np.fromiter(map(codes.__getitem__, texts), np.int32)

    ids, signer, label, predicted = (coded(columns[name]) for name in ("id", "signer", "label", "predicted"))
    seen = np.array(columns["seen_signer"], float)  # NaN if the signer is unknown
    flags = {
        "seen_signers": seen == 1,
        "unseen_signers": seen == 0,
        "without_repeats": ~np.array(columns["repeats_train"], bool),
    }
    recording = ids
    if "recording" in columns:
        recording = coded(
            video or id_ for video, id_ in zip(columns["recording"], columns["id"], strict=True)
        )
        flags["new_sentences"] = np.array(columns["seen_sentence"], float) == 0
        flags["common_tokens"] = np.array(columns["common"], bool)
    subsets = np.empty(len(ids), [(name, bool) for name in flags])
    for name, flag in flags.items():
        subsets[name] = flag
    return Clips(ids, signer, label, predicted, recording, outcome, subsets)


def in_order_of_text(codes: np.ndarray, texts: Sequence[str]) -> np.ndarray:
    """Numbers from 0 that, unlike the codes, do not depend on the order in which runs were read."""
    distinct, inverse = np.unique(codes, return_inverse=True)
    return np.argsort(np.argsort([texts[code] for code in distinct]))[inverse]


def recordings_as_in(first: Clips, second: Clips) -> np.ndarray:
    """Two copies of a dataset may have the same clips and name their videos differently."""
    ids, places = np.unique(first.id, return_index=True)
    return first.recording[places][np.searchsorted(ids, second.id)]
