"""What the training loop asks of a task."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from slr_bench.manifest import Sample

Network = Callable[..., Any]


class Task(Protocol):
    """Inputs and targets are tensors or lists with one entry a clip, so that a batch can be cut in passes."""

    def batches(self, samples: Sequence[Sample], size: int, rng: np.random.Generator) -> NDArray[np.int64]:
        """One epoch's indices, [steps, size]."""

    def training_pair(self, inputs: Any, samples: Sequence[Sample]) -> tuple[Any, Any]: ...

    def loss(self, network: Network, inputs: Any, targets: Any) -> Tensor:
        """Summed over the clips."""

    def answer(self, network: Any, inputs: Any, samples: Sequence[Sample]) -> Sequence[Any]:
        """One for each clip."""

    def validate(self, answers: Iterable[Any], samples: Sequence[Sample]) -> dict[str, float]:
        """The validation fields of an `Epoch`."""


def shuffled_batches(count: int, size: int, rng: np.random.Generator) -> NDArray[np.int64]:
    """[steps, size]. The few clips left over differ each epoch."""
    return rng.permutation(count)[: count // size * size].reshape(-1, size)
