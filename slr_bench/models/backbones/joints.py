"""Choosing a baseline's joints from MediaPipe's 75 landmarks."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

NOSE, LEFT_EYE, RIGHT_EYE, LEFT_EAR, RIGHT_EAR = 0, 2, 5, 7, 8
LEFT_ARM, RIGHT_ARM = (11, 13, 15), (12, 14, 16)  # shoulder, elbow, wrist
NECK, MID_HIP = (11, 12), (23, 24)  # MediaPipe has neither, so each lies halfway between two points
LEFT_HAND, RIGHT_HAND = 33, 54  # where their 21 points begin


def both_hands(points: Sequence[int]) -> list[int]:
    return [hand + point for hand in (LEFT_HAND, RIGHT_HAND) for point in points]


class Joints(nn.Module):
    """Landmarks [B, T, 75, 3] -> x and y [B, T, joints, 2], NaN where absent. A pair names its midpoint."""

    ends: Tensor

    def __init__(self, joints: Sequence[int | tuple[int, int]]) -> None:
        super().__init__()
        pairs = [joint if isinstance(joint, tuple) else (joint, joint) for joint in joints]
        self.register_buffer("ends", torch.tensor(pairs), persistent=False)

    def forward(self, landmarks: Tensor) -> Tensor:
        first, second = (landmarks.index_select(2, end)[..., :2] for end in self.ends.unbind(1))
        return (first + second) / 2


def filled(values: Tensor, absent: float = 0) -> Tensor:
    return values.masked_fill(values.isnan(), absent)
