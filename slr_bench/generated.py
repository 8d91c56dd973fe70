"""A folder of the cache that is filled in one go, such as a built-in dataset, and again if it is damaged."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from slr_bench.storage import file_digest, replacing, stamp, writing_cache

LEDGER = ".slr-bench-files.json"  # name -> [stamp, digest], of each file that was written


def ensure_generated(folder: Path, fill: Callable[[], None]) -> list[Path]:
    """The files that `fill` writes into `folder`. It is called unless they are all there, unchanged."""
    if (names := _whole(folder)) is None:
        with writing_cache(folder), FileLock(folder / ".lock"):
            if (names := _whole(folder)) is None:  # or another process has just filled it
                before = {path: stamp(path) for path in folder.iterdir()}
                fill()
                written = [path for path in sorted(folder.iterdir()) if stamp(path) != before.get(path)]
                _record(folder, {path.name: [stamp(path), file_digest(path)] for path in written})
                names = [path.name for path in written]
    return [folder / name for name in names]


def generated_files(folder: Path) -> list[Path]:
    """What was written there, and nothing that anybody else put beside it."""
    names = {LEDGER, *(_ledger(folder) or ())}
    return [path for path in folder.iterdir() if path.name in names]


def _ledger(folder: Path) -> dict[str, list[str | None]] | None:
    try:
        return {name: [state, digest] for name, (state, digest) in json.loads((folder / LEDGER).read_bytes())}
    except (OSError, ValueError, TypeError):
        return None


def _record(folder: Path, ledger: dict[str, list[str | None]]) -> None:
    with replacing(folder / LEDGER) as temporary:
        temporary.write_text(json.dumps(list(ledger.items())))


def _whole(folder: Path) -> list[str] | None:
    """The files' names, or None if any is missing or changed. Only files with a new stamp are read."""
    if (ledger := _ledger(folder)) is None:
        return None
    try:
        touched = {name: now for name in ledger if (now := stamp(folder / name)) != ledger[name][0]}
        if any(file_digest(folder / name) != ledger[name][1] for name in touched):
            return None
    except OSError:
        return None
    if touched:  # as in a copied cache, which may be read-only
        with suppress(OSError):
            _record(folder, ledger | {name: [now, ledger[name][1]] for name, now in touched.items()})
    return list(ledger)
