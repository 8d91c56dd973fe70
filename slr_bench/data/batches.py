"""Whole batches for the training loop, each named by its clips and epoch, so that workers change nothing."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple, Protocol

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset, get_worker_info

from slr_bench.console import console
from slr_bench.data.preprocessing import Augmenter, Preprocessing
from slr_bench.manifest import Sample

Batch = Tensor | list[Tensor]  # sentences differ in length, so they come as a list
Views = Callable[[Sample], np.ndarray]
_Packed = Tensor | np.ndarray  # an array leaves its worker through a pipe


class Request(NamedTuple):
    samples: Sequence[Sample]
    epoch: int | None  # None asks for the test views


class Feed(Protocol):
    def __call__(self, requests: Sequence[Request]) -> Iterator[Batch]:
        """A model's inputs on its device: [B, ...] for training, [B, views, ...] for testing."""


class _Batches(Dataset[Any]):
    def __init__(self, preprocessing: Preprocessing, augmentation: Augmenter | None, views: Views) -> None:
        self._preprocessing, self._augmentation, self._views = preprocessing, augmentation, views
        self._shares = True

    def __getitem__(self, request: Request) -> _Packed | list[_Packed]:
        samples, epoch = request
        if epoch is None:
            clips = list(map(self._views, samples))
        else:
            assert self._augmentation
            clips = [self._augmentation(sample, epoch) for sample in samples]
        if self._preprocessing.sampler.kind.whole:
            return [self._packed(clip[0] if epoch is None else clip) for clip in clips]
        return self._packed(np.stack(clips))

    def _packed(self, clips: np.ndarray) -> _Packed:
        """A worker's queue would move a tensor to shared memory itself, and drop it if that were full."""
        if get_worker_info() is None:
            return torch.from_numpy(clips)
        if self._shares:
            with suppress(RuntimeError):
                return torch.from_numpy(clips).share_memory_()
        self._shares = False  # for good, as each failure leaves a file open
        return clips


def _as_it_is(batch: Any) -> Any:
    return batch


@cache
def _say_shared_memory_is_full() -> None:
    console.print(
        "Shared memory (/dev/shm) is too small for the batches, so they come through pipes, which is slower. "
        "In Docker, add --shm-size=8g."
    )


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
            collate_fn=_as_it_is,  # the default makes tensors of arrays
            num_workers=workers,
            persistent_workers=workers > 0,
            multiprocessing_context="fork" if workers and sys.platform == "linux" else None,
            pin_memory=device.type == "cuda",
            generator=torch.Generator(),  # or starting workers would draw from the model's random numbers
        )

    def __call__(self, requests: Sequence[Request]) -> Iterator[Batch]:
        self._requests[:] = requests
        for batch in self._loader:
            yield list(map(self._placed, batch)) if isinstance(batch, list) else self._placed(batch)

    def _placed(self, clips: _Packed) -> Tensor:
        if isinstance(clips, np.ndarray):
            _say_shared_memory_is_full()
            clips = torch.from_numpy(clips)
        clips = clips.to(self._device, non_blocking=self._device.type == "cuda")
        return self._arranged(clips)
