"""Batch norm over the clips of all ranks, so that what it sees does not depend on their number.

torch's SyncBatchNorm runs on GPUs only, and replaces modules that a model may have subclassed.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, distributed, nn
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode


def share_batch_norm(network: nn.Module) -> None:
    for module in network.modules():
        if hasattr(module, "running_mean"):
            module.forward = partial(_forward, module.forward)


def _forward(forward: Callable[..., Any], *inputs: Any, **options: Any) -> Any:
    with _Shared():
        return forward(*inputs, **options)


class _Shared(TorchFunctionMode):
    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        shared = function is F.batch_norm and kwargs["training"] and torch.is_grad_enabled()
        return (_batch_norm if shared else function)(*args, **(kwargs or {}))


class _Summed(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor) -> Tensor:
        total = values.clone(memory_format=torch.contiguous_format)
        distributed.all_reduce(total)
        return total

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        return _Summed.apply(gradient)


def _batch_norm(
    x: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    *,
    weight: Tensor | None,
    bias: Tensor | None,
    training: bool,
    momentum: float,
    eps: float,
) -> Tensor:
    """[B, C, ...]. Each rank's moments are joined in float64, where subtracting them loses nothing."""
    variance, mean = (
        part.double() for part in torch.var_mean(x.float(), [0, *range(2, x.ndim)], correction=0)
    )
    moments = torch.stack([torch.ones_like(mean), mean, variance + mean**2]) * (x.numel() // x.shape[1])
    count, first, second = _Summed.apply(moments)
    mean = first / count
    variance = (second / count - mean**2).clamp_min(0)
    if running_mean is not None and running_var is not None:
        with torch.no_grad():
            running_mean.lerp_(mean.to(running_mean), momentum)
            running_var.lerp_((variance * count / (count - 1).clamp_min(1)).to(running_var), momentum)
    gain = (variance + eps).rsqrt() * (1 if weight is None else weight)
    offset = (0 if bias is None else bias) - mean * gain
    shape = (-1, *[1] * (x.ndim - 2))
    return torch.addcmul(offset.float().view(shape), x, gain.float().view(shape)).to(x.dtype)
