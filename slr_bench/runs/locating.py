"""Finding a run under the output folder, also after its own folder was renamed or moved."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from slr_bench.card import recorded_name
from slr_bench.results.record import RECORD_FILE

BACKUP_FILE = "result.backup.json"
_DEPTH = 4


class Output:
    def __init__(self, folder: Path) -> None:
        self._folder = folder.expanduser().absolute()

    def folder_of(self, name: str) -> Path:
        """Where the run is, or is to be."""
        usual = self._folder / name
        holds = _name_in(usual)
        if holds == name or (name not in self._found and holds is None):
            return usual
        # Another run may have been given this one's name, and must not be taken for it.
        return self._found.get(name) or next(
            folder for number in range(2, 1000) if not (folder := self._folder / f"{name}-{number}").exists()
        )

    @cached_property
    def _found(self) -> dict[str, Path]:
        return {name: folder for folder in reversed([*_runs(self._folder)]) if (name := _name_in(folder))}


def _runs(output: Path) -> Iterator[Path]:
    """Shallowest first."""
    level = [output]
    for _ in range(_DEPTH):
        below = sorted(child for folder in level for child in _folders(folder))
        runs = {folder for folder in below if os.path.exists(folder / RECORD_FILE)}  # noqa: PTH110 - never raises
        yield from sorted(runs)
        level = [folder for folder in below if folder not in runs]


def _folders(folder: Path) -> list[Path]:
    with suppress(OSError), os.scandir(folder) as entries:
        return [Path(entry.path) for entry in entries if entry.is_dir() and not entry.name.startswith(".")]
    return []


def _name_in(folder: Path) -> str | None:
    return recorded_name(folder, RECORD_FILE) or recorded_name(folder, BACKUP_FILE)
