"""What a model is given, pixels, keypoints or crops, and how that reaches its encoder."""

import math

import torch
from torch import Tensor, nn

from slr_bench.card import Rgb
from slr_bench.errors import InputError

POINTS = {"keypoints": 50, "landmarks": 75}  # see data.skeleton and data.landmark_preprocessing
PLACES = 10  # numbers that say where a crop is; see pose.crops


class PixelInput(nn.Module):
    """[B, 3, T, H, W] in 0..255, uint8 or float -> the same shape, normalised and stored channels last."""

    gain: Tensor
    offset: Tensor

    def __init__(self, mean: Rgb, std: Rgb, *, stress_motion: bool) -> None:
        super().__init__()
        self.stress_motion = stress_motion
        self.register_buffer("gain", 1 / (255 * torch.tensor(std)), persistent=False)
        self.register_buffer("offset", -torch.tensor(mean) / torch.tensor(std), persistent=False)

    def forward(self, video: Tensor) -> Tensor:
        if video.ndim != 5 or video.shape[1] != 3:
            raise InputError(
                f"A model takes RGB clips [batch, 3, frames, height, width], not {list(video.shape)}."
            )
        # Whole rows of pixels are scaled at once, since a loop over three channels cannot be vectorised.
        rows, width = video.permute(0, 2, 3, 4, 1).flatten(3).to(self.gain.dtype), video.shape[4]
        rows = torch.addcmul(self.offset.repeat(width), rows, self.gain.repeat(width))
        if self.stress_motion:
            # Fade what stands still to a tenth of what moves. Nothing is lost, and a small model trained
            # from scratch need not spend its few steps on learning to ignore the signer's looks.
            rows = 3 * (rows - 0.9 * rows.mean(1, keepdim=True))
        return rows.contiguous().unflatten(3, (width, 3)).permute(0, 4, 1, 2, 3)

    def example(self, batch: int, frames: int, size: int) -> Tensor:
        return torch.randint(256, (batch, 3, frames, size, size), dtype=torch.uint8)

    def windows(self, clip: Tensor, indices: Tensor) -> Tensor:
        """[3, T, H, W] and frames [S, F] -> [S, 3, F, H, W], stored channels last."""
        return clip.movedim(0, -1)[indices].movedim(-1, 1)

    def length(self, clip: Tensor) -> int:
        return clip.shape[1]


class _FramesFirst(nn.Module):
    def windows(self, clip: Tensor, indices: Tensor) -> Tensor:
        """[T, ...] and frames [S, F] -> [S, F, ...]."""
        return clip[indices]

    def length(self, clip: Tensor) -> int:
        return len(clip)


class PointInput(_FramesFirst):
    """Skeletons [B, T, points, 3], NaN where a point is absent. They pass unchanged."""

    def __init__(self, points: int) -> None:
        super().__init__()
        self.points = points

    def forward(self, points: Tensor) -> Tensor:
        if points.shape[2:] != (self.points, 3):
            raise InputError(
                f"This model takes skeletons [B, T, {self.points}, 3], not {list(points.shape)}."
            )
        return points

    def example(self, batch: int, frames: int, size: int) -> Tensor:
        points = torch.randn(batch, frames, self.points, 3)
        points[:, ::3, -42:-21] = torch.nan  # a hand that comes and goes
        return points


class CropInput(_FramesFirst):
    """Crops [B, T, 3, PLACES + 3 * size * size]: each part's places, then its RGB pixels in 0..255.

    They become the places [B, T, 3, PLACES] and normalised pictures [B, T, 3, 3, size, size].
    """

    def __init__(self, mean: Rgb, std: Rgb) -> None:
        super().__init__()
        self.pixels = PixelInput(mean, std, stress_motion=False)

    def pictures(self, pixels: Tensor) -> Tensor:
        """[N, size, size, 3] in 0..255 -> normalised [N, 3, size, size]."""
        return self.pixels(pixels.movedim(-1, 1)[:, :, None])[:, :, 0]

    def forward(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        size = math.isqrt(max(0, crops.shape[-1] - PLACES) // 3)
        if not size or crops.shape[2:] != (3, PLACES + 3 * size**2):
            raise InputError(
                f"This model takes crops [B, T, 3, {PLACES} + 3 * size * size], not {list(crops.shape)}."
            )
        pictures = self.pictures(crops[..., PLACES:].reshape(-1, size, size, 3))
        return crops[..., :PLACES], pictures.unflatten(0, crops.shape[:3])

    def example(self, batch: int, frames: int, size: int) -> Tensor:
        places = torch.randn(batch, frames, 3, PLACES)
        places[:, ::3, 0, :2] = torch.nan  # a hand that comes and goes
        return torch.cat([places, torch.randint(256, (batch, frames, 3, 3 * size**2))], 3)
