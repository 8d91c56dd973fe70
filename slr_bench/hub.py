"""Where a named model lies: a path, or `hf://OWNER/NAME[@REVISION]` on the Hugging Face Hub."""

import os
import re
from functools import cache
from pathlib import Path

from slr_bench.card import CARD_FILE, EXPORT_FILE, FUSION_FILE, PARTS_FOLDER, WEIGHTS_FILE
from slr_bench.errors import InputError

_ADDRESS = re.compile(r"hf://(?P<repository>[\w.-]+/[\w.-]+)(@(?P<revision>\w[\w./-]*))?")
_CARDS = [CARD_FILE, FUSION_FILE]
# Data alone: no code or pickle that a repository holds reaches the disk.
_FILES = [*_CARDS, WEIGHTS_FILE, "model.onnx", EXPORT_FILE, "result.json", "seen_clips.json"]


def hub_address(given: object) -> str | None:
    """`Path` makes one slash of the two, which are put back."""
    found = re.fullmatch("hf://?(.*?)/?", str(given), re.DOTALL)
    return found and f"hf://{found[1]}"


def model_path(given: str | os.PathLike[str]) -> Path:
    """On this machine. An address is downloaded into the cache of `huggingface_hub`."""
    address = hub_address(os.fspath(given))
    return _fetched(address) if address else Path(given).expanduser()


@cache  # so that one command never meets two revisions
def _fetched(address: str) -> Path:
    if not (found := _ADDRESS.fullmatch(address)) or ".." in address:
        raise InputError(
            f"{address} is no model's address. Write hf://OWNER/NAME or hf://OWNER/NAME@REVISION."
        )
    from huggingface_hub import snapshot_download

    def download(revision: str | None, names: list[str]) -> Path:
        try:
            return Path(snapshot_download(found["repository"], revision=revision, allow_patterns=names))
        except Exception as error:  # the hub raises its HTTP client's errors as well as its own
            cause = str(error).partition("\n")[0][:200].rstrip(".")
            raise InputError(
                f"Could not fetch {address} ({type(error).__name__}: {cause}). Check the name, the revision "
                "and the connection, and for a private model run hf auth login. Or download the repository "
                "on any machine and give its folder."
            ) from None

    folder = download(found["revision"], _CARDS)  # before another library's gigabytes are
    if not any((folder / name).is_file() for name in _CARDS):
        raise InputError(
            f"{address} has no {CARD_FILE}, so it is no export or run of slr-bench. For another library's "
            "model, train with model=hf or model=timm and model.name, or give its file as model.weights."
        )
    return download(folder.name, [*_FILES, *(f"{PARTS_FOLDER}/*/{name}" for name in _FILES)])
