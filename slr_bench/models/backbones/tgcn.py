"""Pose-TGCN (Li et al., WACV 2020): a learned, fully connected graph over whole trajectories of 55 joints."""

import torch
from torch import Tensor, nn

from slr_bench.models.backbones import joints as j
from slr_bench.models.encoder import Block, Encoder
from slr_bench.models.layers import Dropout, linear

# In OpenPose's order, without the legs.
JOINTS: tuple[int | tuple[int, int], ...] = (
    *(j.NOSE, j.NECK, *j.RIGHT_ARM, *j.LEFT_ARM, j.MID_HIP),
    *(j.RIGHT_EYE, j.LEFT_EYE, j.RIGHT_EAR, j.LEFT_EAR),
    *j.both_hands(range(21)),
)


class _Layer(nn.Module):
    """[B, 55, inputs] -> [B, 55, width]. Each joint's each channel has its own batch norm."""

    def __init__(self, inputs: int, width: int, dropout: float) -> None:
        super().__init__()
        self.weight, self.adjacency, self.bias = (
            nn.Parameter(torch.empty(shape).uniform_(-(width**-0.5), width**-0.5))
            for shape in ((width, inputs), (len(JOINTS), len(JOINTS)), (width,))
        )
        self.norm, self.dropout = nn.BatchNorm1d(len(JOINTS) * width), Dropout(dropout)

    def forward(self, x: Tensor) -> Tensor:
        # A broadcasting matmul would transpose and copy the batch, and take twice as long.
        x = torch.baddbmm(self.bias, self.adjacency.expand(len(x), -1, -1), linear(x, self.weight))
        return self.dropout(self.norm(x.flatten(1)).tanh()).view_as(x)


class _Pair(Block):
    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.first, self.second = _Layer(width, width, dropout), _Layer(width, width, dropout)

    def compute(self, x: Tensor) -> Tensor:
        return x + self.second(self.first(x))


class PoseTgcn(Encoder):
    """A joint's features are its x and y in every frame, so the number of frames is fixed."""

    def __init__(self, frames: int, *, width: int = 64, depth: int = 20, dropout: float = 0.3) -> None:
        super().__init__()
        self.width, self.joints, self.stem = width, j.Joints(JOINTS), _Layer(2 * frames, width, dropout)
        self.pairs = nn.Sequential(*(_Pair(width, dropout) for _ in range(depth)))

    def forward(self, clips: Tensor) -> Tensor:
        paths = j.filled(self.joints(clips), -1).transpose(1, 2).flatten(2)
        return self.pairs(self.stem(paths)).mean(1)
