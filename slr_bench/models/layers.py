"""Layers that several backbones share."""

import shutil
import sysconfig
from collections.abc import Callable
from functools import lru_cache, wraps
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

Grid = tuple[int, int, int]  # time, height, width
Result = TypeVar("Result")

# Triton comes with torch's Linux builds for CUDA, but builds its launchers with the system's C compiler.
_HAS_TRITON = bool(
    find_spec("triton")
    and (shutil.which("gcc") or shutil.which("clang"))
    and Path(sysconfig.get_path("include"), "Python.h").is_file()
)


def uses_triton(x: Tensor, capability: int) -> bool:
    """Whether to use our GPU kernels, which need that major CUDA compute capability."""
    usable = x.is_cuda and _HAS_TRITON and not torch.compiler.is_exporting()
    return usable and torch.cuda.get_device_capability(x.device)[0] >= capability


def is_eager_cpu(x: Tensor) -> bool:
    """Whether to use the forms tuned for oneDNN. Compilers and exporters are given plain operators."""
    return not torch.compiler.is_compiling() and x.is_cpu and torch.backends.mkldnn.is_available()


def per_shape(build: Callable[..., Result]) -> Callable[..., Result]:
    """Cache tensors that depend on shapes alone, never on weights."""

    @lru_cache(maxsize=256)
    def cached(*shape: Any) -> Result:
        with torch.inference_mode(False):  # or a later training step could not use them
            return build(*shape)

    @wraps(build)
    def lookup(*shape: Any) -> Result:
        return build(*shape) if torch.compiler.is_compiling() else cached(*shape)

    return lookup


def unstored(step: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    """`step(x)`. On a CPU the backward pass redoes all but its last operation, and only `x` is stored."""
    if not (is_eager_cpu(x) and x.requires_grad):
        return step(x)
    return checkpoint(step, x, use_reentrant=False, preserve_rng_state=False)


def pointwise(rows: Tensor, weight: Tensor, bias: Tensor | None = None, groups: int = 1) -> Tensor:
    """[N, groups * I] times [groups * O, I] transposed -> [N, groups * O], as a 1 x 1 convolution.

    Convolutions run on oneDNN, which on AMD processors is twice as fast as the MKL behind `F.linear`.
    The dilation changes nothing but stops torch from handing the work back to MKL.
    """
    image = rows[None, None].permute(0, 3, 1, 2)
    out = F.conv2d(image, weight[:, :, None, None], bias, dilation=2, groups=groups)
    return out.permute(0, 2, 3, 1).reshape(len(rows), -1)


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    if not is_eager_cpu(x):
        return F.linear(x, weight, bias)
    return pointwise(x.reshape(-1, x.shape[-1]), weight, bias).view(*x.shape[:-1], -1)


def valid_steps(padded: Tensor, lengths: Tensor) -> Tensor:
    """[B, S]: which steps of [B, S, ...] are no padding, from lengths [B] on the CPU."""
    return (torch.arange(padded.shape[1]) < lengths[:, None]).to(padded.device)


def sinusoids(steps: Tensor) -> Tensor:
    """[T, D]: the position of each of [B, T, D] (Vaswani et al., 2017)."""
    _, length, width = steps.shape
    rates = 1e-4 ** (torch.arange(0, width, 2, device=steps.device) / width)
    angles = torch.arange(length, device=steps.device)[:, None] * rates
    return torch.stack([angles.sin(), angles.cos()], -1).flatten(1)


class Linear(nn.Linear):
    """A transformer's linear layer."""

    def reset_parameters(self) -> None:
        nn.init.normal_(self.weight, std=0.02)
        if self.bias is not None:
            nn.init.zeros_(self.bias)

    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self.weight, self.bias)


class Dropout(nn.Dropout):
    """On a CPU, one random number serves four values: torch's own draws take as long as a small layer."""

    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and 0 < self.p < 1 and is_eager_cpu(x)):
            return super().forward(x)
        bits = torch.empty(-(-x.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
        draws = bits.view(torch.int16)[: x.numel()].view(x.shape).float()
        return x * draws.ge_((self.p - 0.5) * 2**16).div_(1 - self.p).to(x.dtype)


class Mlp(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.fc1 = Linear(width, 4 * width)
        self.fc2 = Linear(4 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        return unstored(lambda hidden: self.fc2(F.gelu(hidden)), self.fc1(x))


class Residual(nn.Module):
    """`skip + branch`. In training each clip loses its branch with probability `drop_path`."""

    keep: Tensor

    def __init__(self, drop_path: float) -> None:
        super().__init__()
        self.drops = drop_path > 0
        # A tensor, so that blocks that differ only in this rate share one compiled graph.
        self.register_buffer("keep", torch.tensor(1.0 - drop_path), persistent=False)

    def forward(self, skip: Tensor, branch: Tensor) -> Tensor:
        if not (self.training and self.drops):
            return skip + branch
        kept = torch.rand(len(skip), *[1] * (skip.ndim - 1), device=skip.device) < self.keep
        return torch.addcmul(skip, branch, kept.to(skip.dtype) / self.keep)


def store_channels_last(model: nn.Module) -> None:
    """Lay convolution weights out as the activations are, which saves a copy in every pass."""
    layouts = {4: torch.channels_last, 5: torch.channels_last_3d}
    for parameter in model.parameters():
        if parameter.ndim in layouts:
            parameter.data = parameter.data.contiguous(memory_format=layouts[parameter.ndim])
