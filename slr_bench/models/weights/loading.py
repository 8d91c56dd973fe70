"""Put a checkpoint's tensors into a model, strictly."""

from dataclasses import replace

from torch import Tensor

from slr_bench.card import CARD_FILE
from slr_bench.errors import InputError
from slr_bench.models.model import Model
from slr_bench.models.spec import ModelSpec, Shape, Tensors, under
from slr_bench.models.weights.checkpoints import Checkpoint


def load_run(model: Model, spec: ModelSpec, checkpoint: Checkpoint, shape: Shape, *, keep_head: bool) -> None:
    encoder = replace(checkpoint, tensors=under("encoder.", checkpoint.tensors))
    state = spec.refit(encoder, model.encoder, shape)
    head = under("head.", checkpoint.tensors)
    if keep_head and not _head_fits(model, state, head):
        raise InputError(
            f"{checkpoint.path} has no head for the classes on its card. Copy the run's files again."
        )
    _load(model, spec, checkpoint, state, head if keep_head else None, {})


def load_foreign(
    model: Model, spec: ModelSpec, checkpoint: Checkpoint, shape: Shape, *, keep_head: bool
) -> None:
    """With `keep_head`, the head is loaded too if it has the model's number of classes."""
    own = model.encoder.state_dict()
    if own and own.keys() <= under("encoder.", checkpoint.tensors).keys():
        raise InputError(
            f"{checkpoint.path} is from one of our runs, but its classes and normalisation are in that run's "
            f"{CARD_FILE}. Give the run's folder."
        )
    found = spec.convert(checkpoint, model.encoder, shape)
    head = {f"linear.{key}": value for key, value in found.classifier.items()}
    keep_head = keep_head and _head_fits(model, found.encoder, head)
    _load(model, spec, checkpoint, found.encoder, head if keep_head else None, dict(found.theirs))


def _head_fits(model: Model, state: Tensors, head: Tensors) -> bool:
    def shapes(encoder: Tensors, head: Tensors) -> list[object]:
        inside = {key: encoder[key].shape for key in model.encoder.class_keys if key in encoder}
        return [inside, {key: value.shape for key, value in head.items()}]

    return shapes(state, head) == shapes(model.encoder.state_dict(), model.head.state_dict())


def _load(
    model: Model,
    spec: ModelSpec,
    checkpoint: Checkpoint,
    state: Tensors,
    head: Tensors | None,
    theirs: dict[str, str],
) -> None:
    """Any missing, unexpected or misshapen key outside the head is an error."""
    own = model.encoder.state_dict()
    # Old checkpoints lack this counter, which nothing reads.
    state = {key: value for key, value in own.items() if key.endswith(".num_batches_tracked")} | state
    if head is None:
        state |= {key: own[key] for key in model.encoder.class_keys}
    resizable = {
        f"{prefix}.{name}"
        for prefix, module in model.encoder.named_modules()
        for name in getattr(module, "of_any_length", ())
    }
    faults = {
        "missing": [key for key in own if key not in state],
        "unexpected": [key for key in state if key not in own],
        "of another shape": [
            key for key in own if key in state and not _fits(state[key], own[key], key in resizable)
        ],
    }
    if any(faults.values()):
        listed = "; ".join(
            f"{len(keys)} {fault}, such as {theirs.get(keys[0], keys[0])!r}"
            for fault, keys in faults.items()
            if keys
        )
        raise InputError(
            f"{checkpoint.path} does not fit {spec.title}. Its tensors: {listed}. "
            "Choose the model that it was made for, or give other weights."
        )
    model.encoder.load_state_dict(state)
    if head is not None:
        model.head.load_state_dict(head)


def _fits(given: Tensor, own: Tensor, any_length: bool) -> bool:
    return given.ndim == own.ndim and given.shape[any_length:] == own.shape[any_length:]
