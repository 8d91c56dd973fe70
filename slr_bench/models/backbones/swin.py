"""Video Swin Transformer (Liu et al., 2022). Tokens are [B, T, H, W, C]."""

from collections.abc import Callable, Sequence
from math import prod
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from slr_bench.models.backbones.resnet3d import ConvNorm
from slr_bench.models.encoder import Block, Encoder
from slr_bench.models.kernels.attention import attend
from slr_bench.models.layers import Grid, Linear, Mlp, Residual, per_shape, uses_triton

_APART = -100.0  # the published penalty on tokens that share a window only because the shift wrapped round


def _to_windows(x: Tensor, window: Grid) -> Tensor:
    """[T, H, W] -> [windows, tokens in a window]"""
    x = x.unflatten(2, (-1, window[2])).unflatten(1, (-1, window[1])).unflatten(0, (-1, window[0]))
    return x.permute(0, 2, 4, 1, 3, 5).reshape(-1, prod(window))


@per_shape
def _partition(grid: Grid, window: Grid, shift: Grid, device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
    """For a grid of whole windows: the tokens in window order, its inverse, and each token's region.

    Regions, [windows, tokens in a window], have a bit for each axis along which the token wrapped round.
    """
    places = torch.arange(prod(grid), device=device)
    order = _to_windows(places.view(grid).roll([-step for step in shift], (0, 1, 2)), window)
    t, h, w = order // (grid[1] * grid[2]), order // grid[2] % grid[1], order % grid[2]
    region = 4 * (t < shift[0]) + 2 * (h < shift[1]) + (w < shift[2])
    inverse = torch.empty_like(places).scatter(0, order.flatten(), places)
    return order.flatten(), inverse, region.int()


def _table_length(window: Grid) -> int:
    return (2 * window[0] - 1) * (2 * window[1] - 1) * (2 * window[2] - 1)


@per_shape
def _table_rows(window: Grid, tokens: int, device: torch.device) -> Tensor:
    """[tokens, tokens]: the row of the bias table for each pair.

    A window cut down to a small input takes the first `tokens` places of the full one, whatever its own
    shape. Every published implementation does, so their weights expect it.
    """
    place = torch.arange(tokens, device=device)
    t, h, w = place // (window[1] * window[2]), place // window[2] % window[1], place % window[2]
    code = (t * (2 * window[1] - 1) + h) * (2 * window[2] - 1) + w
    return code[:, None] - code + _table_length(window) // 2


class _Reorder(torch.autograd.Function):
    """Permute dimension 1. The gradient is the inverse permutation, much cheaper than a general scatter."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, order: Tensor, inverse: Tensor) -> Tensor:
        ctx.save_for_backward(inverse)
        return x.index_select(1, order)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        return grad.index_select(1, *ctx.saved_tensors), None, None


class WindowAttention(nn.Module):
    def __init__(self, width: int, heads: int, window: Grid, shifted: bool) -> None:
        super().__init__()
        self.heads, self.window, self.shifted = heads, window, shifted
        self.table = nn.Parameter(torch.randn(_table_length(window), heads) * 0.02)
        self.qkv = Linear(width, 3 * width)
        self.proj = Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        batch, t, h, w, width = x.shape
        axes = list(zip((t, h, w), self.window, strict=True))
        window = tuple(min(size, full) for size, full in axes)
        shift = tuple(full // 2 if self.shifted and size > full else 0 for size, full in axes)
        extra = [-size % min(size, full) for size, full in axes]
        if any(extra):
            x = F.pad(x, (0, 0, 0, extra[2], 0, extra[1], 0, extra[0]))
        order, inverse, regions = _partition(tuple(x.shape[1:4]), window, shift, x.device)
        windows = _Reorder.apply(x.flatten(1, 3), order, inverse).view(-1, prod(window), width)
        out = self._attend(windows, regions if any(shift) else None).reshape(batch, -1, width)
        out = _Reorder.apply(out, inverse, order).view(x.shape)
        return self.proj(out[:, :t, :h, :w] if any(extra) else out)

    def _attend(self, windows: Tensor, regions: Tensor | None) -> Tensor:
        """[B * windows, N, C] -> [B * windows, N, heads, C / heads]"""
        qkv = self.qkv(windows).unflatten(2, (3, self.heads, -1))
        rows = _table_rows(self.window, windows.shape[1], windows.device)
        bias = self.table.T.index_select(1, rows.flatten()).unflatten(1, rows.shape)
        if uses_triton(qkv, capability=8) and qkv.element_size() == 2:
            from slr_bench.models.kernels.windows_triton import triton_windows

            return triton_windows(qkv, bias, regions, _APART)
        query, key, value = qkv.unbind(2)
        scale = query.shape[3] ** -0.5
        if regions is not None:
            # The mask joins the dot product, so that all windows can share one bias.
            own = (regions[..., None] == torch.arange(8, device=regions.device)).to(query.dtype)
            own = own.repeat(len(windows) // len(regions), 1, 1)[:, :, None].expand(-1, -1, self.heads, -1)
            query, key = torch.cat([query, (1 - own) * (_APART / scale)], 3), torch.cat([key, own], 3)
        return attend(query, key, value, scale=scale, bias=bias)


class SwinBlock(Block):
    def __init__(self, width: int, heads: int, window: Grid, shifted: bool, drop_path: float) -> None:
        super().__init__()
        self.norm1 = nn.LayerNorm(width)
        self.attn = WindowAttention(width, heads, window, shifted)
        self.norm2 = nn.LayerNorm(width)
        self.mlp = Mlp(width)
        self.add = Residual(drop_path)

    def compute(self, x: Tensor) -> Tensor:
        x = self.add(x, self.attn(self.norm1(x)))
        return self.add(x, self.mlp(self.norm2(x)))


class PatchEmbedding(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.proj = nn.Conv3d(3, width, (2, 4, 4), stride=(2, 4, 4))
        self.norm = nn.LayerNorm(width)

    def forward(self, clips: Tensor) -> Tensor:
        t, h, w = (-size % patch for size, patch in zip(clips.shape[2:], self.proj.stride, strict=True))
        if t or h or w:
            clips = F.pad(clips, (0, w, 0, h, 0, t))
        return self.norm(self.proj(clips).permute(0, 2, 3, 4, 1))


class ConvolutionalEmbedding(nn.Module):
    """A stem for the mini. From a few hundred clips, patches that do not overlap teach it next to nothing."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            ConvNorm(3, 16, (3, 7, 7), (2, 4, 4)),
            nn.ReLU(),
            ConvNorm(16, width, (3, 3, 3), (1, 2, 2)),
            nn.ReLU(),
            ConvNorm(width, width, (3, 3, 3)),
        )
        self.norm = nn.LayerNorm(width)

    def forward(self, clips: Tensor) -> Tensor:
        return self.norm(self.layers(clips).permute(0, 2, 3, 4, 1))


class PatchMerging(nn.Module):
    """[B, T, H, W, C] -> [B, T, H / 2, W / 2, 2 C]"""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(4 * width)
        self.reduction = Linear(4 * width, 2 * width, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        if x.shape[2] % 2 or x.shape[3] % 2:
            x = F.pad(x, (0, 0, 0, x.shape[3] % 2, 0, x.shape[2] % 2))
        squares = x.unflatten(3, (-1, 2)).unflatten(2, (-1, 2)).permute(0, 1, 2, 4, 5, 3, 6)
        return self.reduction(self.norm(squares.flatten(4)))


class Swin(Encoder):
    """Each stage doubles the width and the heads."""

    def __init__(
        self,
        drop_path: float,
        *,
        width: int,
        depths: Sequence[int],
        heads: int,
        window: Grid = (8, 7, 7),
        stem: Callable[[int], nn.Module] = PatchEmbedding,
    ) -> None:
        super().__init__()
        self.stem = stem(width)
        self.stages = nn.Sequential()
        rates = iter(drop_path * index / (sum(depths) - 1) for index in range(sum(depths)))
        for index, depth in enumerate(depths):
            self.width = width * 2**index
            stage = nn.Sequential(
                *(
                    SwinBlock(self.width, heads * 2**index, window, i % 2 == 1, next(rates))
                    for i in range(depth)
                )
            )
            if index < len(depths) - 1:
                stage.add_module("merge", PatchMerging(self.width))
            self.stages.append(stage)
        self.norm = nn.LayerNorm(self.width)

    def feature_map(self, clips: Tensor) -> Tensor:
        return self.norm(self.stages(self.stem(clips))).permute(0, 4, 1, 2, 3)
