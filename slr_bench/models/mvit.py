"""MViTv2 (Li et al., 2022). Tokens are [B, 1 + T * H * W, C], the class token first."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from slr_bench.models.attention import attend
from slr_bench.models.depthwise import depthwise_conv
from slr_bench.models.encoder import Block, Encoder
from slr_bench.models.layers import Grid, Linear, Mlp, Residual, per_shape

LayerNorm = partial(nn.LayerNorm, eps=1e-6)
_TABLE_FRAMES = 8  # the 15 rows of the published temporal tables


def _pooled(grid: Grid, stride: int) -> Grid:
    return grid[0], -(-grid[1] // stride), -(-grid[2] // stride)


def _split(tokens: Tensor, grid: Grid) -> tuple[Tensor, Tensor]:
    """The class token [B, 1, ...] and the rest [B, T, H, W, ...]."""
    first, rest = tokens.split([1, tokens.shape[1] - 1], 1)
    return first, rest.unflatten(1, grid)


@per_shape
def _table_rows(queries: int, keys: int, device: torch.device) -> Tensor:
    """[queries, keys]: the row that holds each pair's distance along one axis, counted on the finer grid."""
    query_step, key_step = max(keys / queries, 1.0), max(queries / keys, 1.0)
    behind = torch.arange(keys - 1, -1, -1, device=device) * key_step
    return (torch.arange(queries, device=device)[:, None] * query_step + behind).long()


@per_shape
def _coordinates(grid: Grid, device: torch.device) -> Tensor:
    """[1 + T * H * W, T + H + W]: each key's three coordinates, one-hot. The class token has none."""
    axes = torch.meshgrid(*(torch.arange(size, device=device) for size in grid), indexing="ij")
    hot = [
        axis.reshape(-1, 1) == torch.arange(size, device=device)
        for axis, size in zip(axes, grid, strict=True)
    ]
    return F.pad(torch.cat(hot, 1).float(), (0, 0, 1, 0))


class PositionTable(nn.Module):
    """An embedding for each distance along one axis, resized linearly to the clip in every pass."""

    def __init__(self, size: int, width: int) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.randn(2 * size - 1, width) * 0.02)

    def forward(self, queries: int, keys: int) -> Tensor:
        """-> [queries, keys, width]"""
        table: Tensor = self.table
        rows = 2 * max(queries, keys) - 1
        if rows != len(table):
            table = F.interpolate(table.T[None], size=rows, mode="linear")[0].T
        return F.embedding(_table_rows(queries, keys, table.device), table)

    def _load_from_state_dict(self, state: dict[str, Tensor], prefix: str, *rest: Any) -> None:
        # A checkpoint made for another clip size keeps its own table: resizing it twice would blur it.
        table = state.get(f"{prefix}table")
        if table is not None and table.shape[1:] == self.table.shape[1:] and len(table) != len(self.table):
            self.table.data = self.table.new_empty(table.shape)
        super()._load_from_state_dict(state, prefix, *rest)


class Pool(nn.Module):
    """Convolve and normalise each head's tokens: [B, N, heads * width] -> [B, N', heads, width]."""

    def __init__(self, width: int, stride: int) -> None:
        super().__init__()
        self.stride = stride
        self.weight = nn.Parameter(torch.empty(width, 1, 3, 3, 3).uniform_(-(27**-0.5), 27**-0.5))
        self.norm = LayerNorm(width)

    def forward(self, tokens: Tensor, grid: Grid) -> Tensor:
        heads = tokens.shape[2] // len(self.weight)
        first, rest = _split(tokens, grid)
        rest = depthwise_conv(rest, self.weight.repeat(heads, 1, 1, 1, 1), self.stride)
        pooled = torch.cat([first, rest.flatten(1, 3)], 1)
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
        query_grid, key_grid = _pooled(grid, self.pool_q.stride), _pooled(grid, self.pool_k.stride)
        # The position bias is a sum of one term per axis. With a query's terms appended to it, and a key's
        # one-hot coordinates to the key, the dot product adds the bias and no N x M matrix is needed.
        _, patches = _split(query, query_grid)
        terms = self._position_terms(patches, query_grid, key_grid)
        coordinates = _coordinates(key_grid, key.device).to(key.dtype)[:, None].expand(*key.shape[:3], -1)
        out = attend(torch.cat([query, terms], 3), torch.cat([key, coordinates], 3), value, scale=self.scale)
        shortcut = F.pad(patches.flatten(1, 3), (0, 0, 0, 0, 1, 0))  # the class token has no shortcut
        return self.proj((shortcut + out).flatten(2))

    def _position_terms(self, patches: Tensor, query_grid: Grid, key_grid: Grid) -> Tensor:
        """[B, T, H, W, heads, D] -> [B, 1 + T * H * W, heads, key T + key H + key W]"""
        tables = (self.position_t, self.position_h, self.position_w)
        terms = [
            torch.einsum(f"bthwnd,{axis}kd->bthwnk", patches, table(queries, keys) / self.scale)
            for axis, table, queries, keys in zip("thw", tables, query_grid, key_grid, strict=True)
        ]
        return F.pad(torch.cat(terms, 5).flatten(1, 3), (0, 0, 0, 0, 1, 0))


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
            first, rest = _split(self.proj(normed), grid)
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
            tokens, grid = block(tokens, grid), _pooled(grid, block.stride)
        return _split(tokens, grid)

    def feature_map(self, clips: Tensor) -> Tensor:
        return self.norm(self._tokens(clips)[1]).permute(0, 4, 1, 2, 3)

    def forward(self, clips: Tensor) -> Tensor:
        return self.norm(self._tokens(clips)[0][:, 0])
