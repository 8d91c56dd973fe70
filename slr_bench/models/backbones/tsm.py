"""The temporal shift module (Lin et al., 2019) over any of timm's ResNets. Maps are [B * T, C, H, W]."""

from collections import OrderedDict
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from slr_bench.errors import InputError
from slr_bench.models.builtin import BuiltIn
from slr_bench.models.encoder import Block, Encoder
from slr_bench.models.layers import store_channels_last
from slr_bench.models.weights import formats


def _shift(x: Tensor, frames: int, reverse: bool) -> Tensor:
    """An eighth of the channels comes from the next frame and an eighth from the one before."""
    clips = x.permute(0, 2, 3, 1).unflatten(0, (-1, frames))
    fold = x.shape[1] // 8
    ahead, behind = slice(0, fold), slice(fold, 2 * fold)
    if reverse:
        ahead, behind = behind, ahead
    out = clips.clone(memory_format=torch.contiguous_format)
    out[:, :-1, :, :, ahead] = clips[:, 1:, :, :, ahead]
    out[:, -1, :, :, ahead] = 0
    out[:, 1:, :, :, behind] = clips[:, :-1, :, :, behind]
    out[:, 0, :, :, behind] = 0
    return out.flatten(0, 1).permute(0, 3, 1, 2)


def _joined_shift(x: Tensor, frames: int) -> Tensor:
    """The same from slices, for export: ONNX makes a slow scatter of every assignment."""
    fold = x.shape[1] // 8
    ahead, behind, rest = x.unflatten(0, (-1, frames)).split([fold, fold, x.shape[1] - 2 * fold], 2)
    blank = torch.zeros_like(ahead[:, :1])
    parts = torch.cat([ahead, blank], 1)[:, 1:], torch.cat([blank, behind], 1)[:, :-1], rest
    return torch.cat(parts, 2).flatten(0, 1)


class _Shift(torch.autograd.Function):
    """The gradient is the opposite shift: one copy, where autograd would make one for every slice."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, frames: int) -> Tensor:
        ctx.frames = frames
        return _shift(x, frames, reverse=False)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return _shift(grad, ctx.frames, reverse=True), None


class ShiftedConv(nn.Module):
    frames = 1

    def __init__(self, conv: nn.Module) -> None:
        super().__init__()
        self.conv = conv

    def forward(self, x: Tensor) -> Tensor:
        shift = _joined_shift if torch.compiler.is_exporting() else _Shift.apply
        return self.conv(shift(x, self.frames))


class ShiftBlock(Block):
    """A timm block whose residual branch, and not its shortcut, sees the shifted input."""

    def __init__(self, block: Any) -> None:
        super().__init__()
        block.conv1 = ShiftedConv(block.conv1)
        self.block = block

    def compute(self, x: Tensor, frames: int) -> Tensor:
        self.block.conv1.frames = frames
        return self.block(x)


class TemporalShift(Encoder):
    def __init__(self, backbone: str) -> None:
        import timm

        super().__init__()
        net: Any = timm.create_model(backbone, num_classes=0)
        self.width = net.num_features
        self.stem = nn.Sequential(
            OrderedDict((name, getattr(net, name)) for name in ("conv1", "bn1", "act1", "maxpool"))
        )
        layers = (net.layer1, net.layer2, net.layer3, net.layer4)
        self.stages = nn.ModuleList(nn.ModuleList(map(ShiftBlock, layer)) for layer in layers)
        store_channels_last(self)

    def feature_map(self, clips: Tensor) -> Tensor:
        frames = clips.shape[2]
        x = self.stem(clips.transpose(1, 2).flatten(0, 1).contiguous(memory_format=torch.channels_last))
        stage: Any
        for stage in self.stages:
            for block in stage:
                x = block(x, frames)
        return x.unflatten(0, (-1, frames)).transpose(1, 2)


def spec_over(backbone: str, *, imagenet: str | None) -> BuiltIn:
    return BuiltIn(partial(TemporalShift, backbone), formats.TSM, mixes_clips=True, imagenet=imagenet)


def spec_named(name: str) -> BuiltIn | None:
    """For tsm_<a timm ResNet>."""
    if (backbone := name.removeprefix("tsm_")) == name:
        return None
    import timm

    published = timm.list_models(module="resnet", pretrained=True, include_tags=True)
    if backbone not in published and backbone not in timm.list_models(module="resnet"):
        raise InputError(
            f"There is no model {name!r}: timm has no ResNet {backbone!r}. "
            "Use a name such as tsm_resnet34, tsm_resnext50_32x4d or tsm_resnet50.tv_in1k."
        )
    pretrained = any(backbone in (tagged, tagged.partition(".")[0]) for tagged in published)
    return spec_over(backbone, imagenet=backbone if pretrained else None)
