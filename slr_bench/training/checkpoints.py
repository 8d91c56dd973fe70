"""The state from which an interrupted run goes on."""

import os
import zipfile
from pathlib import Path
from typing import Any

import torch

from slr_bench.errors import InputError
from slr_bench.storage import check_version, replacing

FORMAT_VERSION = 2  # 1 was written only between epochs
CHECKPOINT_FILE = "checkpoint.pt"


def write_checkpoint(folder: Path, state: dict[str, Any]) -> None:
    """The last checkpoint stays whole until this one is on the disk."""
    with replacing(folder / CHECKPOINT_FILE) as path, path.open("wb") as file:
        try:
            torch.save({"format_version": FORMAT_VERSION, **state}, file)
        except RuntimeError as error:  # torch hides a full disk behind a complaint about its archive
            raise error.__context__ if isinstance(error.__context__, OSError) else error from None
        file.flush()
        os.fsync(file.fileno())


def verify_checkpoint(folder: Path) -> None:
    """torch writes each tensor's checksum into the archive, and does not look at it when it reads."""
    read_checkpoint(folder)
    try:
        with zipfile.ZipFile(folder / CHECKPOINT_FILE) as archive:
            whole = archive.testzip() is None
    except (zipfile.BadZipFile, NotImplementedError, EOFError):
        whole = False
    if not whole:
        raise _damaged(folder / CHECKPOINT_FILE)


def read_checkpoint(folder: Path) -> dict[str, Any] | None:
    """Of a file that was verified."""
    path = folder / CHECKPOINT_FILE
    if not path.exists():
        return None
    with path.open("rb") as file:
        try:
            state = torch.load(file, map_location="cpu", weights_only=True)
            version = state["format_version"]
        except Exception:  # a damaged pickle can raise anything
            raise _damaged(path) from None
    check_version(path, version, FORMAT_VERSION)
    return state


def _damaged(path: Path) -> InputError:
    return InputError(f"{path} is damaged. Repeat the command to start the run afresh.")
