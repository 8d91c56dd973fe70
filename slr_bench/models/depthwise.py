"""The 3 x 3 x 3 depthwise convolution with which MViT pools. Its stock gradients are very slow."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from slr_bench.models.layers import is_eager_cpu


def depthwise_conv(x: Tensor, weight: Tensor, stride: int) -> Tensor:
    """x [B, T, H, W, C], weight [C, 1, 3, 3, 3] -> [B, T, ceil(H / stride), ceil(W / stride), C]."""
    if is_eager_cpu(x):
        return _FramewiseGradient.apply(x.contiguous(), weight.to(x.dtype), stride)
    return _convolve(x, weight, stride)


def _convolve(x: Tensor, weight: Tensor, stride: int) -> Tensor:
    out = F.conv3d(x.permute(0, 4, 1, 2, 3), weight, None, (1, stride, stride), 1, groups=len(weight))
    return out.permute(0, 2, 3, 4, 1)


def _as_images(x: Tensor) -> Tensor:
    return x.permute(0, 3, 1, 2)


class _FramewiseGradient(torch.autograd.Function):
    """oneDNN has fast depthwise gradients in 2D only, so each temporal tap is treated as a 2D convolution."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, stride: int) -> Tensor:
        ctx.save_for_backward(x, weight)
        ctx.stride = stride
        return _convolve(x, weight, stride)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, None]:
        x, weight = ctx.saved_tensors
        frames, channels = x.shape[1], len(weight)
        images = _as_images(x.flatten(0, 1))
        options = {"stride": ctx.stride, "padding": 1, "groups": channels}
        padded = F.pad(grad, (0, 0, 0, 0, 0, 0, 1, 1))
        # Through tap k, input frame t reached output frame t + 1 - k.
        taps = [_as_images(padded[:, 2 - k : 2 - k + frames].flatten(0, 1)) for k in range(3)]
        grad_weight = [torch.nn.grad.conv2d_weight(images, (channels, 1, 3, 3), g, **options) for g in taps]
        if ctx.stride == 1:
            grad_x = _convolve(grad.contiguous(), weight.flip(2, 3, 4), 1)
        else:
            parts = (
                torch.nn.grad.conv2d_input(images.shape, weight[:, :, k], g, **options)
                for k, g in enumerate(taps)
            )
            grad_x = next(parts).add_(next(parts)).add_(next(parts)).permute(0, 2, 3, 1).reshape(x.shape)
        return grad_x, torch.stack(grad_weight, 2), None
