"""Whole batches for the training loop, each named by its clips and epoch, so that workers change nothing."""

import sys
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from slr_bench.data.augmentation import Augmentation
from slr_bench.data.preprocessing import Preprocessing
from slr_bench.manifest import Sample


class Request(NamedTuple):
    samples: Sequence[Sample]
    epoch: int | None  # None asks for the test views


class Feed(Protocol):
    def __call__(self, requests: Sequence[Request]) -> Iterator[Tensor]:
        """A model's inputs on its device: [B, ...] for training, [B, views, ...] for testing."""


class _Batches(Dataset[Tensor]):
    def __init__(self, preprocessing: Preprocessing, augmentation: Augmentation) -> None:
        self._preprocessing, self._augmentation = preprocessing, augmentation

    def __getitem__(self, request: Request) -> Tensor:
        samples, epoch = request
        if epoch is None:
            return torch.from_numpy(np.stack([self._preprocessing.views(sample) for sample in samples]))
        return torch.from_numpy(np.stack([self._augmentation(sample, epoch) for sample in samples]))


class ClipFeed:
    """Clips [..., 3, T, H, W], which cross to the device as uint8 and stay stored channels last."""

    def __init__(
        self, preprocessing: Preprocessing, augmentation: Augmentation, *, device: torch.device, workers: int
    ) -> None:
        cv2.setNumThreads(0)  # frames are too small to share out, and OpenCV's threads do not survive a fork
        self._device = device
        self._requests: list[Request] = []
        self._loader = DataLoader(
            _Batches(preprocessing, augmentation),
            batch_size=None,
            sampler=self._requests,
            num_workers=workers,
            persistent_workers=workers > 0,
            multiprocessing_context="fork" if workers and sys.platform == "linux" else None,
            pin_memory=device.type == "cuda",
            generator=torch.Generator(),  # or starting workers would draw from the model's random numbers
        )

    def __call__(self, requests: Sequence[Request]) -> Iterator[Tensor]:
        self._requests[:] = requests
        for batch in self._loader:
            yield batch.to(self._device, non_blocking=self._device.type == "cuda").movedim(-1, -4)
