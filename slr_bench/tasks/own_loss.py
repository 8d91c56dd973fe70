"""Classification under a user's loss."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from slr_bench.errors import InputError
from slr_bench.manifest import Sample
from slr_bench.plugins import TARGET, Code, describe_error, make_callable
from slr_bench.tasks.classification import Classification
from slr_bench.tasks.task import Network

_CONTRACT = (
    "A loss is called as loss(logits, labels), with floats [B, classes] and class indices [B], and returns "
    "their mean loss, or one for each clip"
)


class OwnLoss(Classification):
    def __init__(self, classes: Sequence[str], code: Code, *, label_smoothing: float, **options: Any) -> None:
        super().__init__(classes, **options)
        self._loss = _make(code, len(classes), label_smoothing)

    def training_pair(self, inputs: Tensor, samples: Sequence[Sample]) -> tuple[Tensor, Tensor]:
        """Targets [B, 3] hold each clip's label, that of the clip mixed into it, and the first one's share.

        So the loss is only ever given class indices.
        """
        inputs, targets = super().training_pair(inputs, samples)
        own = torch.from_numpy(self._labels(samples)).to(inputs.device)
        other = own.roll(1)  # as torchvision pairs them
        share = targets.gather(1, own[:, None]).min() if targets.ndim == 2 else own.new_ones(())
        return inputs, torch.stack([own.float(), other.float(), share.float().expand(len(own))], 1)

    def loss(self, network: Network, inputs: Tensor, targets: Tensor) -> Tensor:
        logits, share = network(inputs).float(), targets[0, 2]
        if isinstance(self._loss, nn.Module):
            self._loss.to(logits.device)
        with torch.autocast(logits.device.type, enabled=False):
            mean = self._loss(logits, targets[:, 0].long()).mean()
            if self._mix:
                mean = share * mean + (1 - share) * self._loss(logits, targets[:, 1].long()).mean()
        return mean * len(logits)


def _make(code: Code, classes: int, label_smoothing: float) -> Callable[[Tensor, Tensor], Tensor]:
    loss = make_callable(code, num_classes=classes, label_smoothing=label_smoothing)
    if isinstance(loss, nn.Module) and any(parameter.requires_grad for parameter in loss.parameters()):
        raise InputError(
            f"{code[TARGET]} has parameters, and only a model's are trained. Move them into the model."
        )
    return loss


def loss_mixes_clips(code: Code, classes: int, label_smoothing: float) -> bool:
    """Whether a batch's loss differs from the mean of its parts'. A loss that cannot be used is refused."""
    loss, generator = _make(code, classes, label_smoothing), torch.Generator().manual_seed(0)
    logits = torch.randn(64, classes, generator=generator).requires_grad_()
    labels = torch.randint(classes, (64,), generator=generator)
    try:
        whole, *parts = (loss(logits[part], labels[part]) for part in (slice(64), slice(16), slice(16, 64)))
        whole.mean().backward()
    except Exception as error:
        raise InputError(f"{code[TARGET]} failed ({describe_error(error)}). {_CONTRACT}.") from error
    if whole.shape not in ((), (64,)) or not whole.isfinite().all():
        raise InputError(
            f"{code[TARGET]} gave {list(whole.shape)} values with the mean {whole.mean().item():g} for 64 "
            f"clips. {_CONTRACT}."
        )
    return not torch.isclose(whole.mean(), (parts[0].mean() + 3 * parts[1].mean()) / 4, rtol=1e-5, atol=1e-7)
