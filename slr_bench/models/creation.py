"""Build a model and give it its weights."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any

from torch import nn

from slr_bench import plugins
from slr_bench.card import Blueprint, ModelCard, TaskName, read_card
from slr_bench.errors import InputError
from slr_bench.models.catalog import find_spec
from slr_bench.models.classifier import VideoClassifier, head_around, linear_head
from slr_bench.models.decoder import TextDecoder
from slr_bench.models.inputs import POINTS, CropInput, PixelInput, PointInput
from slr_bench.models.model import Model, Origin
from slr_bench.models.sentences import GlossModel, TranslationModel
from slr_bench.models.spec import IMAGENET, KINETICS, ModelSpec, Parts, Shape
from slr_bench.models.weights.checkpoints import read_checkpoint
from slr_bench.models.weights.loading import load_foreign, load_run
from slr_bench.models.weights.sources import PRETRAINED, Source, Weights, as_trained, resolve_weights

FRAMES = range(1, 129)
SIZES = range(32, 1025)

_MODELS: dict[TaskName, type[Model]] = {
    "classification": VideoClassifier,
    "ctc": GlossModel,
    "translation": TranslationModel,
}
_NORMALIZATIONS = {"imagenet": IMAGENET, "kinetics": KINETICS}


def create_model(
    name: str | Blueprint,
    *,
    num_classes: int,
    frames: int,
    size: int | None = None,
    weights: Weights = None,
    classes: Sequence[str] | None = None,
    dropout: float | None = None,
    drop_path: float | None = None,
    normalization: str | None = None,
    checkpoint_activations: bool = False,
    task: TaskName = "classification",
) -> Any:
    """A model that takes RGB clips [B, 3, T, H, W] in 0..255 and gives logits [B, num_classes].

    `weights` is "kinetics400", "imagenet", "pretrained", "none", a checkpoint file or a run folder. A file's
    head is kept when it has `num_classes` outputs, and a run's when `classes` are its class names.
    `normalization` is "imagenet" or "kinetics". An option left at None takes the value that belongs to the
    model or its weights. Pose models take skeletons instead, and another `task` gives a model of
    `models.sentences`.
    """
    spec = find_spec(as_trained(name, weights))
    shape = Shape(num_classes, frames, spec.size if size is None else size, _rate("drop_path", drop_path))
    check_request(spec, frames, shape.size)
    if num_classes < 1 or (classes is not None and len(classes) != num_classes):
        raise InputError(
            f"num_classes={num_classes} must be at least 1, and the length of `classes` if given."
        )
    if normalization not in (None, *_NORMALIZATIONS):
        raise InputError(f"There is no normalization {normalization!r}. Choose imagenet or kinetics.")
    dropout = _rate("dropout", dropout)

    source = resolve_weights(spec.blueprint, weights)
    checkpoint = read_checkpoint(source.path) if source.path else None
    native = (source.card.mean, source.card.std) if source.card else spec.normalization(checkpoint)
    origin = Origin(
        source.name, source.sha256, *(_NORMALIZATIONS[normalization] if normalization else native)
    )
    with explained(spec, shape):
        model = assemble(spec, shape, origin, task=task, dropout=dropout)
    if checkpoint:
        load = load_run if source.card else load_foreign
        load(model, spec, checkpoint, shape, keep_head=_keeps_head(source, model, classes))
    model.recompute(checkpoint_activations)
    return model


def load_model(folder: str | Path, *, trust_code: bool = False) -> tuple[Any, ModelCard]:
    """A saved model, on the CPU and in evaluation mode, and its card. Nothing is downloaded.

    Code that the card names is imported only with `trust_code`, or if the run was trained here by this user.
    """
    card = read_card(folder)
    plugins.require_trust(Path(folder), [card.net, card.options, card.preprocessing], trust_code=trust_code)
    if card.net and not trust_code and (spec := find_spec(card.blueprint)).revision != card.revision:
        raise InputError(
            f"The code of {spec.title} has changed since {folder} was trained (revision {card.revision}, now "
            f"{spec.revision}), so its weights may compute something else. Restore the code, or add "
            "--trust-code (in Python, trust_code=True) to use it as it is now."
        )
    model = create_model(
        card.blueprint,
        num_classes=len(card.classes),
        frames=card.frames,
        size=card.size,
        weights=Path(folder),
        classes=card.classes,
        task=card.task,
    )
    return model.eval(), card


def check_request(spec: ModelSpec, frames: int, size: int) -> None:
    """What can be refused without building anything."""
    for key, value, allowed in (("sampler.frames", frames, FRAMES), ("transform.size", size, SIZES)):
        if isinstance(value, bool) or not isinstance(value, Integral) or value not in allowed:
            raise InputError(
                f"{spec.title} cannot take {key}={value!r}. "
                f"Give a whole number from {allowed[0]} to {allowed[-1]}."
            )
    if unknown := [key for key in spec.blueprint.options if key not in spec.option_names]:
        known = f"Choose from {', '.join(spec.option_names)}." if spec.option_names else "It has no options."
        raise InputError(f"{spec.title} has no model.options.{unknown[0]}. {known}")
    spec.check_clip(frames, size)


def assemble(
    spec: ModelSpec, shape: Shape, origin: Origin, *, task: TaskName, dropout: float | None = None
) -> Model:
    """With random weights."""
    parts = spec.build(shape)
    return _MODELS[task](
        _input_stage(spec, origin),
        parts.encoder,
        _head(parts, task, shape.num_classes, spec.dropout if dropout is None else dropout, spec.title),
        blueprint=replace(spec.blueprint, architecture=spec.architecture),
        revision=spec.revision,
        num_classes=shape.num_classes,
        frames=shape.frames,
        size=shape.size,
        origin=origin,
    )


@contextmanager
def explained(spec: ModelSpec, shape: Shape) -> Iterator[None]:
    """For running code that is not ours, or ours with the user's options."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        pixels = f" of {shape.size} pixels" if spec.inputs == "pixels" else ""
        raise InputError(
            f"{spec.title} fails on {shape.frames} frames{pixels} ({plugins.describe_error(error)}). "
            f"{spec.advice}"
        ) from error


def no_features(title: str, use: str) -> InputError:
    return InputError(
        f"{use} needs features, and the logits of {title} do not come straight from one Linear layer that "
        "could be taken off. Drop num_classes from its constructor and return features [B, D]."
    )


def _input_stage(spec: ModelSpec, origin: Origin) -> PixelInput | PointInput | CropInput:
    if spec.inputs in POINTS:
        return PointInput(POINTS[spec.inputs])
    if spec.inputs == "crops":
        return CropInput(origin.mean, origin.std)
    return PixelInput(origin.mean, origin.std, stress_motion=spec.stress_motion)


def _head(parts: Parts, task: TaskName, outputs: int, dropout: float, title: str) -> nn.Module:
    if task == "translation":
        if isinstance(parts.classifier, nn.Identity):
            raise no_features(title, "task=translation")
        return TextDecoder(parts.encoder.width, outputs, dropout)
    peaks = parts.encoder.peaks and task == "classification"
    if isinstance(parts.classifier, nn.Linear):
        return head_around(parts.classifier, dropout, peaks=peaks)
    return parts.classifier or linear_head(parts.encoder.width, outputs, dropout, peaks=peaks)


def _rate(key: str, given: float | None) -> float | None:
    if given is not None and (not isinstance(given, int | float) or not 0 <= given < 1):
        raise InputError(f"{key}={given!r} is not a rate. Give a number from 0 up to, but not including, 1.")
    return given


def _keeps_head(source: Source, model: Model, classes: Sequence[str] | None) -> bool:
    if model.task != (source.card.task if source.card else "classification"):
        return False
    if source.card is None:
        # Published labels are not a dataset's signs, even if there are as many of them.
        return source.name not in PRETRAINED or classes is None
    if classes is None and model.num_classes == len(source.card.classes):
        warnings.warn(
            f"The head of the run {source.name} was replaced by a new one. To keep it, pass `classes`, "
            "or use slr_bench.models.load_model.",
            stacklevel=3,
        )
    return classes is not None and list(classes) == source.card.classes
