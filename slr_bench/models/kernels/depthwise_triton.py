# mypy: disable-error-code="no-untyped-def"
"""GPU kernels for MViT's depthwise convolution. They read the tokens where they lie, and sum in float32."""

from math import prod
from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from slr_bench.models.layers import Grid

_TOKENS, _CHANNELS = tl.constexpr(64), tl.constexpr(32)  # one program's tile
_TILES_PER_SUM = tl.constexpr(32)


@triton.jit
def _neighbour(token, tap, frames, height, width, far_height, far_width, stride, transposed: tl.constexpr):
    """The token of the far grid that `tap` joins to one of this grid, and whether there is one.

    Tokens are counted through the batch. A class token is joined to nothing, and gets the far one's index.
    """
    clip, place = token // (1 + frames * height * width), token % (1 + frames * height * width) - 1
    time, row, column = place // (height * width), place // width % height, place % width
    dt, dh, dw = tap // 9 - 1, tap // 3 % 3 - 1, tap % 3 - 1
    if transposed:
        time, row, column = time - dt, row - dh, column - dw
        joined = (row % stride == 0) & (column % stride == 0) & (row >= 0) & (column >= 0)
        row, column = row // stride, column // stride
    else:
        time, row, column = time + dt, row * stride + dh, column * stride + dw
        joined = (row >= 0) & (column >= 0)
    joined = joined & (place >= 0) & (time >= 0) & (time < frames) & (row < far_height) & (column < far_width)
    far = tl.where(place < 0, 0, 1 + (time * far_height + row) * far_width + column)
    return (clip * (1 + frames * far_height * far_width) + far).to(tl.int64), joined


@triton.jit
def _gather_taps(
    source, weight, out, tokens, pitch: tl.constexpr, channels: tl.constexpr, head_width: tl.constexpr,
    frames: tl.constexpr, height: tl.constexpr, width: tl.constexpr,
    far_height: tl.constexpr, far_width: tl.constexpr, stride: tl.constexpr, transposed: tl.constexpr,
):  # fmt: skip
    token = tl.program_id(0) * _TOKENS + tl.arange(0, _TOKENS)[:, None]
    channel = tl.program_id(1) * _CHANNELS + tl.arange(0, _CHANNELS)[None, :]
    inside = (token < tokens) & (channel < channels)
    far, _ = _neighbour(token, 0, frames, height, width, far_height, far_width, stride, transposed)
    is_class = token % (1 + frames * height * width) == 0
    total = tl.load(source + far * pitch + channel, inside & is_class, 0.0).to(tl.float32)
    for line in range(9):  # unrolling all 27 taps would take seconds to compile
        for step in tl.static_range(3):
            tap = 3 * line + step
            far, joined = _neighbour(
                token, tap, frames, height, width, far_height, far_width, stride, transposed
            )
            values = tl.load(source + far * pitch + channel, inside & joined, 0.0).to(tl.float32)
            total += values * tl.load(weight + tap * head_width + channel % head_width).to(tl.float32)
    tl.store(out + token.to(tl.int64) * channels + channel, total, inside)


@triton.jit
def _sum_products(
    source, grad, out, tokens, pitch: tl.constexpr, channels: tl.constexpr, stride: tl.constexpr,
    frames: tl.constexpr, height: tl.constexpr, width: tl.constexpr,
    far_height: tl.constexpr, far_width: tl.constexpr,
):  # fmt: skip
    tap, part = tl.program_id(0) % 27, tl.program_id(0) // 27
    channel = tl.program_id(1) * _CHANNELS + tl.arange(0, _CHANNELS)[None, :]
    total = tl.zeros((_TOKENS, _CHANNELS), tl.float32)
    for tile in range(_TILES_PER_SUM):
        token = (part * _TILES_PER_SUM + tile) * _TOKENS + tl.arange(0, _TOKENS)[:, None]
        far, joined = _neighbour(token, tap, frames, height, width, far_height, far_width, stride, False)
        inside = (token < tokens) & (channel < channels) & joined
        values = tl.load(source + far * pitch + channel, inside, 0.0).to(tl.float32)
        total += values * tl.load(grad + token.to(tl.int64) * channels + channel, inside, 0.0).to(tl.float32)
    tl.store(out + tl.program_id(0) * channels + channel, tl.sum(total, 0)[None, :], channel < channels)


def _gather(source: Tensor, taps: Tensor, grid: Grid, far: Grid, stride: int, transposed: bool) -> Tensor:
    batch, _, channels = source.shape
    out = source.new_empty(batch, 1 + prod(grid), channels)
    tokens = batch * out.shape[1]
    _gather_taps[-(-tokens // _TOKENS.value), -(-channels // _CHANNELS.value)](
        source,
        taps,
        out,
        tokens,
        source.stride(1),
        channels,
        taps.shape[1],
        *grid,
        *far[1:],
        stride,
        transposed,
    )
    return out


class _Depthwise(torch.autograd.Function):
    """See `pool_tokens`. `x` may be a slice of the channels of a contiguous tensor."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, grid: Grid, pooled: Grid, stride: int) -> Tensor:
        if x.stride(2) != 1 or x.stride(0) != x.shape[1] * x.stride(1):
            x = x.contiguous()
        taps = weight.flatten(1).T.contiguous()
        ctx.save_for_backward(x, taps)
        ctx.shapes = grid, pooled, stride
        return _gather(x, taps, pooled, grid, stride, False)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, None, None, None]:
        (x, taps), (grid, pooled, stride) = ctx.saved_tensors, ctx.shapes
        grad = grad.contiguous()
        tokens, channels, head_width = len(grad) * grad.shape[1], grad.shape[2], taps.shape[1]
        parts = -(-tokens // (_TOKENS.value * _TILES_PER_SUM.value))
        sums = x.new_empty(parts, 27, channels // head_width, head_width, dtype=torch.float32)  # no atomics
        _sum_products[27 * parts, -(-channels // _CHANNELS.value)](
            x, grad, sums, tokens, x.stride(1), channels, stride, *pooled, *grid[1:]
        )
        grad_weight = sums.sum((0, 2)).T.contiguous().view(head_width, 1, 3, 3, 3)
        return _gather(grad, taps, grid, pooled, stride, True), grad_weight, None, None, None


triton_depthwise = torch.compiler.disable(_Depthwise.apply)  # torch.compile works around it
