"""Encoders of skeletons [B, T, 50, 3]: 8 body points, the left hand and the right hand, NaN where absent."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from slr_bench.models.encoder import Block, Encoder
from slr_bench.models.layers import Residual, linear, sinusoids


class _Linear(nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self.weight, self.bias)


class PoseEncoder(Encoder):
    def steps(self, points: Tensor, valid: Tensor | None) -> Tensor:
        """[B, T, 50, 3] -> [B, T, width]. Frames that are not `valid` [B, T] are NaN, and affect no other."""
        raise NotImplementedError

    def forward(self, clips: Tensor) -> Tensor:
        return self.steps(clips, None).mean(1)


def _hands(points: Tensor) -> Tensor:
    """[B, T, 2, 21, 3]."""
    return points[:, :, 8:].unflatten(2, (2, 21))


def _shapes(hands: Tensor) -> Tensor:
    """Each hand [..., 21, 3] about its own centre and in its own size, wherever it is and whoever's."""
    shapes = hands - hands.mean(-2, keepdim=True)
    return shapes / shapes.square().sum(-1, keepdim=True).mean(-2, keepdim=True).sqrt().clamp_min(1e-3)


def _found(points: Tensor) -> Tensor:
    """[..., 3] -> [...], 1 or 0."""
    return (~points[..., 0].isnan()).to(points.dtype)


def _zeroed(numbers: Tensor) -> Tensor:
    return numbers.masked_fill(numbers.isnan(), 0)


class _Attending(Block):
    """A pre-norm transformer layer."""

    def __init__(self, width: int, drop_path: float) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.qkv, self.projection = _Linear(width, 3 * width), _Linear(width, width)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), _Linear(width, 4 * width), nn.GELU(), _Linear(4 * width, width)
        )
        self.add = Residual(drop_path)

    def compute(self, x: Tensor, valid: Tensor | None) -> Tensor:
        query, key, value = self.qkv(self.norm(x)).unflatten(2, (3, 4, -1)).permute(2, 0, 3, 1, 4)
        mixed = F.scaled_dot_product_attention(
            query, key, value, None if valid is None else valid[:, None, None]
        )
        x = self.add(x, self.projection(mixed.transpose(1, 2).flatten(2)))
        return self.add(x, self.feed_forward(x))


class PoseTransformer(PoseEncoder):
    """The network of the model card manohonsy/how2sign-pose-cslr: 153 numbers a frame, and four layers."""

    width = 256

    def __init__(self, drop_path: float) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            _Linear(153, self.width), nn.LayerNorm(self.width), nn.GELU(), nn.Dropout(0.1)
        )
        self.layers = nn.ModuleList(_Attending(self.width, drop_path) for _ in range(4))
        self.norm = nn.LayerNorm(self.width)

    def steps(self, points: Tensor, valid: Tensor | None) -> Tensor:
        hands = _hands(points)
        placed = torch.cat([hands[:, :, :, :1], _shapes(hands)[:, :, :, 1:]], 3)  # only the wrist says where
        numbers = [points[:, :, :8].flatten(2), placed.flatten(2), _found(points[:, :, [0, 8, 29]])]
        x = self.stem(_zeroed(torch.cat(numbers, 2)))
        x = x + sinusoids(x)
        for layer in self.layers:
            x = layer(x, valid)
        return self.norm(x)


def _neighbours(x: Tensor, fill: float) -> tuple[Tensor, Tensor]:
    """[B, T, ...] one frame earlier and one later."""
    padded = F.pad(x, (0, 0) * (x.ndim - 2) + (1, 1), value=fill)
    return padded[:, :-2], padded[:, 2:]


def _change(x: Tensor) -> Tensor:
    earlier, later = _neighbours(x, torch.nan)
    return later - earlier


def _bearing(offsets: Tensor) -> Tensor:
    """Offsets [..., 2] with the near ones magnified, as the chin is only centimetres from the lips."""
    return 2 * offsets / (offsets.square().sum(-1, keepdim=True).sqrt() + 0.2)


def _layer(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(_Linear(inputs, outputs), nn.LayerNorm(outputs, elementwise_affine=False), nn.GELU())


class _ShapeAndPlace(nn.Module):
    """[B, T, 50, 3] -> [B, T, width]. One network reads both hands' shapes, the left in a mirror."""

    sides: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("sides", torch.tensor([[[-1.0, 1, 1]], [[1, 1, 1]]]), persistent=False)
        self.shape = nn.Sequential(_layer(126, width), _layer(width, width // 2))
        self.place = _layer(98, width // 2)
        self.join = _Linear(3 * (width // 2), width)

    def forward(self, points: Tensor) -> Tensor:
        hands, sides = _hands(points) * self.sides, self.sides[..., :2]
        shapes = _shapes(hands)
        tips, arms = (
            hands[:, :, :, [0, 4, 8, 12, 20], :2],
            points[:, :, 4:8, :2],
        )  # the depth of a place is noise
        from_mouth = tips - points[:, :, None, 1:2, :2].nan_to_num() * sides
        from_other = tips - (tips.flip(2) * sides[0]).mean(3, keepdim=True)
        places = [
            1.5 * from_mouth,
            _bearing(from_mouth),
            _bearing(from_other),
            2 * (2.25 * _change(tips)).tanh(),
            _found(hands[:, :, :, 0]),
            arms,
            (2.25 * _change(arms)).tanh(),
        ]
        shape = self.shape(_zeroed(torch.cat([shapes, _change(shapes)], 3).flatten(3)))
        place = self.place(_zeroed(torch.cat([part.flatten(2) for part in places], 2)))
        return self.join(torch.cat([shape.flatten(2), place], 2))


class _Convolving(Block):
    def __init__(self, width: int, drop_path: float) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width, elementwise_affine=False)
        self.taps, self.add = _Linear(3 * width, width), Residual(drop_path)

    def compute(self, x: Tensor, valid: Tensor | None) -> Tensor:
        now = self.norm(x) if valid is None else self.norm(x) * valid[..., None]
        return self.add(x, F.gelu(self.taps(torch.cat([now, *_neighbours(now, 0)], 2))))


class PoseConv(PoseEncoder):
    """Two convolutions over time. A clip's features are their means and their peaks."""

    width = 768
    gates_blank = True

    def __init__(self, drop_path: float) -> None:
        super().__init__()
        self.stem = _ShapeAndPlace(self.width // 2)
        self.layers = nn.ModuleList(_Convolving(self.width // 2, drop_path) for _ in range(2))
        self.norm = nn.LayerNorm(self.width // 2, elementwise_affine=False)

    def _frames(self, points: Tensor, valid: Tensor | None) -> Tensor:
        x = self.stem(points)
        for layer in self.layers:
            x = layer(x, valid)
        return self.norm(x)

    def forward(self, clips: Tensor) -> Tensor:
        x = self._frames(clips, None)
        return torch.cat([x.mean(1), x.amax(1)], 1)

    def steps(self, points: Tensor, valid: Tensor | None) -> Tensor:
        """Means and peaks of the five frames round each. With more, it learns which signs are neighbours."""
        x = self._frames(points, valid).transpose(1, 2)
        inside = torch.ones_like(x[:, :1]) if valid is None else valid[:, None].to(x.dtype)
        means = F.avg_pool1d(x * inside, 5, 1, 2) / F.avg_pool1d(inside, 5, 1, 2).clamp_min(1e-3)
        peaks = F.max_pool1d(x - 100 * (1 - inside), 5, 1, 2)
        return (torch.cat([means, peaks], 1) * inside).transpose(1, 2)
