"""X3D-M (Feichtenhofer, 2020): pytorchvideo's layers, with a head that takes any clip size."""

import warnings
from contextlib import nullcontext

import torch
from torch import Tensor, nn

from slr_bench.models.backbones.resnet3d import sliding_mean
from slr_bench.models.encoder import Block, Encoder


class X3dBlock(Block):
    def __init__(self, block: nn.Module) -> None:
        super().__init__()
        self.block = block

    def compute(self, x: Tensor) -> Tensor:
        return self.block(x)


class X3d(Encoder):
    def __init__(self) -> None:
        with warnings.catch_warnings(action="ignore", category=FutureWarning):  # fvcore uses torch.jit.script
            from pytorchvideo.models.hub import x3d_m

        super().__init__()
        self.stem, *stages, head = x3d_m().blocks
        self.stages = nn.Sequential(*(nn.Sequential(*map(X3dBlock, stage.res_blocks)) for stage in stages))
        self.pre_conv, self.pre_norm = head.pool.pre_conv, head.pool.pre_norm
        self.post_conv = head.pool.post_conv
        self.width = self.post_conv.out_channels

    def feature_map(self, clips: Tensor) -> Tensor:
        # oneDNN's bfloat16 weight gradient is garbage for a clip shorter than the stem's kernel.
        with torch.autocast("cpu", enabled=False) if clips.shape[2] < 5 else nullcontext():
            return self.pre_norm(self.pre_conv(self.stages(self.stem(clips)))).relu()

    def forward(self, clips: Tensor) -> Tensor:
        return self.post_conv(sliding_mean(self.feature_map(clips), (16, 7, 7))).relu().mean((2, 3, 4))
