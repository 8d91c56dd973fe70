# mypy: disable-error-code="no-untyped-def"
"""GPU kernels for Swin's attention: flash attention (Dao, 2023) with one learned bias shared by all windows.

torch's kernel for a learned bias writes its gradient out once per window. These sum it in registers.
In all of them `size` is the number of tokens in a window, and `padded` is that rounded up to whole tiles.
"""

from typing import Any

import torch
import torch.nn.functional as F
import triton
import triton.language as tl
from torch import Tensor

_TILE = tl.constexpr(64)
_WINDOWS_PER_SUM = tl.constexpr(32)


@triton.jit
def _at(tensor, part, parts, window, head, index, size, heads, width: tl.constexpr):
    """Pointers to the rows `index` of [windows, size, parts, heads, width]."""
    start = tensor + window.to(tl.int64) * (size * parts * heads * width) + (part * heads + head) * width
    return start + index[:, None] * (parts * heads * width) + tl.arange(0, width)[None, :]


@triton.jit
def _rows(tensor, part, parts, window, head, index, size, heads, width: tl.constexpr):
    return tl.load(
        _at(tensor, part, parts, window, head, index, size, heads, width), index[:, None] < size, 0.0
    )


@triton.jit
def _scores(query, key, bias, regions, window, head, rows, columns, size, padded, per_clip, scale, apart):
    scores = tl.dot(query, tl.trans(key)) * scale
    scores += tl.load(bias + (head * padded + rows[:, None]) * padded + columns[None, :]).to(tl.float32)
    if regions is not None:
        own = regions + window % per_clip * size
        differ = (
            tl.load(own + rows, rows < size, 0)[:, None] != tl.load(own + columns, columns < size, 0)[None, :]
        )
        scores += tl.where(differ, apart, 0.0)
    return scores


@triton.jit
def _forward(
    qkv, bias, regions, out, log_sums, per_clip, size: tl.constexpr, padded: tl.constexpr,
    heads: tl.constexpr, width: tl.constexpr, scale: tl.constexpr, apart: tl.constexpr,
):  # fmt: skip
    window, tile, head = (
        tl.program_id(0) // (padded // _TILE),
        tl.program_id(0) % (padded // _TILE),
        tl.program_id(1),
    )
    rows = tile * _TILE + tl.arange(0, _TILE)
    query = _rows(qkv, 0, 3, window, head, rows, size, heads, width)
    peak, total = tl.full((_TILE,), -1e30, tl.float32), tl.zeros((_TILE,), tl.float32)
    mixed = tl.zeros((_TILE, width), tl.float32)
    for start in range(0, padded, _TILE):
        columns = start + tl.arange(0, _TILE)
        key = _rows(qkv, 1, 3, window, head, columns, size, heads, width)
        value = _rows(qkv, 2, 3, window, head, columns, size, heads, width)
        scores = _scores(
            query, key, bias, regions, window, head, rows, columns, size, padded, per_clip, scale, apart
        )
        higher = tl.maximum(peak, tl.max(scores, 1))
        weights, decay = tl.exp(scores - higher[:, None]), tl.exp(peak - higher)
        mixed = tl.dot(weights.to(value.dtype), value, mixed * decay[:, None])
        peak, total = higher, total * decay + tl.sum(weights, 1)
    tl.store(
        _at(out, 0, 1, window, head, rows, size, heads, width), mixed / total[:, None], rows[:, None] < size
    )
    tl.store(log_sums + (window * heads + head) * padded + rows, peak + tl.log(total))


@triton.jit
def _backward(
    qkv, bias, regions, out, log_sums, grad, offsets, target, windows, per_clip, wanted: tl.constexpr,
    size: tl.constexpr, padded: tl.constexpr,
    heads: tl.constexpr, width: tl.constexpr, scale: tl.constexpr, apart: tl.constexpr,
):  # fmt: skip
    """Each gradient is a sum along its own axis: the queries' (0) over keys, the keys' and values' (1) over
    queries, and the bias's (2) over windows. The first also leaves `offsets`, which the others read."""
    tiles: tl.constexpr = padded // _TILE
    group, head = tl.program_id(0) // tiles, tl.program_id(1)
    own = tl.program_id(0) % tiles * _TILE + tl.arange(0, _TILE)
    total = tl.zeros((_TILE, _TILE if wanted == 2 else width), tl.float32)
    grad_value = tl.zeros((_TILE, width), tl.float32)
    steps = tl.minimum(_WINDOWS_PER_SUM, windows - group * _WINDOWS_PER_SUM) if wanted == 2 else tiles
    if wanted == 0:
        products = _rows(grad, 0, 1, group, head, own, size, heads, width).to(tl.float32)
        offset = tl.sum(products * _rows(out, 0, 1, group, head, own, size, heads, width).to(tl.float32), 1)
        tl.store(offsets + (group * heads + head) * padded + own, offset)
    for step in range(steps):
        window = group * _WINDOWS_PER_SUM + step if wanted == 2 else group
        other = (tl.program_id(2) if wanted == 2 else step) * _TILE + tl.arange(0, _TILE)
        rows = other if wanted == 1 else own
        columns = own if wanted == 1 else other
        query = _rows(qkv, 0, 3, window, head, rows, size, heads, width)
        key = _rows(qkv, 1, 3, window, head, columns, size, heads, width)
        value = _rows(qkv, 2, 3, window, head, columns, size, heads, width)
        grad_out = _rows(grad, 0, 1, window, head, rows, size, heads, width)
        scores = _scores(
            query, key, bias, regions, window, head, rows, columns, size, padded, per_clip, scale, apart
        )
        weights = tl.exp(scores - tl.load(log_sums + (window * heads + head) * padded + rows)[:, None])
        shift = offset if wanted == 0 else tl.load(offsets + (window * heads + head) * padded + rows)
        grad_scores = weights * (tl.dot(grad_out, tl.trans(value)) - shift[:, None])
        if wanted == 0:
            total = tl.dot(grad_scores.to(key.dtype), key, total)
        elif wanted == 1:
            total = tl.dot(tl.trans(grad_scores.to(query.dtype)), query, total)
            grad_value = tl.dot(tl.trans(weights.to(query.dtype)), grad_out, grad_value)
        else:
            total += grad_scores
    if wanted == 2:
        across = tl.program_id(2) * _TILE + tl.arange(0, _TILE)
        tl.store(target + ((group * heads + head) * padded + own[:, None]) * padded + across[None, :], total)
    else:
        inside = own[:, None] < size
        tl.store(_at(target, wanted, 3, group, head, own, size, heads, width), total * scale, inside)
        if wanted == 1:
            tl.store(_at(target, 2, 3, group, head, own, size, heads, width), grad_value, inside)


class _Windows(torch.autograd.Function):
    """Contiguous 16-bit qkv [windows, N, 3, heads, D], bias [heads, N, N] -> [windows, N, heads, D].

    Scores between tokens of different `regions` ([windows in a clip, N]) are changed by `apart`.
    """

    @staticmethod
    def forward(ctx: Any, qkv: Tensor, bias: Tensor, regions: Tensor | None, apart: float) -> Tensor:
        windows, size, _, heads, width = qkv.shape
        tiles = -(-size // _TILE.value)
        padded = tiles * _TILE.value
        bias = F.pad(
            bias.to(qkv.dtype), (0, padded - size, 0, padded - size), value=-1e4
        )  # hides padded keys
        out = qkv.new_empty(windows, size, heads, width)
        log_sums = qkv.new_empty(windows, heads, padded, dtype=torch.float32)
        ctx.per_clip = 1 if regions is None else len(regions)
        ctx.constants = size, padded, heads, width, width**-0.5, apart
        _forward[windows * tiles, heads](qkv, bias, regions, out, log_sums, ctx.per_clip, *ctx.constants)
        ctx.save_for_backward(qkv, bias, regions, out, log_sums)
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, None, None]:
        saved = ctx.saved_tensors
        qkv, log_sums = saved[0], saved[-1]
        windows, heads, padded = log_sums.shape
        size, tiles, groups = qkv.shape[1], padded // _TILE.value, -(-windows // _WINDOWS_PER_SUM.value)
        grad_qkv, grad_bias = torch.empty_like(qkv), log_sums.new_empty(groups, heads, padded, padded)
        inputs = *saved, grad.contiguous(), torch.empty_like(log_sums)
        for wanted, target in enumerate((grad_qkv, grad_qkv, grad_bias)):
            programs = (groups * tiles, heads, tiles) if wanted == 2 else (windows * tiles, heads, 1)
            _backward[programs](*inputs, target, windows, ctx.per_clip, wanted, *ctx.constants, num_stages=2)
        return grad_qkv, grad_bias.sum(0)[:, :size, :size], None, None


triton_windows = torch.compiler.disable(_Windows.apply)  # torch.compile works around it
