"""A trained model's two files: its weights and its card."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from safetensors.torch import save

from slr_bench.card import ModelCard, write_card
from slr_bench.errors import InputError
from slr_bench.models.model import Model
from slr_bench.storage import replacing

WEIGHTS_FILE = "model.safetensors"


def save_model(
    model: Model,
    folder: str | Path,
    *,
    classes: Sequence[str],
    preprocessing: dict[str, Any],
    temperature: float | None = None,
) -> None:
    if len(classes) != model.num_classes:
        raise InputError(f"The model has {model.num_classes} classes, but {len(classes)} names were given.")
    card = ModelCard(
        name=model.name,
        frames=model.frames,
        size=model.size,
        classes=list(classes),
        mean=model.origin.mean,
        std=model.origin.std,
        preprocessing=preprocessing,
        task=model.task,
        temperature=temperature,
    )
    tensors = {key: value.cpu().contiguous() for key, value in model.state_dict().items()}
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with replacing(folder / WEIGHTS_FILE) as path:
        path.write_bytes(save(tensors))  # save_file would make it unreadable to other users
        write_card(folder, card)
