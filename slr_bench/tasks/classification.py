"""One sign for each clip."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F
from torchvision import tv_tensors
from torchvision.transforms import v2

from slr_bench.manifest import Sample


class Answer(NamedTuple):
    predicted: str
    rank: int  # of the true class, from 1
    score: float
    loss: float


def mean_probabilities(logits: Tensor) -> Tensor:
    """[B, views, classes] -> [B, classes], on the CPU."""
    if not logits.isfinite().all():
        raise FloatingPointError("The model's scores are not finite. Lower recipe.lr.")
    return logits.cpu().double().softmax(-1).mean(1)


class Classification:
    def __init__(self, classes: Sequence[str], *, label_smoothing: float = 0, mix: float = 0) -> None:
        self._classes, self._smoothing, self._mix = classes, label_smoothing, mix
        self._index = {label: index for index, label in enumerate(classes)}
        self._mixer = v2.RandomChoice(
            [v2.MixUp(alpha=0.8, num_classes=len(classes)), v2.CutMix(alpha=1.0, num_classes=len(classes))]
        )

    def _targets(self, samples: Sequence[Sample], device: torch.device) -> Tensor:
        return torch.tensor([self._index[sample.label] for sample in samples]).to(device, non_blocking=True)

    def training_pair(self, inputs: Tensor, samples: Sequence[Sample]) -> tuple[Tensor, Tensor]:
        """Inputs and targets [B]; or, by chance, clips mixed in pairs and soft targets [B, classes]."""
        targets = self._targets(samples, inputs.device)
        if self._mix and torch.rand(()) < self._mix:
            video, targets = self._mixer(tv_tensors.Video(inputs.transpose(1, 2).float()), targets)
            inputs = video.as_subclass(Tensor).transpose(1, 2)
        return inputs, targets

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        """Summed over the clips."""
        return F.cross_entropy(logits.float(), targets, label_smoothing=self._smoothing, reduction="sum")

    def answer(self, logits: Tensor, samples: Sequence[Sample]) -> list[Answer]:
        """From logits [B, views, classes], by the views' mean probability. The earlier class wins a tie."""
        ordered, order = mean_probabilities(logits).sort(descending=True, stable=True)
        places = (order == self._targets(samples, order.device)[:, None]).int().argmax(1)
        losses = -ordered.gather(1, places[:, None])[:, 0].clamp_min(1e-300).log()
        columns = (order[:, 0], places, ordered[:, 0], losses)
        return [
            Answer(self._classes[best], place + 1, round(score, 6), loss)
            for best, place, score, loss in zip(*(column.tolist() for column in columns), strict=True)
        ]
