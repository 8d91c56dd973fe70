"""The spec of a model that we implement, and the reading of other libraries' checkpoints into it."""

import inspect
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from slr_bench.card import Blueprint
from slr_bench.errors import InputError
from slr_bench.models.encoder import Encoder
from slr_bench.models.spec import (
    IMAGENET,
    Converted,
    Facts,
    ModelSpec,
    Normalization,
    Parts,
    Shape,
    Tensors,
    under,
)
from slr_bench.models.weights import formats as layouts
from slr_bench.models.weights.checkpoints import Checkpoint
from slr_bench.models.weights.fetching import fetch_address, fetch_timm


@dataclass(frozen=True)
class BuiltIn(ModelSpec):
    encoder: Callable[..., Encoder]  # takes the drop-path rate if the model has one, and model.options
    formats: Mapping[str, layouts.Renaming]  # the libraries whose checkpoints fit
    mixes_clips: bool = field(kw_only=True)
    revision: str | None = None  # "2" and so on; tests/models/test_revisions.py says when
    inputs: str = "pixels"
    stepwise: bool = False
    fixed_frames: bool = False  # the encoder takes their number, and reads no other
    classifier: Callable[[int, int], nn.Linear] | None = (
        None  # where its makers start it otherwise than we do
    )
    size: int = 224
    dropout: float = 0.5
    drop_path: float | None = None
    kinetics400: str | None = None  # an address
    imagenet: str | None = None  # a timm model
    video_normalization: Normalization = IMAGENET  # of torchvision's or pytorchvideo's weights
    stress_motion: bool = False
    other_variants: str | None = None  # in a checkpoint's config: its tensors fit, and compute something else
    look_alikes: str = ""  # said when a checkpoint is from another library
    blueprint: Blueprint = field(default=Blueprint(""))  # find_spec fills it in

    @property
    def published(self) -> Mapping[str, Callable[[], Path]]:
        places = {"kinetics400": (fetch_address, self.kinetics400), "imagenet": (fetch_timm, self.imagenet)}
        return {name: partial(fetch, place) for name, (fetch, place) in places.items() if place}

    @property
    def option_names(self) -> Collection[str]:
        parameters = inspect.signature(self.encoder).parameters.values()
        return [one.name for one in parameters if one.kind is one.KEYWORD_ONLY and not callable(_usual(one))]

    @property
    def facts(self) -> Facts | None:
        return None if self.blueprint.options else Facts(self.mixes_clips)

    def build(self, shape: Shape) -> Parts:
        options = {
            key: tuple(value) if isinstance(value, list) else value
            for key, value in self.blueprint.options.items()
        }
        arguments: list[float] = [shape.frames] if self.fixed_frames else []
        if self.drop_path is not None:
            arguments.append(self.drop_path if shape.drop_path is None else shape.drop_path)
        encoder = self.encoder(*arguments, **options)
        return Parts(encoder, self.classifier(encoder.width, shape.num_classes) if self.classifier else None)

    def normalization(self, checkpoint: Checkpoint | None) -> Normalization:
        if checkpoint is None:
            return IMAGENET
        match layouts.identify(checkpoint.tensors):
            case "mmaction2":
                return checkpoint.stated_normalization() or IMAGENET
            case "timm" if self.imagenet:
                import timm

                config: Any = timm.get_pretrained_cfg(self.imagenet)
                return config.mean, config.std
            case _:
                return self.video_normalization

    def convert(self, checkpoint: Checkpoint, encoder: Encoder, shape: Shape) -> Converted:
        library = self._library(checkpoint)
        tensors = _current_swin_layout(checkpoint.tensors) if library == "timm" else checkpoint.tensors
        theirs = {ours: key for key in tensors if (ours := layouts.rename(key, self.formats[library]))}
        renamed = {ours: tensors[key] for ours, key in theirs.items()}
        state = {
            key: value
            for key, value in renamed.items()
            if not key.startswith("head.") and not theirs[key].startswith("cls_head.")
        }
        if "class_token" in state:
            state["class_token"] = state["class_token"].flatten()
        if library == "timm":  # whose labels are never a video's
            return Converted(_inflate(state, encoder.state_dict()), {}, theirs)
        return Converted(state, under("head.", renamed), theirs)

    def _library(self, checkpoint: Checkpoint) -> str:
        path, library = checkpoint.path, layouts.identify(checkpoint.tensors)
        if self.other_variants and (setting := re.search(self.other_variants, checkpoint.config)):
            raise InputError(
                f"{path} was trained with {setting[0]}, a variant that {self.title} does not compute. "
                "Give a checkpoint that was trained without it."
            )
        takes = f"{self.title} takes weights from {' or '.join([*self.formats, 'the folder of a run'])}."
        if library is None:
            first = next(iter(checkpoint.tensors))
            raise InputError(f"{path} is in no known format (its first key is {first!r}). {takes}")
        if library not in self.formats:
            raise InputError(f"{path} is in {library}'s format, but {takes} {self.look_alikes}".rstrip())
        return library


def _usual(parameter: inspect.Parameter) -> object:
    return None if parameter.default is parameter.empty else parameter.default


def _current_swin_layout(tensors: Tensors) -> Tensors:
    """The first Swin release counts each merging layer with the stage before it, timm with the one after."""
    if "layers.0.downsample.reduction.weight" not in tensors:
        return tensors
    pattern = re.compile(r"(?<=^layers\.)\d(?=\.downsample)")
    return {pattern.sub(lambda match: str(int(match[0]) + 1), key): value for key, value in tensors.items()}


def _inflate(image: Mapping[str, Tensor], own: Mapping[str, Tensor]) -> Tensors:
    """Spread an image model's weights over time, so that a still video gives that model's features."""
    state = {key: value for key, value in own.items() if ".non_local." in key}  # they start as the identity
    for key, value in image.items():
        target = own.get(key, value)
        if value.ndim == 4 and target.ndim == 5:
            value = value[:, :, None].repeat(1, 1, target.shape[2], 1, 1) / target.shape[2]
        elif key.endswith(".table"):
            value = value.repeat(len(target) // len(value), 1)
        state[key] = value
    return state
