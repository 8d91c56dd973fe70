"""ST-GCN (Yan et al., 2018) over the 27 joints of OpenHands and ASL Citizen. Features are [B, C, T, 27]."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from slr_bench.models.backbones import joints as j
from slr_bench.models.encoder import Block, Encoder

NODES = 27
HANDS = j.both_hands((0, 4, 5, 8, 9, 12, 13, 16, 17, 20))  # the nodes 7 to 26
_FINGERS = ((0, 1), (0, 2), (2, 3), (0, 4), (4, 5), (0, 6), (6, 7), (0, 8), (8, 9))
HAND_EDGES = [(5, 7), (6, 17), *((wrist + a, wrist + b) for wrist in (7, 17) for a, b in _FINGERS)]
WIDTHS = (64, 64, 64, 64, 128, 128, 128, 256, 256, 256)

_BODY = (j.NOSE, j.LEFT_EYE, j.RIGHT_EYE, 11, 12, 13, 14)
_BODY_EDGES = [(0, 1), (0, 2), (0, 3), (0, 4), (3, 5), (4, 6)]


def edge_matrix(edges: Sequence[tuple[int, int]]) -> Tensor:
    return torch.tensor([[float((v, w) in edges) for w in range(NODES)] for v in range(NODES)])


def block_shapes(inputs: int, widths: Sequence[int]) -> Iterator[tuple[int, int, int]]:
    """Each block's inputs, outputs and stride in time, which is 2 where it widens."""
    yield inputs, widths[0], 1
    for before, width in pairwise(widths):
        yield before, width, 1 if width == before else 2


def over_time(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, (kernel, 1), (stride, 1), (kernel // 2, 0))
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


def graph_head(width: int, classes: int) -> nn.Linear:
    linear = nn.Linear(width, classes)
    nn.init.normal_(linear.weight, std=(2 / classes) ** 0.5)
    return linear


class JointNorm(nn.BatchNorm1d):
    """[B, T, 27, C] -> [B, C, T, 27], stored channels last. Each joint's each value has its own norm."""

    def forward(self, joints: Tensor) -> Tensor:
        return super().forward(joints.flatten(2).flatten(0, 1)).view_as(joints).permute(0, 3, 1, 2)


def normalized(joints: Tensor) -> Tensor:
    """About the clip's mean mid-shoulder, in its mean shoulder width. An absent joint lies in the corner."""
    shoulders = joints[:, :, 3:5]
    shown = ~shoulders.sum((2, 3), keepdim=True).isnan()
    shoulders, count = shoulders.masked_fill(~shown, 0), shown.sum(1, keepdim=True).clamp_min(1)
    origin = shoulders.mean(2, keepdim=True).sum(1, keepdim=True) / count
    widths = (shoulders[:, :, :1] - shoulders[:, :, 1:]).square().sum(3, keepdim=True).sqrt()
    unit = widths.sum(1, keepdim=True) / count
    return (j.filled(joints, -1) - origin) / unit.masked_fill(unit < 1e-3, 1)


def partitions() -> Tensor:
    """[3, 27, 27]: each joint itself, the other edges, and the body's edges that lead away from the nose."""
    edges, own = edge_matrix(_BODY_EDGES + HAND_EDGES), torch.eye(NODES)
    whole, outward = edges + edges.T + own, edge_matrix(_BODY_EDGES)
    return torch.stack([own, whole - own - outward, outward]) / whole.sum(0)


class _Block(Block):
    def __init__(self, inputs: int, width: int, stride: int, *, first: bool) -> None:
        super().__init__()
        self.importance = nn.Parameter(torch.ones(3, NODES, NODES))
        self.spread, self.norm = nn.Conv2d(inputs, 3 * width, 1), nn.BatchNorm2d(width)
        self.temporal = over_time(width, width, 9, stride)
        self.shortcut = None if first else over_time(inputs, width, 1, 2) if stride > 1 else nn.Identity()

    def compute(self, x: Tensor, graph: Tensor) -> Tensor:
        batch, _, frames, _ = x.shape
        parts = self.spread(x).permute(0, 2, 3, 1).reshape(batch * frames, NODES * 3, -1)
        gathering = (graph * self.importance).permute(2, 1, 0).flatten(1)  # [to, from x partition]
        y = torch.bmm(gathering.expand(len(parts), -1, -1), parts).unflatten(0, (batch, frames))
        y = self.temporal(self.norm(y.permute(0, 3, 1, 2)).relu())
        return (y + self.shortcut(x) if self.shortcut else y).relu()


class StGcn(Encoder):
    graph: Tensor

    def __init__(self, *, widths: Sequence[int] = WIDTHS) -> None:
        super().__init__()
        self.width, self.joints, self.norm = widths[-1], j.Joints([*_BODY, *HANDS]), JointNorm(NODES * 2)
        self.register_buffer("graph", partitions(), persistent=False)
        self.layers = nn.ModuleList(
            _Block(*shape, first=not number) for number, shape in enumerate(block_shapes(2, widths))
        )

    def forward(self, clips: Tensor) -> Tensor:
        x = self.norm(normalized(self.joints(clips)))
        for layer in self.layers:
            x = layer(x, self.graph)
        return x.mean((2, 3))
