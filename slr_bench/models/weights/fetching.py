"""Published weights, fetched once."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from slr_bench.errors import InputError
from slr_bench.models.weights.checkpoints import read_checkpoint
from slr_bench.storage import cache_dir, cache_path, file_digest

HUB_FILES = ("model.safetensors", "pytorch_model.bin")


class Absent(InputError):
    """The file is known not to exist, as against being out of reach."""


def _by_hand(place: Path) -> str:
    return (
        f"Download that file on any machine and put it at {place}, or give it to one model as "
        "model.weights=FILE. model.weights=none trains from scratch."
    )


def fetch_timm(name: str) -> Path:
    import timm

    config: Any = timm.get_pretrained_cfg(name)
    if not config.hf_hub_id:
        return fetch_address(config.url)
    return fetch_from_hub(config.hf_hub_id, [config.hf_hub_filename] if config.hf_hub_filename else HUB_FILES)


def fetch_from_hub(repository: str, names: Sequence[str], *, remedy: str = "") -> Path:
    """The first of these files that a Hugging Face repository has, through that library's cache."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError

    places = [cache_path("weights") / repository.replace("/", "--") / name for name in names]
    if found := next(filter(Path.is_file, places), None):  # put there by hand
        return found
    failures, unknown = [], False
    for name, place in zip(names, places, strict=True):
        try:
            return Path(hf_hub_download(repository, name))
        except Exception as error:  # the hub raises its HTTP client's errors as well as its own
            cause = str(error).partition("\n")[0][:200] or type(error).__name__
            address = f"https://huggingface.co/{repository}/resolve/main/{name}"
            failures.append(f"Could not fetch {address} ({cause}). {remedy or _by_hand(place)}")
            absent = isinstance(error, EntryNotFoundError)
            if isinstance(error, LocalEntryNotFoundError):  # offline: the cache remembers what was not there
                absent = try_to_load_from_cache(repository, name) is not None
            elif not absent:
                raise InputError(failures[-1]) from None
            unknown = unknown or not absent
    raise (InputError if unknown else Absent)(failures[0])


def fetch_address(address: str) -> Path:
    from slr_bench.downloads import fetch_file  # here, so that models run where only torch is installed

    name = address.rpartition("/")[2]

    def fault(path: Path) -> str | None:
        # torchvision ends a file's name with the start of its digest.
        digest = re.fullmatch(r"\w+-([0-9a-f]{8})\.pth", name)
        if digest and not file_digest(path).startswith(digest[1]):
            return "has the wrong checksum"
        try:
            read_checkpoint(path)
        except InputError:
            return "is not a checkpoint"
        return None

    place = cache_dir("weights") / name
    return fetch_file(address, place, check=fault, by_hand=_by_hand(place))
