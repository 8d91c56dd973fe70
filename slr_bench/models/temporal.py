"""From each frame's features to a clip's, for image models."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from slr_bench.models.layers import sinusoids


class _Convolutions(nn.Module):
    def __init__(self, width: int, layers: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Conv1d(width, width, 3, padding=1) for _ in range(layers))

    def forward(self, x: Tensor) -> Tensor:
        x = x.mT
        for layer in self.layers:
            x = F.gelu(layer(x))
        return x.mT


class _Gru(nn.Module):
    def __init__(self, width: int, layers: int) -> None:
        super().__init__()
        self.gru = nn.GRU(width, width // 2, layers, batch_first=True, bidirectional=True)

    def forward(self, x: Tensor) -> Tensor:
        return self.gru(x)[0]


class _Transformer(nn.Module):
    def __init__(self, width: int, layers: int) -> None:
        super().__init__()
        options: dict = {"activation": "gelu", "batch_first": True, "norm_first": True}
        self.layers = nn.Sequential(
            *(nn.TransformerEncoderLayer(width, 4, 2 * width, **options) for _ in range(layers))
        )

    def forward(self, x: Tensor) -> Tensor:
        return self.layers(x + sinusoids(x))


# Each is [B, T, width] -> [B, T, width], for any T.
MIXERS: dict[str, Callable[[int, int], nn.Module]] = {
    "conv": _Convolutions,
    "gru": _Gru,
    "transformer": _Transformer,
}


class TemporalHead(nn.Module):
    """[B, T, D] -> [B, D]: the frames' mean, plus what a mixer finds in their order.

    The second term starts at zero, so that training starts from the image model's own features.
    """

    def __init__(self, features: int, mixer: str, *, width: int, layers: int) -> None:
        super().__init__()
        self.norm, self.narrow = nn.LayerNorm(features), nn.Linear(features, width)
        self.mixer = MIXERS[mixer](width, layers)
        self.widen = nn.Linear(width, features)
        nn.init.zeros_(self.widen.weight)
        nn.init.zeros_(self.widen.bias)

    def forward(self, frames: Tensor) -> Tensor:
        return frames.mean(1) + self.widen(self.mixer(self.narrow(self.norm(frames))).mean(1))


class Mean(nn.Module):
    """[B, N, D] -> [B, D]"""

    def forward(self, x: Tensor) -> Tensor:
        return torch.mean(x, 1)
