"""SPOTER (Boháček and Hrúz, WACV Workshops 2022): one learned query reads a transformer over 54 joints."""

import copy

import torch
from torch import Tensor, nn

from slr_bench.models.backbones import joints as j
from slr_bench.models.encoder import Block, Encoder
from slr_bench.models.layers import Dropout

BODY = (j.NOSE, j.NECK, j.RIGHT_EYE, j.LEFT_EYE, j.RIGHT_EAR, j.LEFT_EAR, 12, 11, 14, 13, 16, 15)
HAND = (0, 8, 7, 6, 5, 12, 11, 10, 9, 16, 15, 14, 13, 20, 19, 18, 17, 4, 3, 2, 1)
_WIDTH, _DROPOUT = 108, 0.1


def normalized(joints: Tensor) -> Tensor:
    """[B, T, 54, 2] -> [B, T, 108]. In each frame, the body's box and each hand's become -0.5..0.5."""
    x, y = (1 + joints[..., 0]) / 2, (1 - joints[..., 1]) / 2  # from the lower left corner
    points = torch.stack([x, y], 3)
    unit = (points[:, :, 6] - points[:, :, 7]).square().sum(2).sqrt()  # the shoulders' width
    neck, top = x[:, :, 1], y[:, :, 3] + unit
    low, high = (
        torch.stack(corner, 2).clamp_min(0)[:, :, None]
        for corner in ([neck - 3 * unit, top - 6 * unit], [neck + 3 * unit, top])
    )
    body = (points[:, :, : len(BODY)] - low) / (high - low).clamp_min(1e-3) - 0.5
    body = body.masked_fill(unit.isnan()[:, :, None, None], torch.nan)  # ONNX's Clip may drop a NaN
    hands = points[:, :, len(BODY) :].unflatten(2, (2, -1))
    low, high = j.filled(hands, 1e3).amin(3, keepdim=True), j.filled(hands, -1e3).amax(3, keepdim=True)
    hands = (hands - (low + high) / 2) / (1.2 * (high - low).amax(4, keepdim=True)).clamp_min(1e-3)
    return j.filled(torch.cat([body.flatten(2), hands.flatten(2)], 2), -0.5)


class _Layer(Block):
    """Post-norm. With a memory it is the decoder's, whose self-attention is left out but for its norm."""

    def __init__(self, *, decodes: bool) -> None:
        super().__init__()
        self.query_norm = nn.LayerNorm(_WIDTH) if decodes else None
        self.attention = nn.MultiheadAttention(_WIDTH, 9, _DROPOUT, batch_first=True)
        self.feed_forward = nn.Sequential(
            nn.Linear(_WIDTH, 2048), nn.ReLU(), Dropout(_DROPOUT), nn.Linear(2048, _WIDTH)
        )
        self.norm1, self.norm2, self.dropout = nn.LayerNorm(_WIDTH), nn.LayerNorm(_WIDTH), Dropout(_DROPOUT)

    def compute(self, x: Tensor, memory: Tensor) -> Tensor:
        if self.query_norm:
            x = self.query_norm(x + self.dropout(x))
        x = self.norm1(x + self.dropout(self.attention(x, memory, memory, need_weights=False)[0]))
        return self.norm2(x + self.dropout(self.feed_forward(x)))


class Spoter(Encoder):
    """Every frame gets the same `position`, as published, so their order makes no difference."""

    width = _WIDTH

    def __init__(self, *, depth: int = 6, noise: float = 0.001) -> None:
        super().__init__()
        self.joints, self._noise = j.Joints([*BODY, *j.both_hands(HAND)]), noise
        self.position, self.query = nn.Parameter(torch.rand(_WIDTH)), nn.Parameter(torch.rand(_WIDTH))
        self.encoding = nn.ModuleList(_Layer(decodes=False) for _ in range(depth))
        for value in self.encoding.parameters():
            if value.ndim > 1:
                nn.init.xavier_uniform_(value)
        self.memory_norm, first = nn.LayerNorm(_WIDTH), _Layer(decodes=True)
        self.decoding = nn.ModuleList(copy.deepcopy(first) for _ in range(depth))  # they start alike
        self.norm = nn.LayerNorm(_WIDTH)

    def forward(self, clips: Tensor) -> Tensor:
        x = normalized(self.joints(clips)) + self.position
        if self.training:
            x = x + self._noise * torch.randn_like(x)
        for layer in self.encoding:
            x = layer(x, x)
        memory, query = self.memory_norm(x), self.query.repeat(len(x), 1, 1)
        for layer in self.decoding:
            query = layer(query, memory)
        return self.norm(query[:, 0])
