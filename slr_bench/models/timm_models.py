"""`model=timm`: any of timm's image models on each frame, and a temporal head."""

import inspect
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from slr_bench.card import Blueprint
from slr_bench.errors import InputError
from slr_bench.models.encoder import Encoder
from slr_bench.models.spec import Converted, ModelSpec, Normalization, Parts, Shape, Tensors, under
from slr_bench.models.temporal import MIXERS, Mean, TemporalHead
from slr_bench.models.weights.checkpoints import Checkpoint
from slr_bench.models.weights.fetching import fetch_timm
from slr_bench.models.wrapping import Wrapped


class PerFrame(Wrapped):
    def __init__(
        self,
        net: nn.Module,
        width: int,
        *,
        temporal: str = "conv",
        temporal_width: int = 256,
        temporal_layers: int = 2,
    ) -> None:
        super().__init__(net, width)
        if temporal not in ("mean", *MIXERS):
            raise InputError(
                f"There is no model.options.temporal={temporal}. Choose mean, {', '.join(MIXERS)}."
            )
        if temporal_layers < 1 or temporal_width < 4 or temporal_width % 4:
            raise InputError(
                f"A temporal head cannot have {temporal_layers} layers of width {temporal_width}. Give "
                "model.options.temporal_layers at least 1, and temporal_width a multiple of 4."
            )
        self.temporal = (
            Mean()
            if temporal == "mean"
            else TemporalHead(width, temporal, width=temporal_width, layers=temporal_layers)
        )
        self.head_keys = set(self.temporal.state_dict(prefix="temporal."))

    def forward(self, clips: Tensor) -> Tensor:
        images = clips.transpose(1, 2).flatten(0, 1).contiguous()
        return self.temporal(self.net(images).unflatten(0, (len(clips), -1)))


def _pretrained_config(name: str) -> Any:
    """None if timm has no such model, or no weights of that tag."""
    import timm

    try:
        return (timm.get_pretrained_cfg(name) or timm.models.PretrainedCfg()) if timm.is_model(name) else None
    except RuntimeError:
        return None


class TimmSpec(ModelSpec):
    def __init__(self, blueprint: Blueprint) -> None:
        import timm

        self.blueprint = blueprint
        self._name = re.sub(r"^(hf[-_]hub:)?timm/", "", blueprint.name)
        if (config := _pretrained_config(self._name)) is None:
            close = get_close_matches(self._name, [*timm.list_models(), *timm.list_pretrained()], n=1)
            hint = f" Did you mean {close[0]}?" if close else ""
            raise InputError(
                f"timm has no model {blueprint.name!r}.{hint} Set model.name to one of "
                "timm.list_pretrained(), and give weights of your own as model.weights=FILE."
            )
        self._config = config
        self.size = self._config.input_size[-1]

    @property
    def published(self) -> Mapping[str, Callable[[], Path]]:
        return {"pretrained": partial(fetch_timm, self._name)} if self._config.has_weights else {}

    @property
    def option_names(self) -> Collection[str]:
        return inspect.getfullargspec(PerFrame).kwonlyargs

    @property
    def advice(self) -> str:
        return f"It was made for transform.size={self.size}."

    def check_probe(self) -> None:
        if (temporal := self.blueprint.options.get("temporal")) in MIXERS:
            raise InputError(
                f"trainer.probe trains one linear layer, so model.options.temporal={temporal} would stay at "
                "its start, the mean of the frames. Leave it out, or set trainer.probe=false."
            )

    def build(self, shape: Shape) -> Parts:
        dropping = {"drop_path_rate": shape.drop_path} if shape.drop_path else {}
        net = self._create(shape, num_classes=0, **dropping)
        patch = getattr(getattr(net, "patch_embed", None), "patch_size", 1)
        patch = patch if isinstance(patch, int) else patch[-1]
        if shape.size % patch and shape.size != self.size:
            near = shape.size // patch * patch or patch
            raise InputError(
                f"{self.title} cuts frames into patches of {patch} pixels, and would drop the edge of "
                f"{shape.size}. Set transform.size to a multiple, such as {near}."
            )
        with torch.no_grad():  # no attribute gives the width of every family
            width = net.eval()(torch.zeros(1, 3, shape.size, shape.size)).shape[1]
        return Parts(PerFrame(net.train(), width, **self.blueprint.options))

    def normalization(self, checkpoint: Checkpoint | None) -> Normalization:
        return tuple(self._config.mean), tuple(self._config.std)

    def convert(self, checkpoint: Checkpoint, encoder: Encoder, shape: Shape) -> Converted:
        """timm loads them into a model of its own, as it knows older layouts and resizes position tables."""
        own, given = encoder.state_dict(), self._loaded(checkpoint, shape).state_dict(prefix="net.")
        fresh = {key: own[key] for key in encoder.head_keys}
        return Converted({key: value for key, value in given.items() if key in own} | fresh, {})

    def refit(self, checkpoint: Checkpoint, encoder: Encoder, shape: Shape) -> Tensors:
        own, tensors = encoder.state_dict(), checkpoint.tensors
        if all(key in tensors and tensors[key].shape == value.shape for key, value in own.items()):
            return tensors
        resized = self.convert(replace(checkpoint, tensors=under("net.", tensors)), encoder, shape).encoder
        return resized | {key: value for key, value in tensors.items() if not key.startswith("net.")}

    def _create(self, shape: Shape, **options: Any) -> nn.Module:
        import timm

        if self._config.fixed_input_size and shape.size != self.size:
            options["img_size"] = shape.size
        return timm.create_model(self._name, **options)

    def _loaded(self, checkpoint: Checkpoint, shape: Shape) -> nn.Module:
        """timm is strict only if it is told the file's own number of classes."""
        names = self._config.classifier or ()
        first = checkpoint.tensors.get(f"{names if isinstance(names, str) else next(iter(names), '')}.weight")
        counts = [0, self._config.num_classes] if first is None else [len(first)]
        for count in dict.fromkeys(counts):
            overlay = {"state_dict": dict(checkpoint.tensors), "num_classes": count, "label_offset": 0}
            try:
                return self._create(shape, pretrained=True, pretrained_cfg_overlay=overlay, num_classes=count)
            except Exception as error:  # each family's conversion fails in its own way
                cause = " ".join(str(error).split())[:250]
        raise InputError(
            f"{checkpoint.path} does not fit {self.title} at {shape.size} pixels ({cause}). "
            f"Choose the model that it was made for, or give other weights. {self.advice}"
        )
