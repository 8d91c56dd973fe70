"""Running a model over clips that are not trained on."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from typing import Any, TypeVar

import torch
from torch import Tensor

from slr_bench.console import progress_bar
from slr_bench.data.batches import Feed, Request
from slr_bench.machine import release_freed_memory
from slr_bench.manifest import Sample
from slr_bench.training.hardware import Hardware

Output = TypeVar("Output")

_TURNS = 64  # between two gatherings, so that a caller need not hold all outputs at once


@torch.no_grad()
def infer(
    answer: Callable[[Any, Sequence[Sample]], Sequence[Output]],
    samples: Sequence[Sample],
    *,
    feed: Feed,
    hardware: Hardware,
    batch_size: int,
    show: bool = False,
) -> Iterator[Output]:
    """One output for each sample, in order, on every rank. `answer` is given each batch's test views.

    Ranks take turns over whole batches, so no clip is repeated as filling, and a clip has the same
    neighbours, and so the same rounding, whatever the number of ranks.
    """
    batches = [samples[start : start + batch_size] for start in range(0, len(samples), batch_size)]
    requests = [Request(batch, None) for batch in batches[hardware.rank :: hardware.ranks]]
    with progress_bar(show=show) as progress:
        fed = zip(feed(requests), progress.track(requests, description="Scoring"), strict=True)
        for done in range(0, len(batches) + 1, _TURNS * hardware.ranks):
            if done:
                release_freed_memory()
            outputs = []
            for inputs, request in islice(fed, _TURNS):
                with hardware.autocast():
                    outputs.append(answer(inputs, request.samples))
            for turn in zip_longest(*hardware.gather(outputs), fillvalue=()):
                yield from chain.from_iterable(turn)


class FeatureFeed:
    """A frozen encoder's features, computed once for each clip, in place of the clips."""

    def __init__(self, samples: Sequence[Sample], features: Sequence[Tensor], device: torch.device) -> None:
        self._features = {sample.id: views for sample, views in zip(samples, features, strict=True)}
        self._device = device

    def __call__(self, requests: Sequence[Request]) -> Iterator[Tensor]:
        for samples, epoch in requests:
            views = torch.stack([self._features[sample.id] for sample in samples]).to(self._device)
            yield views if epoch is None else views[:, epoch % views.shape[1]]
