# mypy: disable-error-code="no-untyped-def"
"""GPU kernels for the 3 x 3 x 3 depthwise convolution on channels-last clips. Sums are in float32."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

_PLACES, _CHANNELS = 64, 32  # one program's tile
_TILES_PER_SUM = 32


@triton.jit
def _neighbour(place, tap, frames, height, width, far_height, far_width, stride, transposed: tl.constexpr):
    """Where `tap` joins a place in a grid of height x width to the far grid, and whether it does."""
    frame = place // (height * width)
    row, column = place // width % height, place % width
    dt, dh, dw = tap // 9 - 1, tap // 3 % 3 - 1, tap % 3 - 1
    if transposed:
        dt, row, column = -dt, row - dh, column - dw
        joined = (row % stride == 0) & (column % stride == 0) & (row >= 0) & (column >= 0)
        row, column = row // stride, column // stride
    else:
        row, column = row * stride + dh, column * stride + dw
        joined = (row >= 0) & (column >= 0)
    time = frame % frames + dt
    joined = joined & (time >= 0) & (time < frames) & (row < far_height) & (column < far_width)
    return ((frame + dt) * far_height + row) * far_width + column, joined


@triton.jit
def _gather_taps(
    source, weight, out, places, frames,
    height: tl.constexpr, width: tl.constexpr, far_height: tl.constexpr, far_width: tl.constexpr,
    channels: tl.constexpr, stride: tl.constexpr, transposed: tl.constexpr,
    tile_places: tl.constexpr, tile_channels: tl.constexpr,
):  # fmt: skip
    place = tl.program_id(0) * tile_places + tl.arange(0, tile_places)[:, None]
    channel = tl.program_id(1) * tile_channels + tl.arange(0, tile_channels)[None, :]
    inside = (place < places) & (channel < channels)
    total = tl.zeros((tile_places, tile_channels), tl.float32)
    for tap in tl.static_range(27):
        far, joined = _neighbour(place, tap, frames, height, width, far_height, far_width, stride, transposed)
        values = tl.load(source + far.to(tl.int64) * channels + channel, inside & joined, 0.0)
        total += values.to(tl.float32) * tl.load(weight + tap * channels + channel, channel < channels, 0.0)
    tl.store(out + place.to(tl.int64) * channels + channel, total, inside)


@triton.jit
def _sum_products(
    source, grad, out, places, frames,
    height: tl.constexpr, width: tl.constexpr, far_height: tl.constexpr, far_width: tl.constexpr,
    channels: tl.constexpr, stride: tl.constexpr, tiles: tl.constexpr,
    tile_places: tl.constexpr, tile_channels: tl.constexpr,
):  # fmt: skip
    tap, part = tl.program_id(0) % 27, tl.program_id(0) // 27
    channel = tl.program_id(1) * tile_channels + tl.arange(0, tile_channels)[None, :]
    total = tl.zeros((tile_places, tile_channels), tl.float32)
    for tile in range(tiles):
        place = (part * tiles + tile) * tile_places + tl.arange(0, tile_places)[:, None]
        far, joined = _neighbour(place, tap, frames, height, width, far_height, far_width, stride, False)
        inside = (place < places) & (channel < channels) & joined
        values = tl.load(source + far.to(tl.int64) * channels + channel, inside, 0.0).to(tl.float32)
        total += values * tl.load(grad + place.to(tl.int64) * channels + channel, inside, 0.0).to(tl.float32)
    tl.store(out + tl.program_id(0) * channels + channel, tl.sum(total, 0)[None, :], channel < channels)


def _gather(source: Tensor, weight: Tensor, height: int, width: int, stride: int, transposed: bool) -> Tensor:
    batch, frames, far_height, far_width, channels = source.shape
    out = source.new_empty(batch, frames, height, width, channels)
    places = out.numel() // channels
    _gather_taps[triton.cdiv(places, _PLACES), triton.cdiv(channels, _CHANNELS)](
        source, weight, out, places, frames, height, width, far_height, far_width,
        channels, stride, transposed, _PLACES, _CHANNELS,
    )  # fmt: skip
    return out


class TritonDepthwise(torch.autograd.Function):
    """Contiguous x [B, T, H, W, C] and weight [27, C] -> [B, T, ceil(H / stride), ceil(W / stride), C]."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, stride: int) -> Tensor:
        ctx.save_for_backward(x, weight)
        ctx.stride = stride
        return _gather(
            x, weight, triton.cdiv(x.shape[2], stride), triton.cdiv(x.shape[3], stride), stride, False
        )

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, None]:
        x, weight = ctx.saved_tensors
        grad = grad.contiguous()
        _, frames, height, width, channels = grad.shape
        places = grad.numel() // channels
        parts = triton.cdiv(places, _PLACES * _TILES_PER_SUM)
        sums = x.new_empty(parts, 27, channels, dtype=torch.float32)  # not atomics, so that runs repeat
        _sum_products[27 * parts, triton.cdiv(channels, _CHANNELS)](
            x, grad, sums, places, frames, height, width, x.shape[2], x.shape[3],
            channels, ctx.stride, _TILES_PER_SUM, _PLACES, _CHANNELS,
        )  # fmt: skip
        return _gather(grad, weight, x.shape[2], x.shape[3], ctx.stride, True), sums.sum(0), None
