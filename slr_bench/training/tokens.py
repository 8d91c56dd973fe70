"""The token cache: what a frozen image encoder makes of each clip's crops, computed once for all runs."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np
import torch
from torch import Tensor, nn

from slr_bench.manifest import Sample
from slr_bench.pose.crops import CropStore
from slr_bench.storage import cache_path, value_digest
from slr_bench.video.clip_cache import ClipCache, Entry, read_arrays

_VERSION = 1  # raise it when the files' layout changes, or what an encoder computes from the same weights
_AT_ONCE = 32  # pictures


class TokenStore(ClipCache[Tensor]):
    """float16 [T, 3, patches, width]. They are computed in float32, whatever a run's precision."""

    def __init__(
        self, crops: CropStore, encoder: nn.Module, normalized: Callable[[Tensor], Tensor], identity: object
    ) -> None:
        """`identity` is all that decides the tokens beside the crops and the encoder's weights."""
        self._crops, self._encoder, self._normalized = crops, encoder, normalized
        weights = hashlib.sha256()
        for value in encoder.state_dict().values():
            weights.update(value.cpu().contiguous().numpy().data)
        self._folder = (
            cache_path("tokens") / f"v{_VERSION}-{value_digest([weights.hexdigest(), identity])[:16]}"
        )

    def uncached(self, samples: Sequence[Sample]) -> list[Sample]:
        return self._uncached(samples)

    def _entry(self, sample: Sample) -> Entry:
        crops = self._crops._entry(sample)
        return Entry(self._folder, [crops.folder.name, crops.key], ".npz")

    @torch.no_grad()
    def _write(self, sample: Sample, file: BinaryIO) -> None:
        pixels = self._crops.open(sample).pixels
        # A hand that is out of the picture, and a face that is held, give the same crop many times.
        numbers: dict[bytes, int] = {}
        which = np.array(
            [[numbers.setdefault(crop.tobytes(), len(numbers)) for crop in row] for row in pixels]
        )
        distinct = np.frombuffer(b"".join(numbers), np.uint8).reshape(-1, *pixels.shape[2:])
        device = next(self._encoder.parameters()).device
        with torch.autocast(device.type, enabled=False):
            batches = torch.tensor(distinct, device=device).split(_AT_ONCE)
            tokens = torch.cat([self._encoder(self._normalized(batch)) for batch in batches])
        np.savez(file, tokens=tokens.half().cpu().numpy(), which=which)

    def _read(self, path: Path) -> Tensor:
        arrays = read_arrays(path)
        return torch.from_numpy(arrays["tokens"][arrays["which"]])
