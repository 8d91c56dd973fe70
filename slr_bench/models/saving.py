"""A trained model's two files: its weights, and a card with all else that prediction needs."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from safetensors.torch import save

from slr_bench.errors import InputError
from slr_bench.models.classifier import Rgb, VideoClassifier
from slr_bench.storage import replacing

FORMAT_VERSION = 1
WEIGHTS_FILE = "model.safetensors"
CARD_FILE = "model.json"


@dataclass(frozen=True)
class ModelCard:
    name: str
    frames: int
    size: int
    classes: list[str]
    mean: Rgb
    std: Rgb
    preprocessing: dict[str, Any]


def save_model(
    model: VideoClassifier, folder: str | Path, *, classes: Sequence[str], preprocessing: dict[str, Any]
) -> None:
    if len(classes) != model.num_classes:
        raise InputError(f"The model has {model.num_classes} classes, but {len(classes)} names were given.")
    origin = model.origin
    card = ModelCard(
        model.name, model.frames, model.size, list(classes), origin.mean, origin.std, preprocessing
    )
    text = json.dumps({"format_version": FORMAT_VERSION, **asdict(card)}, indent=1, ensure_ascii=False)
    tensors = {key: value.cpu().contiguous() for key, value in model.state_dict().items()}
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with replacing(folder / CARD_FILE) as card_path, replacing(folder / WEIGHTS_FILE) as weights_path:
        weights_path.write_bytes(save(tensors))  # save_file would make it unreadable to other users
        card_path.write_text(text + "\n", encoding="utf-8")


def _rgb(values: Sequence[float]) -> Rgb:
    red, green, blue = map(float, values)
    return red, green, blue


def read_card(folder: str | Path) -> ModelCard:
    folder = Path(folder)
    for name in (CARD_FILE, WEIGHTS_FILE):
        if not (folder / name).is_file():
            raise InputError(
                f"{folder} has no {name}. Give the folder of one finished run, with its weights."
            )
    path = folder / CARD_FILE
    try:
        fields = json.loads(path.read_bytes())
        version = fields["format_version"]
        if version <= FORMAT_VERSION:
            return ModelCard(
                name=str(fields["name"]),
                frames=fields["frames"],
                size=fields["size"],
                classes=list(fields["classes"]),
                mean=_rgb(fields["mean"]),
                std=_rgb(fields["std"]),
                preprocessing=dict(fields["preprocessing"]),
            )
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged ({error!r}). Copy it again, or repeat the run.") from None
    raise InputError(
        f"{path} has format version {version}, and this slr-bench reads up to {FORMAT_VERSION}. "
        "Upgrade slr-bench."
    )
