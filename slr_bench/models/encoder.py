"""What every backbone offers."""

from collections.abc import Collection
from typing import Any

from torch import Tensor, nn


class Encoder(nn.Module):
    """Normalised clips [B, 3, T, H, W] to features [B, width]. Parts are registered from input to output."""

    width: int
    gates_blank = False  # see sentences.GlossModel
    peaks = False  # it has a reading for each step in time, and a class scores its highest logit
    head_keys: Collection[str] = ()  # its tensors that no backbone brings, and that learn as the head does
    class_keys: Collection[str] = ()  # those of them that belong to one set of classes

    @property
    def backbone(self) -> nn.Module:
        """The part in which blocks are looked for."""
        return self

    def feature_map(self, clips: Tensor) -> Tensor:
        """[B, 3, T, H, W] -> [B, C, T', H', W'], the last features that still have a time and a place."""
        raise NotImplementedError("Only the built-in models of pixels have a feature map.")

    def forward(self, clips: Tensor) -> Tensor:
        return self.feature_map(clips).mean((2, 3, 4))

    def readings(self, clips: Tensor) -> Tensor:
        """What a classifier's head is given: the features or, with `peaks`, each step's [B, S, width]."""
        return self(clips)

    def begin_epoch(self, epoch: int) -> None:
        """For a regulariser that grows during training. Epochs count from 0."""

    def no_weight_decay(self) -> set[str]:
        """Beyond biases and norms."""
        return {name for name, _ in self.named_parameters() if name.endswith(".table")}


class Block(nn.Module):
    """One residual block of ours: the unit that is recomputed, and given its own learning rate."""

    def compute(self, *inputs: Any, **options: Any) -> Tensor:
        raise NotImplementedError

    def forward(self, *inputs: Any) -> Tensor:
        return self.compute(*inputs)
