"""Build a model and give it its weights."""

import os
import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from slr_bench.card import CARD_FILE, ModelCard, TaskName, read_card
from slr_bench.errors import InputError
from slr_bench.models.backbones.pose import PoseEncoder
from slr_bench.models.catalog import IMAGENET, KINETICS, Normalization, Spec, check_model, find_spec
from slr_bench.models.classifier import VideoClassifier, linear_head
from slr_bench.models.decoder import TextDecoder
from slr_bench.models.inputs import PixelInput, PointInput
from slr_bench.models.model import Model, Origin
from slr_bench.models.sentences import GlossModel, TranslationModel
from slr_bench.models.weights import formats
from slr_bench.models.weights.checkpoints import Checkpoint, read_checkpoint
from slr_bench.models.weights.loading import load_tensors
from slr_bench.models.weights.sources import Source, resolve_weights

_MODELS: dict[TaskName, type[Model]] = {
    "classification": VideoClassifier,
    "ctc": GlossModel,
    "translation": TranslationModel,
}
_NORMALIZATIONS = {"imagenet": IMAGENET, "kinetics": KINETICS}
# Variants in mmaction2 whose tensors would load without complaint and give wrong results.
_OTHER_I3D = re.compile(r"mode='(embedded_gaussian|gaussian|concatenation)'|\b(conv1|pool1)_stride_t=1\b")


def create_model(
    name: str,
    *,
    num_classes: int,
    frames: int,
    size: int = 224,
    weights: str | os.PathLike[str] | None = None,
    classes: Sequence[str] | None = None,
    dropout: float | None = None,
    drop_path: float | None = None,
    normalization: str | None = None,
    checkpoint_activations: bool = False,
    task: TaskName = "classification",
) -> Any:
    """A model that takes RGB clips [B, 3, T, H, W] in 0..255 and gives logits [B, num_classes].

    `weights` is "kinetics400", "imagenet", "none", a checkpoint file or a run folder. A file's head is kept
    when it has `num_classes` outputs, and a run's when `classes` are its class names. `normalization` is
    "imagenet" or "kinetics". An option left at None takes the value that belongs to the model or its weights.
    Pose models take skeletons instead, and another `task` gives a model of `models.sentences`.
    """
    check_model(name, frames=frames, size=size)
    if num_classes < 1 or (classes is not None and len(classes) != num_classes):
        raise InputError(
            f"num_classes={num_classes} must be at least 1, and the length of `classes` if given."
        )
    if normalization not in (None, *_NORMALIZATIONS):
        raise InputError(f"There is no normalization {normalization!r}. Choose imagenet or kinetics.")
    spec = find_spec(name)
    dropout, drop_path = (
        _rate("dropout", dropout, spec.dropout),
        _rate("drop_path", drop_path, spec.drop_path),
    )

    source = resolve_weights(name, weights)
    checkpoint = read_checkpoint(source.path) if source.path else None
    if checkpoint and name.startswith("i3d_r50") and (setting := _OTHER_I3D.search(checkpoint.config)):
        raise InputError(
            f"{source.path} was trained with {setting[0]}, a variant of I3D that {name} does not compute. "
            "Give a checkpoint of mmaction2's plain or dot-product I3D."
        )
    native = _normalization(spec, source, checkpoint)
    origin = Origin(
        source.name, source.sha256, *(_NORMALIZATIONS[normalization] if normalization else native)
    )
    encoder = spec.build() if spec.drop_path is None else spec.build(drop_path)
    model = _MODELS[task](
        PointInput()
        if isinstance(encoder, PoseEncoder)
        else PixelInput(origin.mean, origin.std, stress_motion=spec.stress_motion),
        encoder,
        (TextDecoder if task == "translation" else linear_head)(encoder.width, num_classes, dropout),
        name=name,
        num_classes=num_classes,
        frames=frames,
        size=size,
        origin=origin,
    )
    if checkpoint and source.path:
        keep_head = _keeps_head(source, checkpoint, model, classes)
        load_tensors(model, checkpoint.tensors, renamings=spec.formats, path=source.path, keep_head=keep_head)
    for block in model.blocks():
        block.recompute = checkpoint_activations
    return model


def load_model(folder: str | Path) -> tuple[Any, ModelCard]:
    """A saved model, on the CPU and in evaluation mode, and its card. Nothing is downloaded."""
    card = read_card(folder)
    model = create_model(
        card.name,
        num_classes=len(card.classes),
        frames=card.frames,
        size=card.size,
        weights=Path(folder),
        classes=card.classes,
        task=card.task,
    )
    return model.eval(), card


def _rate(key: str, given: float | None, usual: float | None) -> float:
    if given is None:
        return usual or 0.0
    if not isinstance(given, int | float) or not 0 <= given < 1:
        raise InputError(f"{key}={given!r} is not a rate. Give a number from 0 up to, but not including, 1.")
    return given


def _normalization(spec: Spec, source: Source, checkpoint: Checkpoint | None) -> Normalization:
    """What the weights were trained with."""
    if source.card:
        return source.card.mean, source.card.std
    if checkpoint is None:
        return IMAGENET
    match formats.identify(checkpoint.tensors):
        case "slr-bench":
            raise InputError(
                f"{source.path} is from one of our runs, but its classes and normalisation are in that run's "
                f"{CARD_FILE}. Give the run's folder."
            )
        case "mmaction2":
            return checkpoint.stated_normalization() or IMAGENET
        case "timm" if spec.imagenet:
            import timm

            config: Any = timm.get_pretrained_cfg(spec.imagenet)
            return config.mean, config.std
        case _:
            return spec.normalization


def _keeps_head(source: Source, checkpoint: Checkpoint, model: Model, classes: Sequence[str] | None) -> bool:
    if model.task != (source.card.task if source.card else "classification"):
        return False
    if source.card is None:
        # Kinetics' or ImageNet's labels are not a dataset's signs, even if there are as many of them.
        other_labels = source.name == "kinetics400" and classes is not None
        return not other_labels and formats.identify(checkpoint.tensors) != "timm"
    if classes is None and model.num_classes == len(source.card.classes):
        warnings.warn(
            f"The head of the run {source.name} was replaced by a new one. To keep it, pass `classes`, "
            "or use slr_bench.models.load_model.",
            stacklevel=3,
        )
    return classes is not None and list(classes) == source.card.classes
