"""A lab's own model, loss, sampler and dataset. None of them imports slr_bench.

    slr-bench train -m dataset=custom dataset._target_=mylab.list_clips dataset.root=DATA \\
        model=custom model.inputs=keypoints model.net._target_=mylab.Gru +model.net.width=32,64 seed=0,1 \\
        loss._target_=mylab.Focal sampler=custom sampler._target_=mylab.Middle sampler.frames=12
"""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn


class Gru(nn.Module):
    """Skeletons [B, T, 50, 3] to logits [B, num_classes]."""

    def __init__(self, num_classes: int, width: int = 64) -> None:
        super().__init__()
        self.gru = nn.GRU(150, width, batch_first=True)
        self.classifier = nn.Linear(width, num_classes)

    def forward(self, points: Tensor) -> Tensor:
        steps, _ = self.gru(points.nan_to_num().flatten(2))  # a point that was not found is NaN
        return self.classifier(steps.mean(1))


class Focal(nn.Module):
    """Cross-entropy that weighs the clips that are still wrong more."""

    def __init__(self, gamma: float = 2.0) -> None:
        super().__init__()
        self.gamma = gamma

    def forward(self, logits: Tensor, labels: Tensor) -> Tensor:
        losses = nn.functional.cross_entropy(logits, labels, reduction="none")
        return ((1 - torch.exp(-losses)) ** self.gamma * losses).mean()


class Middle:
    """Frames that lie closer together in the middle of a sign than at its ends."""

    def __init__(self, frames: int) -> None:
        self.frames = frames

    def __call__(self, length: int, rng: np.random.Generator | None) -> np.ndarray:
        within = 0.5 if rng is None else rng.random(self.frames)  # only training has an rng
        even = 2 * (np.arange(self.frames) + within) / self.frames - 1
        return ((0.5 + np.arcsin(even) / np.pi) * length).astype(int).clip(0, length - 1)


def list_clips(root: Path) -> list[dict]:
    """Videos or keypoint files named SIGNER_SIGN_TAKE, such as ann_book_2.mp4."""
    clips = []
    for path in sorted(root.glob("*_*_*.*")):
        signer, sign, _ = path.stem.split("_")
        clips.append({"path": path, "label": sign, "signer": signer})
    return clips
