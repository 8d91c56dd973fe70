"""Find runs by their records. A folder's name counts for nothing, as people rename and move them."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from slr_bench.errors import InputError
from slr_bench.results.record import RECORD_FILE, Record, read_record


class Found(NamedTuple):
    folder: Path
    record: Record


class Damaged(NamedTuple):
    folder: Path
    cause: str


def read_records(folders: Sequence[Path]) -> tuple[list[Found], list[Damaged]]:
    """The runs in or under `folders`, at any depth. Having none at all is an error."""
    found, damaged = [], []
    for folder in _run_folders(folders):
        try:
            found.append(Found(folder, read_record(folder)))
        except (InputError, OSError) as error:
            damaged.append(Damaged(folder, str(error)))
    if not found and not damaged:
        raise InputError(
            f"No {RECORD_FILE} under {', '.join(map(str, folders))}. Give folders that hold runs."
        )
    return found, damaged


def runs_by_name(parent: Path) -> dict[str, Found]:
    """The runs in `parent` or one folder further down. It goes no deeper, as `parent` may be a whole disk."""
    runs: dict[str, Found] = {}
    for pattern in ("[!.]*", "[!.]*/[!.]*"):
        for path in sorted(parent.glob(f"{pattern}/{RECORD_FILE}")):
            with suppress(InputError, OSError):
                record = read_record(path.parent)
                if record.name not in runs or path.parent == parent / record.name:
                    runs[record.name] = Found(path.parent, record)
    return runs


def study_names(folders: Iterable[Path]) -> dict[Path, str]:
    """For each run's folder, the end of the path that tells the runs beside it from the others.

    experiments/pose/runs/NAME is in the study "pose". Runs that all lie together are in none.
    """
    places = {
        folder: tuple(part for part in folder.resolve().parent.parts[1:] if part != "runs")
        for folder in folders
    }
    distinct = set(places.values())
    if len(distinct) < 2:
        return {}
    depth = next(depth for depth in count(1) if len({parts[-depth:] for parts in distinct}) == len(distinct))
    return {folder: "/".join(parts[-depth:]) for folder, parts in places.items()}


def _run_folders(folders: Sequence[Path]) -> Iterator[Path]:
    visited = set()
    for top in folders:
        if not top.is_dir():
            raise InputError(f"{top} is not a folder. Give run folders, or folders that hold them.")
        for parent, children, files in os.walk(top, followlinks=True):
            folder = Path(parent)
            children[:] = sorted(name for name in children if not name.startswith("."))
            if folder.resolve() in visited:
                children.clear()
            elif RECORD_FILE in files:
                yield folder
            visited.add(folder.resolve())
