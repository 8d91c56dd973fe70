"""Single signs of several datasets, through one encoder and a head for each."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from slr_bench.manifest import Manifest, Sample
from slr_bench.models import Model
from slr_bench.models.classifier import linear_head
from slr_bench.models.creation import no_features
from slr_bench.results.scores import class_indices
from slr_bench.tasks.classification import Classification
from slr_bench.tasks.task import Network


class Heads(nn.Module):
    """In training, every head's logits side by side. Otherwise those of the model's own, the first."""

    def __init__(self, model: Model, classes: Sequence[int]) -> None:
        super().__init__()
        if isinstance(model.head, nn.Identity):
            raise no_features(model.name, "A head for each dataset")
        dropout = next((part.p for part in model.head.modules() if isinstance(part, nn.Dropout)), 0.0)
        self.model = model
        self.others = nn.ModuleList(
            linear_head(model.encoder.width, count, dropout, peaks=model.encoder.peaks) for count in classes
        )

    def forward(self, clips: Tensor) -> Tensor:
        features = self.model.readings(clips)
        heads = [self.model.head, *self.others] if self.training else [self.model.head]
        return torch.cat([head(features) for head in heads], 1)


class JointClassification(Classification):
    """A label competes only with those of its own dataset. The first dataset is the one that is validated."""

    def __init__(self, manifests: Sequence[Manifest], **options: Any) -> None:
        self._sizes = [len(manifest.classes) for manifest in manifests]
        super().__init__(manifests[0].classes, outputs=sum(self._sizes), **options)
        self._places: dict[Sample, int] = {}
        for number, manifest in enumerate(manifests):
            train = manifest.split("train")
            places = sum(self._sizes[:number]) + class_indices(manifest.classes, train)
            self._places.update(zip(train, places.tolist(), strict=True))

    def _labels(self, samples: Sequence[Sample]) -> NDArray[np.int64]:
        return np.array([self._places[sample] for sample in samples], np.int64)

    def loss(self, network: Network, inputs: Tensor, targets: Tensor) -> Tensor:
        logits = network(inputs).float()
        shares = targets if targets.ndim == 2 else nn.functional.one_hot(targets, logits.shape[1]).float()
        total = logits.new_zeros(())
        for own, share in zip(logits.split(self._sizes, 1), shares.split(self._sizes, 1), strict=True):
            smoothed = share.lerp(share.mean(1, keepdim=True), self._smoothing)  # 0 for the others' clips
            total = total - (smoothed * own.log_softmax(1)).sum()
        return total
