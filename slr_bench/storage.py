"""Where caches live, and how files are written so that a kill never leaves half of one."""

import errno
import hashlib
import json
import os
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from stat import S_ISDIR
from typing import Any, TypeVar
from urllib.parse import quote

from slr_bench.errors import InputError, NewerFormat

Parsed = TypeVar("Parsed")
_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def cache_path(name: str = "") -> Path:
    """The cache's sub-folder `name`, which may not exist. `SLR_BENCH_CACHE` moves the whole cache."""
    root = os.environ.get("SLR_BENCH_CACHE")
    if not root:
        import platformdirs

        root = platformdirs.user_cache_dir("slr-bench")
    return Path(root).expanduser().absolute() / name


def cache_dir(name: str) -> Path:
    """`cache_path`, created if need be."""
    with writing_cache(folder := cache_path(name)):
        return folder


@contextmanager
def writing_cache(folder: Path) -> Iterator[None]:
    """Create a folder of the cache. If that fails, or writing into it in the block, say what to do."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        place = Path(error.filename2 or error.filename or folder)
        if error.errno not in _FULL and not (place.is_relative_to(folder) or folder.is_relative_to(place)):
            raise  # about a file that the block reads
        raise InputError(cache_fault(folder if error.errno in _FULL else place, error)) from None


def cache_fault(path: Path, error: Exception) -> str:
    """Why `path` cannot be written, and the remedy."""
    nearest = next(part for part in (path, *path.parents) if os.path.lexists(part))
    if isinstance(error, FileExistsError | NotADirectoryError | IsADirectoryError):
        remedy = f"Move {nearest} out of the way"
    elif os.access(nearest, os.W_OK):
        remedy = "Make room on its disk (slr-bench cache --clear empties the cache)"
    else:
        remedy = f"Make {nearest} writable"
    return (
        f"The cache cannot be written at {path}: {getattr(error, 'strerror', None) or error}. "
        f"{remedy}, or set SLR_BENCH_CACHE to another folder."
    )


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path that takes the place of `path` only if the block succeeds."""
    temporary = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.part")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_versioned(path: Path, version: int, fields: Mapping[str, Any]) -> None:
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8") as file:
        json.dump({"format_version": version, **fields}, file, indent=1, ensure_ascii=False)
        file.write("\n")


def read_versioned(path: Path, newest: int, parse: Callable[[dict[str, Any]], Parsed]) -> Parsed:
    """A JSON file of ours. A lookup, type or value error in `parse` means that it is damaged."""
    try:
        fields = json.loads(path.read_bytes())
        check_version(path, fields["format_version"], newest)
        return parse(fields)
    except InputError:
        raise
    except (ValueError, KeyError, TypeError) as error:
        cause = f"it has no {error.args[0]}" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is damaged ({cause}). Copy it again, or repeat the run.") from None


def check_version(path: Path, version: int, newest: int) -> None:
    if version > newest:
        raise NewerFormat(
            f"{path} has format version {version}, and this slr-bench reads up to {newest}. "
            "Upgrade slr-bench."
        )


def relative_url(path: Path, start: Path) -> str | None:
    """From the folder `start`; None if that is on another of Windows' drives."""
    try:
        return quote(os.fsencode(Path(os.path.relpath(path, start)).as_posix()))
    except ValueError:
        return None


def file_digest(path: Path) -> str:
    """SHA-256 of a file's bytes."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def stamp(path: Path) -> str | None:
    """Changes whenever the file does, or any file in the folder. None if it does not exist."""
    try:
        stat = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    if S_ISDIR(stat.st_mode):
        with os.scandir(path) as entries:
            return value_digest({entry.name: _stamp(entry.stat()) for entry in entries})
    return _stamp(stat)


def _stamp(stat: os.stat_result) -> str:
    # The change time also catches a file replaced by a copy that keeps sizes and dates.
    return f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"


def value_digest(value: object) -> str:
    """SHA-256 of anything JSON can hold, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def unused_path(folder: Path, stem: str, *suffixes: str) -> Path:
    """`stem`, or else `stem-2` and so on: a file there may be another video's, or corrected by its user."""
    stems = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    free = next(name for name in stems if not any((folder / f"{name}{end}").exists() for end in suffixes))
    return folder / f"{free}{suffixes[0]}"
