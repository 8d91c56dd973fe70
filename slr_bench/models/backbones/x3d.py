"""X3D-M (Feichtenhofer, 2020): pytorchvideo's layers, with a head that takes any clip size."""

from contextlib import nullcontext
from importlib import import_module
from types import ModuleType
from unittest.mock import patch

import torch
from torch import Tensor, nn

from slr_bench.models.backbones.resnet3d import sliding_mean
from slr_bench.models.encoder import Block, Encoder


def pytorchvideo_hub() -> ModuleType:
    """`pytorchvideo.models.hub`, on any torch.

    It imports fvcore, which compiles two unrelated losses with `torch.jit.script`, gone since torch 2.16.
    """
    with patch.object(torch.jit, "script", lambda function: function, create=True):
        import_module("fvcore.nn")
    return import_module("pytorchvideo.models.hub")


class X3dBlock(Block):
    def __init__(self, block: nn.Module) -> None:
        super().__init__()
        self.block = block

    def compute(self, x: Tensor) -> Tensor:
        return self.block(x)


class X3d(Encoder):
    def __init__(self) -> None:
        super().__init__()
        # pytorchvideo's own Swish is the same function, with a backward pass that torch has deprecated.
        self.stem, *stages, head = pytorchvideo_hub().x3d_m(inner_act=nn.SiLU).blocks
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
