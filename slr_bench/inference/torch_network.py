"""A run's model, taking and giving NumPy arrays."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from slr_bench.models import load_model
from slr_bench.models.runtime import device_kind, move_model


@dataclass(frozen=True)
class TorchNetwork:
    model: Any  # in evaluation mode
    device: torch.device

    @classmethod
    def load(cls, folder: Path, *, device: str | torch.device, trust_code: bool = False) -> "TorchNetwork":
        kind, colon, index = str(device).partition(":")
        place = torch.device(device_kind(kind) + colon + index)
        model, _ = load_model(folder, trust_code=trust_code)
        move_model(model.requires_grad_(False), place)
        return cls(model, place)

    @torch.no_grad()
    def __call__(self, inputs: np.ndarray) -> NDArray[np.float32]:
        """[B, ...] -> logits [B, classes]. One at a time, so that memory does not grow with the views."""
        logits = [self.model(torch.tensor(one[None], device=self.device)) for one in inputs]
        return torch.cat(logits).float().cpu().numpy()
