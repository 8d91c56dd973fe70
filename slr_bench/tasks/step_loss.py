"""Classification under I3D's loss."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor
from torch.nn import functional as F

from slr_bench.tasks.classification import Classification
from slr_bench.tasks.task import Network


class BinarySteps(Classification):
    """The mean of two binary cross-entropies: of the logits at every frame, and of their peaks over time."""

    def __init__(self, classes: Sequence[str], frames: int, **options: Any) -> None:
        super().__init__(classes, **options)
        self._frames = frames

    def loss(self, network: Network, inputs: Tensor, targets: Tensor) -> Tensor:
        logits = F.interpolate(network(inputs, each_step=True).float().mT, self._frames, mode="linear")
        shares = targets if targets.ndim == 2 else F.one_hot(targets, logits.shape[1]).float()
        shares = shares.lerp(shares.mean(1, keepdim=True), self._smoothing)
        everywhere = F.binary_cross_entropy_with_logits(logits, shares[..., None].expand_as(logits))
        at_peaks = F.binary_cross_entropy_with_logits(logits.amax(2), shares)
        return len(logits) * (everywhere + at_peaks) / 2
