"""Softmax attention that never stores a large attention matrix."""

from collections.abc import Iterator
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.grad import conv2d_weight

from slr_bench.models.layers import is_eager_cpu, pointwise

_SMALL = 2**17  # scores in one batch item; below this a Python loop over the items costs more than it saves
_TILE = 2**20  # scores computed at once, few enough to stay in the processor's cache


def attend(query: Tensor, key: Tensor, value: Tensor, *, scale: float, bias: Tensor | None = None) -> Tensor:
    """softmax(scale * query . key + bias) . value

    query [B, N, heads, D], key [B, M, heads, D], value [B, M, heads, V], bias [heads, N, M]
    -> [B, N, heads, V].
    """
    if not is_eager_cpu(query):
        return _fused(query, key, value, scale, bias)
    key = key * scale
    if query.shape[1] * query.shape[2] * key.shape[1] < _SMALL:
        scores = query.transpose(1, 2) @ key.permute(0, 2, 3, 1)
        weights = (scores if bias is None else scores + bias).softmax(-1)
        return (weights @ value.transpose(1, 2)).transpose(1, 2)
    dtype = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else query.dtype
    if bias is not None:
        bias = bias.transpose(0, 1).contiguous()
    return _TiledAttention.apply(query.to(dtype), key.to(dtype), value.to(dtype), bias)


def _fused(query: Tensor, key: Tensor, value: Tensor, scale: float, bias: Tensor | None) -> Tensor:
    width = value.shape[-1]
    if query.is_meta:  # operations are being counted: leave out the channels that only carry a bias or a mask
        query, key = query[..., :width], key[..., :width]
    elif query.is_cuda and bias is None:  # the fastest kernels want one width, a multiple of 8
        common = -(-query.shape[-1] // 8) * 8
        query, key, value = (_widen(x, common) for x in (query, key, value))
    elif query.is_mps:  # torch 2.11 answers wrongly there if the widths differ (pytorch issue 176767)
        value = _widen(value, max(width, query.shape[-1]))
    query, key, value = (x.transpose(1, 2) for x in (query, key, value))
    mask = None if bias is None else bias[None].contiguous()
    return F.scaled_dot_product_attention(query, key, value, mask, scale=scale).transpose(1, 2)[..., :width]


def _widen(x: Tensor, width: int) -> Tensor:
    return x if x.shape[-1] == width else F.pad(x, (0, width - x.shape[-1]))


def _tiles(query: Tensor, key: Tensor, bias: Tensor | None) -> Iterator[tuple[int, slice, Tensor]]:
    """Each tile's batch item, its queries, and its attention weights [queries, heads, M]."""
    batch, count, heads, _ = query.shape
    tiles = -(-count * heads * key.shape[1] // _TILE)
    step = max(-(-count // tiles), 256)  # fewer rows would not repay the packing of the keys
    for item in range(batch):
        keys = key[item].transpose(0, 1).contiguous()
        for start in range(0, count, step):
            rows = slice(start, start + step)
            scores = _per_head(query[item, rows], keys)
            if bias is not None:
                scores += bias[rows]
            yield item, rows, scores.softmax(-1)


def _per_head(rows: Tensor, matrices: Tensor) -> Tensor:
    """[N, heads, I] times [heads, O, I] transposed -> [N, heads, O]."""
    heads = len(matrices)
    return pointwise(rows.flatten(1), matrices.flatten(0, 1), groups=heads).unflatten(1, (heads, -1))


def _summed_over_rows(left: Tensor, right: Tensor) -> Tensor:
    """[N, heads, O] transposed times [N, heads, I] -> [O, heads, I]: a convolution's weight gradient."""
    _, heads, width = right.shape
    grad, image = (x.flatten(1)[None, None].permute(0, 3, 1, 2) for x in (left, right))
    shape = (grad.shape[1], width, 1, 1)
    product = conv2d_weight(image, shape, grad, dilation=2, groups=heads)
    return product.reshape(heads, -1, width).transpose(0, 1)


class _TiledAttention(torch.autograd.Function):
    """For CPUs, where torch's fused kernel runs on MKL and has no gradient for a bias ([N, heads, M])."""

    @staticmethod
    def forward(ctx: Any, query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None) -> Tensor:
        out = value.new_empty(*query.shape[:3], value.shape[3])
        values = value.permute(0, 2, 3, 1).contiguous()
        for item, rows, weights in _tiles(query, key, bias):
            out[item, rows] = _per_head(weights, values[item])
        ctx.save_for_backward(query, key, value, bias)
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor | None]:
        query, key, value, bias = ctx.saved_tensors
        exact = torch.promote_types(query.dtype, torch.float32)  # sums over tiles would drift in bfloat16
        grad_query = query.new_empty(query.shape)
        grad_key, grad_value = (x.new_zeros(x.shape, dtype=exact) for x in (key, value))
        grad_bias = None if bias is None else torch.zeros_like(bias)
        keys, values = key.permute(0, 2, 3, 1).contiguous(), value.transpose(1, 2).contiguous()
        for item, rows, weights in _tiles(query, key, bias):
            grad_scores = _per_head(grad[item, rows], values[item]).mul_(weights)
            grad_scores.addcmul_(weights, grad_scores.sum(-1, keepdim=True), value=-1)  # through the softmax
            grad_query[item, rows] = _per_head(grad_scores, keys[item])
            grad_key[item] += _summed_over_rows(grad_scores, query[item, rows])
            grad_value[item] += _summed_over_rows(weights, grad[item, rows])
            if grad_bias is not None:
                grad_bias[rows] += grad_scores
        return grad_query, grad_key, grad_value, grad_bias
