"""The 3 x 3 x 3 depthwise convolution with which MViT pools. Its stock gradients are very slow."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.grad import conv2d_weight

from slr_bench.models.layers import HAS_TRITON, is_eager_cpu


def depthwise_conv(x: Tensor, weight: Tensor, stride: int) -> Tensor:
    """x [B, T, H, W, C], weight [C, 1, 3, 3, 3] -> [B, T, ceil(H / stride), ceil(W / stride), C]."""
    if is_eager_cpu(x):
        return _OneDnnDepthwise.apply(x.contiguous(), weight.to(x.dtype), stride)
    if x.is_cuda and HAS_TRITON:
        from slr_bench.models.depthwise_triton import TritonDepthwise

        return TritonDepthwise.apply(x.contiguous(), weight.flatten(1).T.contiguous(), stride)
    return _convolve(x, weight, stride)


def _convolve(x: Tensor, weight: Tensor, stride: int) -> Tensor:
    out = F.conv3d(x.permute(0, 4, 1, 2, 3), weight, None, (1, stride, stride), 1, groups=len(weight))
    return out.permute(0, 2, 3, 4, 1)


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
