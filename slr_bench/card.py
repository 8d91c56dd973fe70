"""`model.json`: all that prediction needs beside a model's weights."""

import json
from dataclasses import asdict, dataclass, field
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any, Literal

from slr_bench.errors import InputError
from slr_bench.storage import file_digest, read_versioned, write_versioned

FORMAT_VERSION = 3
CARD_FILE = "model.json"
WEIGHTS_FILE = "model.safetensors"
EXPORT_FILE = "export.json"
FUSION_FILE, PARTS_FOLDER = "fusion.json", "parts"  # what a fusion has in their place

Rgb = tuple[float, float, float]
TaskName = Literal["classification", "ctc", "translation"]


@dataclass(frozen=True)
class Blueprint:
    """Which network: the keys under `model` that say how it is built."""

    name: str
    library: str | None = None  # timm, torchvision or hf
    net: dict[str, Any] | None = None  # the user's `_target_` and its arguments
    inputs: str = "pixels"  # or keypoints, or landmarks. Only `net` needs telling: the others' specs know
    options: dict[str, Any] = field(default_factory=dict)
    # A card's copy of what the library would have to fetch. It is data, and names no code.
    architecture: dict[str, Any] | None = field(default=None, compare=False, repr=False)

    def __hash__(self) -> int:
        return hash((self.name, self.library))


@dataclass(frozen=True)
class ModelCard:
    name: str
    frames: int
    size: int
    classes: list[str]  # for sentences, the tokens
    mean: Rgb
    std: Rgb
    preprocessing: dict[str, Any]
    task: TaskName = "classification"
    temperature: float | None = None  # see results.calibration; None if no validation clips were there
    library: str | None = None
    net: dict[str, Any] | None = None
    inputs: str = "pixels"
    options: dict[str, Any] = field(default_factory=dict)
    architecture: dict[str, Any] | None = None
    revision: str | None = None
    sha256: str | None = None  # of the weights' file; formats 1 and 2 have none

    @property
    def blueprint(self) -> Blueprint:
        return Blueprint(self.name, self.library, self.net, self.inputs, self.options, self.architecture)

    @property
    def takes_keypoints(self) -> bool:
        return "pose" in self.preprocessing


def write_card(folder: Path, card: ModelCard) -> None:
    write_versioned(folder / CARD_FILE, FORMAT_VERSION, asdict(card))


def read_card(folder: str | Path) -> ModelCard:
    path = Path(folder) / CARD_FILE
    if not path.is_file() and path.with_name(FUSION_FILE).is_file():
        raise InputError(
            f"{folder} is a fusion of several networks, and this needs one, as fine-tuning does. Give one of "
            f"its parts, from {path.with_name(PARTS_FOLDER)}, and fuse the new runs."
        )
    if not path.is_file():
        raise InputError(
            f"{folder} has no {CARD_FILE}. Give the folder of one finished run, with its weights."
        )
    return read_versioned(path, FORMAT_VERSION, _parse)


def verify_model(folder: str | Path) -> None:
    """Refuse a run whose card or weights are missing or damaged."""
    verified_digest(Path(folder), read_card(folder))


def verified_digest(folder: Path, card: ModelCard) -> str:
    """The SHA-256 of a run's weights, if they are those that its card was written for."""
    from safetensors import SafetensorError, safe_open

    path, remedy = folder / WEIGHTS_FILE, "Copy it again, or repeat the run."
    if not path.is_file() and (run := exported_name(folder)):
        raise InputError(
            f"{folder} is an export with only the ONNX form of its weights. They are in the run {run}: give "
            "that run's folder, or an export of it that was made with --weights."
        )
    if not path.is_file():
        raise InputError(
            f"{folder} has no {WEIGHTS_FILE}. Give the folder of one finished run, with its weights."
        )
    digest = file_digest(path)
    if card.sha256 not in (None, digest):
        raise InputError(f"{path} is damaged (its checksum is not the one in {CARD_FILE}). {remedy}")
    try:
        with safe_open(path, "numpy"):  # without a checksum, its header and length are all that can be told
            return digest
    except SafetensorError as error:
        raise InputError(f"{path} is damaged ({error}). {remedy}") from None


def recorded_name(folder: Path, record: str = "result.json") -> str | None:
    """The name in a run's record, which outlasts renaming the folder."""
    return _text_in(folder / record, "name")


def exported_name(folder: Path) -> str | None:
    """Of the run that an export was made from."""
    return _text_in(folder / EXPORT_FILE, "run", "name")


def _text_in(path: Path, *keys: str) -> str | None:
    try:
        return str(reduce(getitem, keys, json.loads(path.read_bytes())))
    except (OSError, ValueError, LookupError, TypeError):
        return None


def _parse(fields: dict[str, Any]) -> ModelCard:
    def rgb(key: str) -> Rgb:
        red, green, blue = map(float, fields[key])
        return red, green, blue

    def mapping(key: str) -> dict[str, Any] | None:
        return None if fields.get(key) is None else dict(fields[key])

    return ModelCard(
        name=str(fields["name"]),
        frames=fields["frames"],
        size=fields["size"],
        classes=list(fields["classes"]),
        mean=rgb("mean"),
        std=rgb("std"),
        preprocessing=dict(fields["preprocessing"]),
        task=fields.get("task", "classification"),
        temperature=fields.get("temperature"),
        library=fields.get("library"),
        net=mapping("net"),
        inputs=fields.get("inputs", "keypoints" if "pose" in fields["preprocessing"] else "pixels"),
        options=mapping("options") or {},
        architecture=mapping("architecture"),
        revision=fields.get("revision"),
        sha256=fields["sha256"] if fields["format_version"] >= 3 else None,
    )
