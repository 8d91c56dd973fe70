"""A trained model's two files: its weights and its card."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save

from slr_bench.card import WEIGHTS_FILE, ModelCard, write_card
from slr_bench.errors import InputError
from slr_bench.models.model import Model
from slr_bench.storage import replacing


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
    # Copies, as safetensors refuses tied weights.
    plain: dict[str, Any] = {"copy": True, "memory_format": torch.contiguous_format}
    content = save({key: value.to("cpu", **plain) for key, value in model.state_dict().items()})
    blueprint = model.blueprint
    card = ModelCard(
        name=blueprint.name,
        frames=model.frames,
        size=model.size,
        classes=list(classes),
        mean=model.origin.mean,
        std=model.origin.std,
        preprocessing=preprocessing,
        task=model.task,
        temperature=temperature,
        library=blueprint.library,
        net=blueprint.net,
        inputs=blueprint.inputs,
        options=blueprint.options,
        architecture=blueprint.architecture,
        revision=model.revision,
        sha256=hashlib.sha256(content).hexdigest(),
    )
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with replacing(folder / WEIGHTS_FILE) as path:
        path.write_bytes(content)  # save_file would make it unreadable to other users
        write_card(folder, card)
