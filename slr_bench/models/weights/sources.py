"""From a name, a file or a run folder to a checkpoint on disk and its digest."""

import os
import re
import urllib.request
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from typing import Any

from slr_bench.card import CARD_FILE, ModelCard, read_card
from slr_bench.errors import InputError
from slr_bench.models.catalog import find_spec
from slr_bench.models.weights.checkpoints import read_checkpoint
from slr_bench.models.weights.saving import WEIGHTS_FILE
from slr_bench.storage import cache_dir, file_digest, replacing

PRETRAINED = ("kinetics400", "imagenet")
_TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class Source:
    name: str  # "none", "imagenet", "kinetics400", or a file's or run's name without its folder
    sha256: str | None = None
    path: Path | None = None
    card: ModelCard | None = None  # for one of our runs


def resolve_weights(name: str, weights: str | os.PathLike[str] | None) -> Source:
    """Find, and if need be fetch, the weights that the model `name` starts from. None means its default."""
    spec = find_spec(name)
    if weights is None:
        weights = spec.default_weights
    choice = weights.lower() if isinstance(weights, str) else None
    if choice == "none":
        return Source("none")
    if choice == "kinetics400" and spec.kinetics400:
        path = _fetch_kinetics(spec.kinetics400)
        return Source(choice, file_digest(path), path)
    if choice == "imagenet" and spec.imagenet:
        path = _fetch_imagenet(spec.imagenet)
        return Source(choice, file_digest(path), path)

    names = ", ".join([*(key for key in PRETRAINED if getattr(spec, key)), "none"])
    remedy = f"Set model.weights to {names}, a checkpoint file or a run folder."
    if choice in PRETRAINED:
        raise InputError(f"{name} has no {choice} weights. {remedy}")
    path = Path(os.path.abspath(Path(weights).expanduser()))  # noqa: PTH100 - a link keeps its own name
    if not os.fspath(weights) or not (path.is_file() or path.is_dir()):
        raise InputError(f"The weights {os.fspath(weights)!r} are neither a file nor a folder. {remedy}")
    if path.name == WEIGHTS_FILE and path.with_name(CARD_FILE).is_file():
        path = path.parent
    if path.is_file():
        return Source(path.name, file_digest(path), path)
    card = read_card(path)
    if not (path / WEIGHTS_FILE).is_file():
        raise InputError(
            f"{path} has no {WEIGHTS_FILE}. Give the folder of one finished run, with its weights."
        )
    if card.name != name:
        raise InputError(
            f"{path} holds a {card.name}, not a {name}. Set model={card.name}, or give another run."
        )
    return Source(path.name, file_digest(path / WEIGHTS_FILE), path / WEIGHTS_FILE, card)


def _unavailable(address: str, error: Exception) -> InputError:
    cause = str(error).partition("\n")[0][:200] or type(error).__name__
    return InputError(
        f"Could not fetch the weights at {address} ({cause}). Download that file on any machine and give it "
        "as model.weights=FILE, or train from scratch with model.weights=none."
    )


def _fetch_imagenet(timm_name: str) -> Path:
    import huggingface_hub  # timm's own way to its weights
    import timm

    config: Any = timm.get_pretrained_cfg(timm_name)
    repository = config.hf_hub_id
    try:
        return Path(huggingface_hub.hf_hub_download(repository, "model.safetensors"))
    except Exception as error:  # the hub raises its HTTP client's errors as well as its own
        raise _unavailable(
            f"https://huggingface.co/{repository}/resolve/main/model.safetensors", error
        ) from None


def _fetch_kinetics(address: str) -> Path:
    path = cache_dir("weights") / address.rpartition("/")[2]
    if path.is_file():
        return path
    try:
        with replacing(path) as partial:
            _download(address, partial, path.name)
            # torchvision ends a file's name with the start of its digest.
            digest = re.fullmatch(r"\w+-([0-9a-f]{8})\.pth", path.name)
            if digest and not file_digest(partial).startswith(digest[1]):
                raise OSError("its checksum is wrong")
            read_checkpoint(partial)  # an error page must not be cached as weights
    except InputError:
        raise _unavailable(address, OSError("what came back is not a checkpoint")) from None
    except (OSError, HTTPException) as error:
        raise _unavailable(address, error) from None
    return path


def _download(address: str, path: Path, label: str) -> None:
    from slr_bench.console import progress_bar  # here, so that models run where rich is not installed

    with (
        urllib.request.urlopen(address, timeout=_TIMEOUT_SECONDS) as response,
        path.open("wb") as file,
        progress_bar() as progress,
    ):
        length = response.length
        task = progress.add_task(f"{label[:40]} (MB)", total=length and length / 1e6)
        while chunk := response.read(2**20):
            file.write(chunk)
            progress.update(task, completed=file.tell() / 1e6)
        if length is not None and file.tell() < length:
            raise OSError(f"the connection closed after {file.tell()} of {length} bytes")
