"""`model=torchvision`: its video models, as it builds them."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from torch import nn

from slr_bench.card import Blueprint
from slr_bench.errors import InputError
from slr_bench.models.encoder import Encoder
from slr_bench.models.spec import Converted, ModelSpec, Normalization, Parts, Shape
from slr_bench.models.weights.checkpoints import Checkpoint
from slr_bench.models.weights.fetching import fetch_address
from slr_bench.models.wrapping import Wrapped, from_state_dict


class _Family(NamedTuple):
    classifier: str  # the layer that our head replaces, with the module that holds it
    dropout: float = 0.0
    only_frames: int | None = None  # its positions are laid out for one shape of clip


_FAMILIES = {
    "mvit": _Family("head.1", dropout=0.5, only_frames=16),
    "resnet": _Family("fc"),
    "s3d": _Family("classifier.1", dropout=0.2),  # a 1 x 1 x 1 convolution and then a mean, which commute
    "swin_transformer": _Family("head"),
}


class TorchvisionSpec(ModelSpec):
    def __init__(self, blueprint: Blueprint) -> None:
        from torchvision import models

        self.blueprint = blueprint
        name, _, tag = blueprint.name.partition(".")
        if name not in (names := models.list_models(models.video)):
            raise InputError(
                f"torchvision has no video model {name!r}. Set model.name to one of {', '.join(names)}."
            )
        choices = models.get_model_weights(name).__members__
        if (weights := choices.get(tag.upper() or "DEFAULT")) is None:
            raise InputError(
                f"torchvision's {name} has no weights {tag!r}. Choose from {', '.join(choices)}."
            )
        self._builder = models.get_model_builder(name)
        self._family = _FAMILIES[self._builder.__module__.rpartition(".")[2]]
        self._weights, self._preset = weights, weights.transforms()
        self.size, self.dropout = self._preset.crop_size[0], self._family.dropout

    @property
    def published(self) -> Mapping[str, Callable[[], Path]]:
        return {"kinetics400": partial(fetch_address, self._weights.url)}

    @property
    def advice(self) -> str:
        frames = self._weights.meta["min_temporal_size"]
        return f"It was made for transform.size={self.size}, and sampler.frames={frames} or more."

    def check_clip(self, frames: int, size: int) -> None:
        if (only := self._family.only_frames) and (frames, size) != (only, self.size):
            raise InputError(
                f"torchvision's {self.title} cannot take {frames} frames of {size} pixels. Set "
                f"sampler.frames={only} transform.size={self.size}, or model=mvit_v2_s, which takes any clip."
            )

    def build(self, shape: Shape) -> Parts:
        net, name = self._builder(weights=None), self._family.classifier
        width = net.get_parameter(f"{name}.weight").shape[1]
        setattr(net, name.partition(".")[0], nn.Identity())
        return Parts(Wrapped(net, width))

    def normalization(self, checkpoint: Checkpoint | None) -> Normalization:
        return tuple(self._preset.mean), tuple(self._preset.std)

    def convert(self, checkpoint: Checkpoint, encoder: Encoder, shape: Shape) -> Converted:
        found = from_state_dict(checkpoint.tensors, self._family.classifier)
        if "weight" in found.classifier:
            found.classifier["weight"] = found.classifier["weight"].flatten(1)
        return found
