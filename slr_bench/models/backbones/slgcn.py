"""SL-GCN (Jiang et al., 2021), the joint stream: ST-GCN with learned graphs, attention and DropGraph."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from slr_bench.models.backbones import joints as j
from slr_bench.models.backbones import stgcn
from slr_bench.models.backbones.stgcn import NODES, over_time
from slr_bench.models.encoder import Block, Encoder

_BODY = (j.NOSE, 11, 12, 13, 14, 15, 16)
_EDGES = [(0, 1), (0, 2), (1, 3), (3, 5), (2, 4), (4, 6), *stgcn.HAND_EDGES]  # parent, child
_PIXELS = 256  # in one unit of the landmarks, as the makers' pictures are 512 wide
_SPAN, _NEIGHBOURHOOD = 41, 2.92  # the frames, and about the joints, that one draw of DropGraph takes
_DROPPING_BLOCKS, _RAMP_EPOCHS = 4, 100


def partitions() -> Tensor:
    """[3, 27, 27]: each joint itself, the mean of its children, and its parent."""
    edges = stgcn.edge_matrix(_EDGES)
    parts = torch.stack([torch.eye(NODES), edges.T, edges])
    return parts / parts.sum(1, keepdim=True).clamp_min(1)


def drop_graph(x: Tensor, rate: float, neighbours: Tensor) -> Tensor:
    """Zero joints with their neighbours, and then spans of frames; the more active, the likelier."""

    def seeds(activity: Tensor, chance: float) -> Tensor:
        return (torch.rand_like(activity) * activity.mean() < chance * activity).float()

    def without(x: Tensor, dropped: Tensor) -> Tensor:
        kept = (dropped == 0).float()
        return x * (kept / kept.mean().clamp_min(1e-6)).to(x.dtype)

    joints = seeds(x.detach().abs().mean((1, 2), dtype=torch.float32), rate / _NEIGHBOURHOOD)
    x = without(x, (joints @ neighbours)[:, None, None])
    frames = seeds(x.detach().abs().mean((1, 3), dtype=torch.float32), rate / _SPAN)
    return without(x, F.max_pool1d(frames[:, None], _SPAN, 1, _SPAN // 2)[..., None])


def _over_time(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    layers = over_time(inputs, outputs, kernel, stride)
    weight, bias = layers[0].parameters()
    nn.init.kaiming_normal_(weight, mode="fan_out")
    nn.init.zeros_(bias)
    return layers


class _Decoupled(nn.Module):
    """A graph convolution in which channel c has the learned graphs of the group c mod `groups`."""

    def __init__(self, inputs: int, width: int, groups: int) -> None:
        super().__init__()
        self.graphs = nn.Parameter(partitions()[:, None].repeat(1, groups, 1, 1))
        self.spread, self.norm = _over_time(inputs, 3 * width, 1), nn.BatchNorm2d(width)
        self.shortcut = nn.Identity() if inputs == width else _over_time(inputs, width, 1)
        nn.init.normal_(next(self.spread.parameters()), std=(0.5 / (3 * width)) ** 0.5)
        nn.init.constant_(self.norm.weight, 1e-6)

    def forward(self, x: Tensor) -> Tensor:
        graphs = self.graphs / (self.graphs.sum(2, keepdim=True) + 1e-3)
        parts = self.spread(x).unflatten(1, (3, -1, graphs.shape[1]))
        y = torch.einsum("bkcgtv,kgvw->btwcg", parts, graphs).flatten(3).permute(0, 3, 1, 2)
        return (self.norm(y) + self.shortcut(x)).relu()


class _Gates(nn.Module):
    """Attention over joints, over frames and over channels, in turn."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.joints, self.frames = (nn.Conv1d(width, 1, size, padding=size // 2) for size in (NODES, 9))
        self.squeeze, self.channels = nn.Linear(width, width // 2), nn.Linear(width // 2, width)
        for value in self.parameters():
            nn.init.zeros_(value)
        nn.init.xavier_normal_(self.joints.weight)
        nn.init.kaiming_normal_(self.squeeze.weight)

    def forward(self, x: Tensor) -> Tensor:
        x = x * (1 + self.joints(x.mean(2)).sigmoid()[:, :, None])
        x = x * (1 + self.frames(x.mean(3)).sigmoid()[..., None])
        return x * (1 + self.channels(self.squeeze(x.mean((2, 3))).relu()).sigmoid()[..., None, None])


class _Block(Block):
    def __init__(self, inputs: int, width: int, stride: int, groups: int, *, first: bool) -> None:
        super().__init__()
        self.spatial, self.gates = _Decoupled(inputs, width, groups), _Gates(width)
        self.temporal = _over_time(width, width, 9, stride)
        self.shortcut = None if first else _over_time(inputs, width, 1, 2) if stride > 1 else nn.Identity()

    def compute(self, x: Tensor, rate: float, neighbours: Tensor) -> Tensor:
        paths = [self.temporal(self.gates(self.spatial(x))), *([self.shortcut(x)] if self.shortcut else [])]
        y, *shortcut = (drop_graph(path, rate, neighbours) if rate else path for path in paths)
        return sum(shortcut, y).relu()


class SlGcn(Encoder):
    """In training, a clip is moved by up to `shift` pixels after it was centred on the nose."""

    neighbours: Tensor

    def __init__(
        self, *, widths: Sequence[int] = stgcn.WIDTHS, groups: int = 16, drop: float = 0.1, shift: float = 10
    ) -> None:
        super().__init__()
        self.width, self._drop, self._shift, self._ramp = widths[-1], drop, shift, 1.0
        self.joints, self.norm = j.Joints([*_BODY, *stgcn.HANDS]), stgcn.JointNorm(NODES * 3)
        self.register_buffer("neighbours", partitions().sum(0), persistent=False)
        self.layers = nn.ModuleList(
            _Block(*shape, groups, first=not number)
            for number, shape in enumerate(stgcn.block_shapes(3, widths))
        )

    def begin_epoch(self, epoch: int) -> None:
        self._ramp = min(epoch / _RAMP_EPOCHS, 1)

    def forward(self, clips: Tensor) -> Tensor:
        points = _PIXELS * self.joints(clips)
        found = (~points[..., :1].isnan()).to(points.dtype)  # stands for the detector's confidence
        frames = found[:, :, :1].sum(1, keepdim=True).clamp_min(1)
        nose = j.filled(points[:, :, :1]).sum(1, keepdim=True) / frames
        if self.training:
            nose = nose + self._shift * (2 * torch.rand_like(nose) - 1)
        x = self.norm(torch.cat([j.filled(points - nose), found], 3))
        for number, layer in enumerate(self.layers, -len(self.layers)):
            drops = self.training and number >= -_DROPPING_BLOCKS
            x = layer(x, self._drop * self._ramp * drops, self.neighbours)
        return x.mean((2, 3))
