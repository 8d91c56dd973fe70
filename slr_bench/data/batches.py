"""Whole batches for the training loop, each named by its clips and epoch, so that workers change nothing."""

import sys
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from slr_bench.data.preprocessing import Augmenter, Preprocessing
from slr_bench.manifest import Sample

Batch = Tensor | list[Tensor]  # sentences differ in length, so they come as a list
Views = Callable[[Sample], np.ndarray]


class Request(NamedTuple):
    samples: Sequence[Sample]
    epoch: int | None  # None asks for the test views


class Feed(Protocol):
    def __call__(self, requests: Sequence[Request]) -> Iterator[Batch]:
        """A model's inputs on its device: [B, ...] for training, [B, views, ...] for testing."""


class _Batches(Dataset[Batch]):
    def __init__(self, preprocessing: Preprocessing, augmentation: Augmenter | None, views: Views) -> None:
        self._preprocessing, self._augmentation, self._views = preprocessing, augmentation, views

    def __getitem__(self, request: Request) -> Batch:
        samples, epoch = request
        if epoch is None:
            clips = list(map(self._views, samples))
        else:
            assert self._augmentation
            clips = [self._augmentation(sample, epoch) for sample in samples]
        if self._preprocessing.sampler.kind.whole:
            return [torch.from_numpy(clip[0] if epoch is None else clip) for clip in clips]
        return torch.from_numpy(np.stack(clips))


class ClipFeed:
    """Skeletons [..., T, 50, 3], or pixels [..., 3, T, H, W], which cross as uint8 and stay channels last."""

    def __init__(
        self,
        preprocessing: Preprocessing,
        augmentation: Augmenter | None,
        *,
        device: torch.device,
        workers: int,
        views: Views | None = None,  # in place of the preprocessing's
    ) -> None:
        cv2.setNumThreads(0)  # frames are too small to share out, and OpenCV's threads do not survive a fork
        self._device, self._arranged = device, preprocessing.arranged
        self._requests: list[Request] = []
        self._loader = DataLoader(
            _Batches(preprocessing, augmentation, views or preprocessing.views),
            batch_size=None,
            sampler=self._requests,
            num_workers=workers,
            persistent_workers=workers > 0,
            multiprocessing_context="fork" if workers and sys.platform == "linux" else None,
            pin_memory=device.type == "cuda",
            generator=torch.Generator(),  # or starting workers would draw from the model's random numbers
        )

    def __call__(self, requests: Sequence[Request]) -> Iterator[Batch]:
        self._requests[:] = requests
        for batch in self._loader:
            yield self._placed(batch) if isinstance(batch, Tensor) else list(map(self._placed, batch))

    def _placed(self, clips: Tensor) -> Tensor:
        clips = clips.to(self._device, non_blocking=self._device.type == "cuda")
        return self._arranged(clips)
