"""3D ResNets: I3D, Slow and R3D, with non-local blocks (Wang et al., 2018). Maps are [B, C, T, H, W]."""

from collections.abc import Collection, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from slr_bench.models.encoder import Block, Encoder
from slr_bench.models.layers import Grid, is_eager_cpu, store_channels_last

_UNIT = (1, 1, 1)
# Settings in mmaction2 whose tensors would load without complaint and give wrong results.
OTHER_I3DS = r"mode='(embedded_gaussian|gaussian|concatenation)'|\b(conv1|pool1)_stride_t=1\b"
TWO_I3DS = (
    "The two libraries' I3Ds stride differently in time: pytorchvideo's is i3d_r50, "
    "and mmaction2's are i3d_r50_mmaction2 and i3d_r50_nonlocal. All are ResNets; WLASL's is i3d_inception."
)


def sliding_mean(x: Tensor, window: Grid) -> Tensor:
    """The means that pytorchvideo's heads take, with the window cut down to fit a smaller map."""
    window = (min(window[0], x.shape[2]), min(window[1], x.shape[3]), min(window[2], x.shape[4]))
    for axis, size in enumerate(window, 2):
        x = x.mean(axis, keepdim=True) if size == x.shape[axis] else x.unfold(axis, size, 1).mean(-1)
    return x


class ConvNorm(nn.Module):
    """A convolution, padded to keep the size, and its batch norm."""

    def __init__(self, inputs: int, width: int, kernel: Grid = _UNIT, stride: Grid = _UNIT) -> None:
        super().__init__()
        self.conv = nn.Conv3d(inputs, width, kernel, stride, bias=False)
        self.norm = nn.BatchNorm3d(width)
        nn.init.kaiming_normal_(self.conv.weight, mode="fan_out", nonlinearity="relu")

    def forward(self, x: Tensor) -> Tensor:
        conv, norm = self.conv, self.norm
        # The exporter folds the norm itself; our folding would stay in the file as a product to compute.
        if norm.training or not x.is_cpu or x.numel() < conv.weight.numel() or torch.compiler.is_exporting():
            return norm(self._convolve(x, conv.weight, None))
        # Folded afresh in every pass, which costs less than the norm and can never be stale.
        assert norm.running_mean is not None
        assert norm.running_var is not None
        gain = norm.weight * torch.rsqrt(norm.running_var + norm.eps)
        weight, bias = conv.weight * gain.view(-1, 1, 1, 1, 1), norm.bias - norm.running_mean * gain
        return self._convolve(x, weight, bias)

    def _convolve(self, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        frames, height, width = self.conv.kernel_size
        padding = [frames // 2, height // 2, width // 2]
        if x.is_cpu and x.shape[2] < frames:
            # oneDNN's bfloat16 weight gradient is garbage for an input shorter than the kernel.
            x, padding[0] = F.pad(x, (0, 0, 0, 0, padding[0], padding[0])), 0
        # As in `pointwise`, dilating an axis of length 1 keeps the work on oneDNN.
        dilation = (1, 1, 2) if is_eager_cpu(x) and width == 1 else _UNIT
        return F.conv3d(x, weight, bias, self.conv.stride, padding, dilation)


class Stem(ConvNorm):
    """With its max pool, so that recomputing it spares the network's largest activations."""

    def __init__(self, width: int, kernel: Grid, stride: Grid, pool_stride: Grid | None) -> None:
        super().__init__(3, width, kernel, stride)
        self.pool_stride = pool_stride

    def forward(self, x: Tensor) -> Tensor:
        x = super().forward(x)
        if self.pool_stride:
            x = F.max_pool3d(x, (1, 3, 3), self.pool_stride, (0, 1, 1))
        return x.relu_()  # it commutes with the pool, and is cheaper after it


class NonLocal(nn.Module):
    """The dot-product form, with keys and values max-pooled in space. It starts as the identity."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.theta, self.phi, self.g = (nn.Conv3d(width, width // 2, 1) for _ in range(3))
        self.out = ConvNorm(width // 2, width)
        for conv in (self.theta, self.phi, self.g):
            nn.init.normal_(conv.weight, std=0.01)
        nn.init.zeros_(self.out.norm.weight)

    def forward(self, x: Tensor) -> Tensor:
        query = self.theta(x).permute(0, 2, 3, 4, 1)
        key, value = (F.max_pool3d(conv(x), (1, 2, 2)).flatten(2) for conv in (self.phi, self.g))
        # With no softmax between them the products can be regrouped, and the N x M matrix never exists.
        mixed = query.flatten(1, 3) @ ((key / key.shape[2]) @ value.mT)
        return x + self.out(mixed.view(query.shape).permute(0, 4, 1, 2, 3))


class ResidualBlock(Block):
    def __init__(self, branch: Sequence[ConvNorm], stride: Grid, non_local: bool = False) -> None:
        super().__init__()
        inputs, self.width = branch[0].conv.in_channels, branch[-1].conv.out_channels
        self.branch = nn.ModuleList(branch)
        unchanged = inputs == self.width and stride == _UNIT
        self.shortcut = nn.Identity() if unchanged else ConvNorm(inputs, self.width, stride=stride)
        self.non_local = NonLocal(self.width) if non_local else nn.Identity()

    def compute(self, x: Tensor) -> Tensor:
        out = x
        for index, layer in enumerate(self.branch):
            out = layer(out.relu_() if index else out)
        return self.non_local(out.add_(self.shortcut(x)).relu_())


class ResNet3d(Encoder):
    """`halve_time` adds a temporal max pool after stage 1."""

    def __init__(
        self,
        stem: Stem,
        stages: Sequence[Sequence[ResidualBlock]],
        *,
        halve_time: bool = False,
        head_window: Grid | None = None,
    ) -> None:
        super().__init__()
        self.stem = stem
        self.stages = nn.ModuleList(nn.Sequential(*stage) for stage in stages)
        self.halve_time, self.head_window = halve_time, head_window
        self.width = stages[-1][-1].width
        store_channels_last(self)

    def feature_map(self, clips: Tensor) -> Tensor:
        x = self.stem(clips)
        for index, stage in enumerate(self.stages):
            x = stage(x)
            if index == 0 and self.halve_time and x.shape[2] > 1:
                x = F.max_pool3d(x, (2, 1, 1))
        return x

    def forward(self, clips: Tensor) -> Tensor:
        x = self.feature_map(clips)
        return (sliding_mean(x, self.head_window) if self.head_window else x).mean((2, 3, 4))


def _bottlenecks(
    temporal_kernels: Sequence[Sequence[int]], non_local: Collection[tuple[int, int]] = ()
) -> list[list[ResidualBlock]]:
    """ResNet-50's stages. `non_local` holds the (stage, block) pairs that end in a non-local block."""
    stages: list[list[ResidualBlock]] = []
    inputs = 64
    for stage, kernels in enumerate(temporal_kernels):
        inner = 64 * 2**stage
        stages.append([])
        for index, frames in enumerate(kernels):
            stride = (1, 2, 2) if stage > 0 and index == 0 else _UNIT
            branch = [
                ConvNorm(inputs, inner, (frames, 1, 1)),
                ConvNorm(inner, inner, (1, 3, 3), stride),
                ConvNorm(inner, 4 * inner),
            ]
            stages[-1].append(ResidualBlock(branch, stride, (stage, index) in non_local))
            inputs = 4 * inner
    return stages


def _basic_blocks(widths: Sequence[int], depth: int) -> list[list[ResidualBlock]]:
    stages: list[list[ResidualBlock]] = []
    inputs = widths[0]
    for stage, width in enumerate(widths):
        stages.append([])
        for index in range(depth):
            stride = (2, 2, 2) if stage > 0 and index == 0 else _UNIT
            branch = [ConvNorm(inputs, width, (3, 3, 3), stride), ConvNorm(width, width, (3, 3, 3))]
            stages[-1].append(ResidualBlock(branch, stride))
            inputs = width
    return stages


_I3D_KERNELS = ((3, 3, 3), (3, 1, 3, 1), (3, 1, 3, 1, 3, 1), (1, 3, 1))


def i3d_r50() -> ResNet3d:
    """pytorchvideo's, which strides by 2 in time."""
    stem = Stem(64, (5, 7, 7), (1, 2, 2), pool_stride=(1, 2, 2))
    stages = _bottlenecks(_I3D_KERNELS)
    return ResNet3d(stem, stages, halve_time=True, head_window=(4, 7, 7))


def i3d_r50_mmaction2(*, non_local: bool) -> ResNet3d:
    """mmaction2's, which strides by 8 in time."""
    stem = Stem(64, (5, 7, 7), (2, 2, 2), pool_stride=(2, 2, 2))
    stages = _bottlenecks(_I3D_KERNELS, [(1, 1), (1, 3), (2, 1), (2, 3), (2, 5)] if non_local else [])
    return ResNet3d(stem, stages, halve_time=True)


def slow_r50() -> ResNet3d:
    stem = Stem(64, (1, 7, 7), (1, 2, 2), pool_stride=(1, 2, 2))
    stages = _bottlenecks([[1] * 3, [1] * 4, [3] * 6, [3] * 3])
    return ResNet3d(stem, stages, head_window=(8, 7, 7))


def r3d(*, widths: Sequence[int], depth: int, stem_kernel: Grid, stem_stride: Grid, pool: bool) -> ResNet3d:
    stem = Stem(widths[0], stem_kernel, stem_stride, pool_stride=(1, 2, 2) if pool else None)
    return ResNet3d(stem, _basic_blocks(widths, depth))
