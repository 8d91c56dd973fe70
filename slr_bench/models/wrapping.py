"""Somebody else's network as an encoder."""

import re
from fnmatch import fnmatchcase
from typing import Any

import torch
from torch import Tensor, nn

from slr_bench.errors import InputError
from slr_bench.models.encoder import Encoder
from slr_bench.models.spec import Converted, Tensors, under

_TOKEN_OR_POSITION = re.compile(
    r"(cls|class|query)_token|(pos|position|time)_(embed|encoding)|rel_pos_|relative_position_bias"
)


class Wrapped(Encoder):
    def __init__(self, net: nn.Module, width: int) -> None:
        super().__init__()
        self.net: Any = net
        self.width = width

    @property
    def backbone(self) -> nn.Module:
        return self.net

    def forward(self, clips: Tensor) -> Tensor:
        # Our clips are stored channels last, which `view` refuses. And a net may write into its input.
        return self.net(clips.clone(memory_format=torch.contiguous_format))

    def no_weight_decay(self) -> set[str]:
        """Tokens, position tables, and what any part names when asked, as timm's models do."""
        names = [name for name, _ in self.named_parameters()]
        patterns = [
            f"net.{prefix}{prefix and '.'}{name}"
            for prefix, part in self.net.named_modules()
            if callable(getattr(part, "no_weight_decay", None))
            for name in part.no_weight_decay()
        ]
        return {
            name
            for name in names
            if _TOKEN_OR_POSITION.search(name) or any(fnmatchcase(name, pattern) for pattern in patterns)
        }


def from_state_dict(tensors: Tensors, classifier: str | None) -> Converted:
    """A net's own state dict, for the net wrapped and without the layer `classifier`."""
    theirs = {f"net.{key}": key for key in tensors if not key.startswith(f"{classifier}.")}
    state = {ours: tensors[key] for ours, key in theirs.items()}
    return Converted(state, under(f"{classifier}.", tensors), theirs)


def check_output(title: str, output: object, batch: int, width: int | None) -> Tensor:
    """[batch, width] floats, of any width for None."""
    wanted = f"[{batch}, {width or 'D'}]"
    if not isinstance(output, Tensor):
        raise InputError(f"{title} returns a {type(output).__name__}. Return one tensor, here {wanted}.")
    if output.ndim != 2 or len(output) != batch or output.shape[1] != (width or output.shape[1]):
        hint = {
            True: "Pool over time and space",
            False: "Keep one row for each clip, also in a batch of one, and one column for each output",
        }[output.ndim > 2]
        raise InputError(
            f"{title} returns {list(output.shape)} for a batch of {batch}, not {wanted}. {hint}."
        )
    if not output.is_floating_point():
        raise InputError(f"{title} returns {output.dtype}. Return floats: logits or features.")
    return output
