"""One sign for each clip."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from slr_bench.manifest import Sample
from slr_bench.results.calibration import Scores, pool_views
from slr_bench.results.scores import class_indices, ranks_of
from slr_bench.tasks.task import Network, shuffled_batches


def each_view(network: Network, inputs: Tensor) -> Tensor:
    """[B, views, ...] -> float32 [B, views, ...], on the CPU."""
    return torch.stack([network(view) for view in inputs.unbind(1)], dim=1).float().cpu()


class Classification:
    def __init__(
        self,
        classes: Sequence[str],
        *,
        label_smoothing: float = 0,
        mix: float = 0,
        outputs: int = 0,
        average: str = "probabilities",
    ) -> None:
        """`outputs` counts the logits in training, where they are more than the classes."""
        self._classes, self._smoothing, self._mix = classes, label_smoothing, mix
        self._average, self._outputs = average, outputs or len(classes)

    def batches(self, samples: Sequence[Sample], size: int, rng: np.random.Generator) -> NDArray[np.int64]:
        return shuffled_batches(len(samples), size, rng)

    def _labels(self, samples: Sequence[Sample]) -> NDArray[np.int64]:
        return class_indices(self._classes, samples)

    def training_pair(self, inputs: Tensor, samples: Sequence[Sample]) -> tuple[Tensor, Tensor]:
        """Inputs and targets [B]; or, by chance, clips mixed in pairs and soft targets [B, classes]."""
        targets = torch.from_numpy(self._labels(samples)).to(inputs.device, non_blocking=True)
        if self._mix and torch.rand(()) < self._mix:
            from torchvision import tv_tensors  # slow to import, and planning a sweep needs none of it
            from torchvision.transforms import v2

            count = self._outputs
            mixer = v2.RandomChoice(
                [v2.MixUp(alpha=0.8, num_classes=count), v2.CutMix(alpha=1.0, num_classes=count)]
            )
            video, targets = mixer(tv_tensors.Video(inputs.transpose(1, 2).float()), targets)
            inputs = video.as_subclass(Tensor).transpose(1, 2)
        return inputs, targets

    def loss(self, network: Network, inputs: Tensor, targets: Tensor) -> Tensor:
        logits = network(inputs).float()
        return F.cross_entropy(logits, targets, label_smoothing=self._smoothing, reduction="sum")

    def answer(self, network: Network, inputs: Tensor, samples: Sequence[Sample]) -> list[Scores]:
        """Each clip's log probabilities [classes], from the mean of its views."""
        return list(pool_views(each_view(network, inputs).numpy(), self._average))

    def validate(self, answers: Iterable[Scores], samples: Sequence[Sample]) -> dict[str, float]:
        pairs = zip(answers, class_indices(self._classes, samples), strict=True)  # one clip at a time
        ranks, own = zip(
            *((ranks_of(y[None], scores[None])[0], scores[y]) for scores, y in pairs), strict=True
        )
        return {
            "val_top1": float(np.mean(np.array(ranks) == 1)),
            "val_loss": -float(np.mean(own, dtype=np.float64)),
        }
