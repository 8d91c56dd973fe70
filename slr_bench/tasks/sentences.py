"""What the two sentence tasks share: tokens, and batches of like length."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slr_bench.manifest import Sample
from slr_bench.manifest.text import pieces
from slr_bench.tasks.task import shuffled_batches

# Token 0 stands for what training never saw. Token 1 is CTC's blank, or the end of a translation.
_RESERVED = ("<unknown token>", "<no token>")
_BATCHES_SORTED_TOGETHER = 8


class Written(NamedTuple):
    text: str
    loss: float  # of the reference, for each of its tokens


def _split(text: str, task: str) -> list[str]:
    return text.split() if task == "ctc" else pieces(text)


def tokens_of(texts: Iterable[str], task: str) -> list[str]:
    return [*_RESERVED, *sorted({token for text in texts for token in _split(text, task)})]


class Vocabulary:
    def __init__(self, tokens: Sequence[str], task: str) -> None:
        self._tokens, self._task = tokens, task
        self._ids = {token: index for index, token in enumerate(tokens)}

    def encode(self, text: str) -> list[int]:
        return [self._ids.get(token, 0) for token in _split(text, self._task)]

    def decode(self, ids: Iterable[int]) -> str:
        tokens = [self._tokens[index] for index in ids if index >= len(_RESERVED)]
        return (" " if self._task == "ctc" else "").join(tokens).strip()


def batches_by_length(samples: Sequence[Sample], size: int, rng: np.random.Generator) -> NDArray[np.int64]:
    """[steps, size]. Only a few random batches are sorted together, so neighbours change each epoch."""
    order = shuffled_batches(len(samples), size, rng).ravel()
    pools = np.arange(len(order)) // (size * _BATCHES_SORTED_TOGETHER)
    seconds = np.array([samples[index].seconds for index in order.tolist()])
    order = order[np.lexsort((seconds, pools))]
    return rng.permutation(order.reshape(-1, size))
