"""The Inception I3D (Carreira and Zisserman, 2017) of WLASL and ASL Citizen, with pytorch-i3d's names."""

from collections import OrderedDict
from collections.abc import Collection, Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from slr_bench.errors import InputError
from slr_bench.models.builtin import BuiltIn
from slr_bench.models.encoder import Block, Encoder
from slr_bench.models.layers import Grid, store_channels_last
from slr_bench.models.spec import Converted, Normalization, Parts, Shape
from slr_bench.models.weights.checkpoints import Checkpoint

_MIXED = {  # the widths of b0, b1a, b1b, b2a, b2b and b3b
    "3b": (64, 96, 128, 16, 32, 32),
    "3c": (128, 128, 192, 32, 96, 64),
    "4b": (192, 96, 208, 16, 48, 64),
    "4c": (160, 112, 224, 24, 64, 64),
    "4d": (128, 128, 256, 24, 64, 64),
    "4e": (112, 144, 288, 32, 64, 64),
    "4f": (256, 160, 320, 32, 128, 128),
    "5b": (256, 160, 320, 32, 128, 128),
    "5c": (384, 192, 384, 48, 128, 128),
}
_POOLS_AFTER = {"3c": 3, "4f": 2}
# The files do not say their colour order, but their classes tell who trained them: pytorch-i3d on Kinetics
# and Charades, or WLASL and ASL Citizen, who give the network OpenCV's frames.
_COLOURS = dict.fromkeys((400, 157), "rgb") | dict.fromkeys((100, 300, 1000, 2000, 2731), "bgr")


def _padded(x: Tensor, kernel: Sequence[int], stride: Sequence[int]) -> Tensor:
    """With zeros, as TensorFlow's SAME does: where the total is odd, the end gets more."""
    totals = [max(k - (n % s or s), 0) for n, k, s in zip(x.shape[2:], kernel, stride, strict=True)]
    return F.pad(x, [side for total in reversed(totals) for side in (total // 2, total - total // 2)])


class _Pool(nn.Module):
    def __init__(self, kernel: Grid, stride: Grid) -> None:
        super().__init__()
        self._window = kernel, stride

    def forward(self, x: Tensor) -> Tensor:
        return F.max_pool3d(_padded(x, *self._window), *self._window)


class _Unit(nn.Module):
    def __init__(self, inputs: int, outputs: int, kernel: int = 1, stride: int = 1) -> None:
        super().__init__()
        self._strides = stride > 1  # then the padding depends on the clip's shape
        self.conv3d = nn.Conv3d(inputs, outputs, kernel, stride, 0 if stride > 1 else kernel // 2, bias=False)
        self.bn = nn.BatchNorm3d(outputs, eps=0.001, momentum=0.01)

    def forward(self, x: Tensor) -> Tensor:
        if self._strides:
            x = _padded(x, self.conv3d.kernel_size, self.conv3d.stride)
        return self.bn(self.conv3d(x)).relu_()


class _Mixed(Block):
    def __init__(self, inputs: int, b0: int, b1a: int, b1b: int, b2a: int, b2b: int, b3b: int) -> None:
        super().__init__()
        self.width, self.b0 = b0 + b1b + b2b + b3b, _Unit(inputs, b0)
        self.b1a, self.b1b = _Unit(inputs, b1a), _Unit(b1a, b1b, 3)
        self.b2a, self.b2b = _Unit(inputs, b2a), _Unit(b2a, b2b, 3)
        self.b3a, self.b3b = _Pool((3, 3, 3), (1, 1, 1)), _Unit(inputs, b3b)

    def compute(self, x: Tensor) -> Tensor:
        return torch.cat([self.b0(x), self.b1b(self.b1a(x)), self.b2b(self.b2a(x)), self.b3b(self.b3a(x))], 1)


class Inception(Encoder):
    peaks = True

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            OrderedDict(
                Conv3d_1a_7x7=_Unit(3, 64, 7, 2),
                pool_2a=_Pool((1, 3, 3), (1, 2, 2)),
                Conv3d_2b_1x1=_Unit(64, 64),
                Conv3d_2c_3x3=_Unit(64, 192, 3),
                pool_3a=_Pool((1, 3, 3), (1, 2, 2)),
            )
        )
        self.width, self.stages = 192, nn.Sequential()
        for name, widths in _MIXED.items():
            self.stages.add_module(f"Mixed_{name}", block := _Mixed(self.width, *widths))
            self.width = block.width
            if size := _POOLS_AFTER.get(name):
                self.stages.add_module(f"pool_{name}", _Pool((size, size, size), (2, 2, 2)))
        store_channels_last(self)

    def feature_map(self, clips: Tensor) -> Tensor:
        return self.stages(self.stem(clips))

    def readings(self, clips: Tensor) -> Tensor:
        """[B, S, 1024]: the means of neighbouring steps, so 7 from 64 frames."""
        x = self.feature_map(clips).mean((3, 4)).mT
        return (x[:, :-1] + x[:, 1:]) / 2 if x.shape[1] > 1 else x

    def forward(self, clips: Tensor) -> Tensor:
        return self.readings(clips).mean(1)


class InceptionSpec(BuiltIn):
    """The model always takes RGB. Weights that were trained on BGR have their first kernel reversed."""

    peaks = True

    @property
    def option_names(self) -> Collection[str]:
        return ["colours"]  # of the weights' file

    def check_clip(self, frames: int, size: int) -> None:
        if (colours := self.blueprint.options.get("colours", "rgb")) not in ("rgb", "bgr"):
            raise InputError(f"There is no model.options.colours={colours}. Choose rgb or bgr.")

    def build(self, shape: Shape) -> Parts:
        encoder = self.encoder()
        return Parts(encoder, nn.Linear(encoder.width, shape.num_classes))

    def normalization(self, checkpoint: Checkpoint | None) -> Normalization:
        return (0.5, 0.5, 0.5), (0.5, 0.5, 0.5)

    def convert(self, checkpoint: Checkpoint, encoder: Encoder, shape: Shape) -> Converted:
        found = super().convert(checkpoint, encoder, shape)
        classes = len(found.classifier.get("bias", ()))
        colours = self.blueprint.options.get("colours", _COLOURS.get(classes))
        if colours is None:
            raise InputError(
                f"{checkpoint.path} has {classes} classes, as no published I3D does, so its colour order is "
                "unknown. Add +model.options.colours=bgr if WLASL's or ASL Citizen's code trained it, or "
                "+model.options.colours=rgb if pytorch-i3d's did."
            )
        if colours == "bgr" and (first := "stem.Conv3d_1a_7x7.conv3d.weight") in found.encoder:
            found.encoder[first] = found.encoder[first].flip(1)
        head = {key: value.flatten(min(1, value.ndim - 1)) for key, value in found.classifier.items()}
        return replace(found, classifier=head)
