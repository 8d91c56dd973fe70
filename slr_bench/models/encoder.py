"""What every backbone offers, and the unit that is checkpointed and given its own learning rate."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint


class Encoder(nn.Module):
    """Normalised clips [B, 3, T, H, W] to features [B, width]. Parts are registered from input to output."""

    width: int

    def feature_map(self, clips: Tensor) -> Tensor:
        """[B, 3, T, H, W] -> [B, C, T', H', W'], the last features that still have a time and a place."""
        raise NotImplementedError

    def forward(self, clips: Tensor) -> Tensor:
        return self.feature_map(clips).mean((2, 3, 4))


class Block(nn.Module):
    """One residual block. With `recompute` its activations are rebuilt in the backward pass, not stored."""

    recompute = False

    def compute(self, *inputs: Any, **options: Any) -> Tensor:
        raise NotImplementedError

    def forward(self, *inputs: Any) -> Tensor:
        if not (self.recompute and torch.is_grad_enabled()):
            return self.compute(*inputs)
        if torch.compiler.is_compiling():
            return checkpoint(self.compute, *inputs, use_reentrant=False)
        return checkpoint(
            self.compute, *inputs, use_reentrant=False, context_fn=lambda: (nullcontext(), self._replaying())
        )

    @contextmanager
    def _replaying(self) -> Iterator[None]:
        """Batch norm must not count a batch a second time."""
        before = [buffer.clone() for buffer in self.buffers()]
        try:
            yield
        finally:
            for buffer, value in zip(self.buffers(), before, strict=True):
                buffer.copy_(value)
