"""The 3 x 3 x 3 depthwise convolution with which MViT pools. Its stock gradients are very slow."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.grad import conv2d_weight

from slr_bench.models.layers import Grid, is_eager_cpu, uses_triton


def pooled_grid(grid: Grid, stride: int) -> Grid:
    return grid[0], -(-grid[1] // stride), -(-grid[2] // stride)


def split_tokens(tokens: Tensor, grid: Grid) -> tuple[Tensor, Tensor]:
    """The class token [B, 1, C] and the rest [B, T, H, W, C]."""
    first, rest = tokens.split([1, tokens.shape[1] - 1], 1)
    return first, rest.unflatten(1, grid)


def pool_tokens(tokens: Tensor, weight: Tensor, grid: Grid, stride: int) -> Tensor:
    """[B, 1 + T * H * W, heads * D] -> the same with H and W divided by `stride`.

    All heads share the weight [D, 1, 3, 3, 3]. The class token passes unchanged.
    """
    if uses_triton(tokens, capability=7):
        from slr_bench.models.kernels.depthwise_triton import triton_depthwise

        return triton_depthwise(tokens, weight, grid, pooled_grid(grid, stride), stride)
    first, rest = split_tokens(tokens, grid)
    weight = weight.repeat(tokens.shape[2] // len(weight), 1, 1, 1, 1)
    if is_eager_cpu(tokens):
        rest = _OneDnnDepthwise.apply(rest.contiguous(), weight.to(rest.dtype), stride)
    elif torch.compiler.is_exporting():
        rest = _convolve_frames(rest, weight, stride)
    else:
        rest = _convolve(rest, weight, stride)
    return torch.cat([first, rest.flatten(1, 3)], 1)


def _convolve(x: Tensor, weight: Tensor, stride: int) -> Tensor:
    out = F.conv3d(x.permute(0, 4, 1, 2, 3), weight, None, (1, stride, stride), 1, groups=len(weight))
    return out.permute(0, 2, 3, 4, 1)


def _convolve_frames(x: Tensor, weight: Tensor, stride: int) -> Tensor:
    """The same from one 2D convolution for each temporal tap: ONNX Runtime has no fast 3D depthwise one."""
    images = _as_images(x)
    before, own, after = (
        F.conv2d(images, tap, None, stride, 1, groups=len(weight)).unflatten(0, x.shape[:2])
        for tap in weight.unbind(2)
    )
    blank = torch.zeros_like(own[:, :1])
    out = own + torch.cat([blank, before], 1)[:, :-1] + torch.cat([after, blank], 1)[:, 1:]
    return out.permute(0, 1, 3, 4, 2)


def _as_images(x: Tensor) -> Tensor:
    """[B, T, H, W, C] -> [B * T, C, H, W], in single precision or better: bfloat16 has no fast kernel."""
    return x.to(torch.promote_types(x.dtype, torch.float32)).flatten(0, 1).permute(0, 3, 1, 2)


class _OneDnnDepthwise(torch.autograd.Function):
    """Both gradients from kernels that oneDNN has tuned: the 3D forward pass and the 2D weight gradient."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, stride: int) -> Tensor:
        ctx.save_for_backward(x, weight)
        ctx.stride = stride
        return _convolve(x, weight, stride)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, None]:
        x, weight = ctx.saved_tensors
        frames, channels, stride = x.shape[1], len(weight), ctx.stride
        images, padded = _as_images(x), F.pad(grad, (0, 0, 0, 0, 0, 0, 1, 1))
        # Through temporal tap k, input frame t reached output frame t + 1 - k.
        reached = (_as_images(padded[:, 2 - k : 2 - k + frames]) for k in range(3))
        taps = [conv2d_weight(images, (channels, 1, 3, 3), g, stride, 1, groups=channels) for g in reached]
        spread = grad.contiguous()
        if stride > 1:
            spread = torch.zeros_like(x)
            spread[:, :, ::stride, ::stride] = grad
        return _convolve(spread, weight.flip(2, 3, 4), 1), torch.stack(taps, 2), None
