"""MViTv2 (Li et al., 2022). Tokens are [B, 1 + T * H * W, C], the class token first."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from slr_bench.models.encoder import Block, Encoder
from slr_bench.models.kernels.attention import attend
from slr_bench.models.kernels.depthwise import pool_tokens, pooled_grid, split_tokens
from slr_bench.models.layers import Grid, Linear, Mlp, Residual, linear, per_shape, unstored

LayerNorm = partial(nn.LayerNorm, eps=1e-6)
_TABLE_FRAMES = 8  # the 15 rows of the published temporal tables


def _one_hot_width(grid: Grid) -> int:
    return -(-sum(grid) // 8) * 8  # attention kernels want a multiple of 8


def _places(grid: Grid, device: torch.device) -> list[Tensor]:
    """Each patch's time, row and column, as three tensors [T * H * W]."""
    axes = torch.meshgrid(*(torch.arange(size, device=device) for size in grid), indexing="ij")
    return [axis.flatten() for axis in axes]


@per_shape
def _coordinates(grid: Grid, device: torch.device, dtype: torch.dtype) -> Tensor:
    """[1 + T * H * W, 1, about T + H + W]: each key's coordinates, one-hot. The class token has none."""
    hot = [
        place[:, None] == torch.arange(size, device=device)
        for place, size in zip(_places(grid, device), grid, strict=True)
    ]
    return F.pad(torch.cat(hot, 1).to(dtype), (0, _one_hot_width(grid) - sum(grid), 1, 0))[:, None]


@per_shape
def _table_rows(query_grid: Grid, key_grid: Grid, device: torch.device) -> Tensor:
    """[1 + T * H * W, 1, as `_coordinates`]: the row for the distance from each query to each key coordinate.

    Rows count through a zero row and then the three tables. Distances are measured on the finer grid.
    """
    rows, start = [], 1
    for place, queries, keys in zip(_places(query_grid, device), query_grid, key_grid, strict=True):
        query_step, key_step = max(keys / queries, 1.0), max(queries / keys, 1.0)
        behind = torch.arange(keys - 1, -1, -1, device=device) * key_step
        rows.append(start + (place[:, None] * query_step + behind).long())
        start += 2 * max(queries, keys) - 1
    return F.pad(torch.cat(rows, 1), (0, _one_hot_width(key_grid) - sum(key_grid), 1, 0))[:, None]


@per_shape
def _is_patch(tokens: int, device: torch.device, dtype: torch.dtype) -> Tensor:
    return (torch.arange(tokens, device=device) > 0).to(dtype).view(-1, 1, 1)


class PositionTable(nn.Module):
    """An embedding for each distance along one axis, resized linearly to the clip in every pass."""

    of_any_length = ("table",)  # see weights.loading

    def __init__(self, size: int, width: int) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.randn(2 * size - 1, width) * 0.02)
        self.register_load_state_dict_pre_hook(_take_length)

    def forward(self, size: int) -> Tensor:
        """-> [2 * size - 1, width]"""
        if len(self.table) == 2 * size - 1:
            return self.table
        return F.interpolate(self.table.T[None], size=2 * size - 1, mode="linear")[0].T


def _take_length(module: PositionTable, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
    """A checkpoint made for another clip size keeps its own table: resizing it twice would blur it."""
    table, own = state.get(f"{prefix}table"), module.table
    if table is not None and table.shape[1:] == own.shape[1:] and len(table) != len(own):
        own.data = own.new_empty(table.shape)


class Pool(nn.Module):
    """Convolve and normalise each head's tokens: [B, N, heads * width] -> [B, N', heads, width]."""

    def __init__(self, width: int, stride: int) -> None:
        super().__init__()
        self.stride = stride
        self.weight = nn.Parameter(torch.empty(width, 1, 3, 3, 3).uniform_(-(27**-0.5), 27**-0.5))
        self.norm = LayerNorm(width)

    def forward(self, tokens: Tensor, grid: Grid) -> Tensor:
        heads = tokens.shape[2] // len(self.weight)
        pooled = pool_tokens(tokens, self.weight, grid, self.stride)
        weight, bias = self.norm.weight.to(pooled.dtype), self.norm.bias.to(pooled.dtype)
        # Autocast would store a float32 copy of the input, though the kernel sums in float32 anyway.
        with torch.autocast("cuda", enabled=False) if pooled.is_cuda else nullcontext():
            return F.layer_norm(pooled.unflatten(2, (heads, -1)), weight.shape, weight, bias, self.norm.eps)


class PoolingAttention(nn.Module):
    def __init__(self, inputs: int, width: int, heads: int, stride_q: int, stride_kv: int, side: int) -> None:
        super().__init__()
        head_width = width // heads
        self.scale = head_width**-0.5
        self.qkv = Linear(inputs, 3 * width)
        self.pool_q = Pool(head_width, stride_q)
        self.pool_k = Pool(head_width, stride_kv)
        self.pool_v = Pool(head_width, stride_kv)
        self.position_t = PositionTable(_TABLE_FRAMES, head_width)
        self.position_h = PositionTable(side // min(stride_q, stride_kv), head_width)
        self.position_w = PositionTable(side // min(stride_q, stride_kv), head_width)
        self.proj = Linear(width, width)

    def forward(self, tokens: Tensor, grid: Grid) -> Tensor:
        query, key, value = self.qkv(tokens).chunk(3, 2)
        query, key, value = self.pool_q(query, grid), self.pool_k(key, grid), self.pool_v(value, grid)
        query_grid, key_grid = pooled_grid(grid, self.pool_q.stride), pooled_grid(grid, self.pool_k.stride)
        # The position bias is a sum of one term per axis. With a query's terms appended to it, and a key's
        # one-hot coordinates to the key, the dot product adds the bias and no N x M matrix is needed.
        terms = unstored(lambda query: self._position_terms(query, query_grid, key_grid), query)
        coordinates = _coordinates(key_grid, key.device, key.dtype).expand(*key.shape[:3], -1)
        out = attend(torch.cat([query, terms], 3), torch.cat([key, coordinates], 3), value, scale=self.scale)
        is_patch = _is_patch(query.shape[1], query.device, query.dtype)  # the class token has no shortcut
        return self.proj((out + query * is_patch).flatten(2))

    def _position_terms(self, query: Tensor, query_grid: Grid, key_grid: Grid) -> Tensor:
        """[B, N, heads, D] -> [B, N, heads, about key T + H + W]"""
        axes = zip((self.position_t, self.position_h, self.position_w), query_grid, key_grid, strict=True)
        table = torch.cat([position(max(queries, keys)) for position, queries, keys in axes])
        if query.is_meta:  # operations are being counted, as for the published form
            return F.pad(F.linear(query, table[: sum(key_grid)]), (0, -sum(key_grid) % 8))
        # One product with every row, and a choice among the results, is faster than three exact products.
        table = F.pad(table / self.scale, (0, 0, 1, -(1 + len(table)) % 8))
        rows = _table_rows(query_grid, key_grid, query.device)
        return linear(query, table).gather(3, rows.expand(*query.shape[:3], -1))


class MViTBlock(Block):
    """A block that widens its input also halves its height and width. `side` is the input's usual height."""

    def __init__(
        self, inputs: int, width: int, heads: int, stride_kv: int, side: int, drop_path: float
    ) -> None:
        super().__init__()
        self.stride = 1 if inputs == width else 2
        self.norm1 = LayerNorm(inputs)
        self.attn = PoolingAttention(inputs, width, heads, self.stride, stride_kv, side)
        self.proj = None if inputs == width else Linear(inputs, width)
        self.norm2 = LayerNorm(width)
        self.mlp = Mlp(width)
        self.add = Residual(drop_path)

    def compute(self, tokens: Tensor, grid: Grid) -> Tensor:
        normed = self.norm1(tokens)
        if self.proj is not None:
            first, rest = split_tokens(self.proj(normed), grid)
            rest = F.max_pool2d(rest.flatten(0, 1).permute(0, 3, 1, 2), 3, 2, 1).permute(0, 2, 3, 1)
            tokens = torch.cat([first, rest.reshape(len(first), -1, first.shape[2])], 1).to(tokens.dtype)
        tokens = self.add(tokens, self.attn(normed, grid))
        return self.add(tokens, self.mlp(self.norm2(tokens)))


class MViT(Encoder):
    """Each stage doubles the width and the heads. `size` sets only the length of the position tables."""

    def __init__(
        self,
        drop_path: float,
        *,
        width: int,
        depths: Sequence[int],
        stride_kv: int,
        size: int,
        patch: int = 4,
    ) -> None:
        super().__init__()
        self.class_token = nn.Parameter(torch.randn(width) * 0.02)
        self.stem = nn.Conv3d(
            3, width, (3, patch + 3, patch + 3), stride=(2, patch, patch), padding=(1, 3, 3)
        )
        blocks: list[MViTBlock] = []
        self.width, side = width, size // patch
        for stage, depth in enumerate(depths):
            heads = 2**stage
            for _ in range(depth):
                rate = drop_path * len(blocks) / (sum(depths) - 1)
                blocks.append(
                    MViTBlock(self.width, width * heads, heads, max(stride_kv // heads, 1), side, rate)
                )
                self.width, side = width * heads, side // blocks[-1].stride
        self.blocks = nn.ModuleList(blocks)
        self.norm = LayerNorm(self.width)

    def _tokens(self, clips: Tensor) -> tuple[Tensor, Tensor]:
        patches = self.stem(clips).permute(0, 2, 3, 4, 1)
        grid: Any = tuple(patches.shape[1:4])
        tokens = torch.cat([self.class_token.expand(len(clips), 1, -1), patches.flatten(1, 3)], 1)
        block: Any
        for block in self.blocks:
            tokens, grid = block(tokens, grid), pooled_grid(grid, block.stride)
        return split_tokens(tokens, grid)

    def feature_map(self, clips: Tensor) -> Tensor:
        return self.norm(self._tokens(clips)[1]).permute(0, 4, 1, 2, 3)

    def forward(self, clips: Tensor) -> Tensor:
        return self.norm(self._tokens(clips)[0][:, 0])
