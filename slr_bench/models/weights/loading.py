"""Put a checkpoint's tensors into a model, strictly."""

import re
from collections.abc import Mapping
from pathlib import Path

from torch import Tensor

from slr_bench.errors import InputError
from slr_bench.models.model import Model
from slr_bench.models.weights import formats

_OWN: formats.Renaming = [(r"^encoder\.", "")]


def load_tensors(
    model: Model,
    tensors: Mapping[str, Tensor],
    *,
    renamings: Mapping[str, formats.Renaming],
    path: Path,
    keep_head: bool,
) -> None:
    """Any missing, unexpected or misshapen key outside the head is an error.

    With `keep_head`, the head is loaded too if it has the model's number of classes.
    """
    library = formats.identify(tensors)
    renaming = _OWN if library == "slr-bench" else renamings.get(library or "")
    if renaming is None:
        raise InputError(_wrong_library(model.name, path, library, tensors, renamings))
    if library == "timm":
        tensors = _current_swin_layout(tensors)
    theirs = {ours: key for key in tensors if (ours := formats.rename(key, renaming))}
    state = {ours: tensors[key] for ours, key in theirs.items()}
    head = {key.removeprefix("head."): state.pop(key) for key in list(state) if key.startswith("head.")}
    state = {key: value for key, value in state.items() if not theirs[key].startswith("cls_head.")}

    own = model.encoder.state_dict()
    if library == "timm":
        state = _inflate(state, own)
    if "class_token" in state:
        state["class_token"] = state["class_token"].flatten()
    # Old checkpoints lack this counter, which nothing reads.
    state = {key: value for key, value in own.items() if key.endswith(".num_batches_tracked")} | state
    faults = {
        "missing": [key for key in own if key not in state],
        "unexpected": [theirs[key] for key in state if key not in own],
        "of another shape": [
            theirs[key] for key in own if key in state and not _fits(key, state[key], own[key])
        ],
    }
    if any(faults.values()):
        listed = "; ".join(
            f"{len(keys)} {fault}, such as {keys[0]!r}" for fault, keys in faults.items() if keys
        )
        raise InputError(
            f"{path} does not fit {model.name}. Its tensors: {listed}. "
            "Choose the model that it was made for, or give other weights."
        )
    model.encoder.load_state_dict(state)

    if library != "slr-bench":
        head = {f"linear.{key}": value for key, value in head.items()}
    shapes = {key: value.shape for key, value in model.head.state_dict().items()}
    if keep_head and shapes == {key: value.shape for key, value in head.items()}:
        model.head.load_state_dict(head)
    elif keep_head and library == "slr-bench":
        raise InputError(f"{path} has no head for the classes on its card. Copy the run's files again.")


def _fits(key: str, given: Tensor, own: Tensor) -> bool:
    first = 1 if ".position_" in key else 0  # MViT's tables may have any length
    return given.ndim == own.ndim and given.shape[first:] == own.shape[first:]


def _wrong_library(
    name: str, path: Path, library: str | None, tensors: Mapping[str, Tensor], renamings: Mapping[str, object]
) -> str:
    takes = f"{name} takes weights from {' or '.join([*renamings, 'one of our runs'])}."
    if library is None:
        return f"{path} is in no known format (its first key is {next(iter(tensors))!r}). {takes}"
    if name.startswith("i3d_r50"):
        takes += (
            " The two libraries' I3Ds stride differently in time: pytorchvideo's is i3d_r50, "
            "and mmaction2's are i3d_r50_mmaction2 and i3d_r50_nonlocal."
        )
    return f"{path} is in {library}'s format, but {takes}"


def _current_swin_layout(tensors: Mapping[str, Tensor]) -> Mapping[str, Tensor]:
    """The first Swin release counts each merging layer with the stage before it, timm with the one after."""
    if "layers.0.downsample.reduction.weight" not in tensors:
        return tensors
    pattern = re.compile(r"(?<=^layers\.)\d(?=\.downsample)")
    return {pattern.sub(lambda match: str(int(match[0]) + 1), key): value for key, value in tensors.items()}


def _inflate(image: Mapping[str, Tensor], own: Mapping[str, Tensor]) -> dict[str, Tensor]:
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
