"""Fetching a large file, so that a cut transfer resumes, and unpacking an archive safely."""

import shutil
import stat
import time
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PureWindowsPath
from urllib.parse import urlsplit

import requests
from filelock import FileLock
from rich.progress import DownloadColumn, Progress, TextColumn, TimeRemainingColumn, TransferSpeedColumn

from slr_bench.console import console, progress_bar
from slr_bench.errors import InputError
from slr_bench.storage import replacing

TRIES = 5  # in a row without getting further
PAUSE_SECONDS = 2.0
TIMEOUT_SECONDS = 60.0
CHUNK_BYTES = 1 << 16
MAX_EXPANSION = 20  # videos hardly compress; archives up to SMALL_BYTES unpacked may expand more
SMALL_BYTES = 100_000_000


class _Interrupted(Exception):
    """The transfer stopped, and another try may get further."""


def fetch_file(url: str, target: Path, *, check: Callable[[Path], str | None], by_hand: str) -> Path:
    """Bring `url` to `target`, unless it is there. A cut transfer resumes, in this call or a later one.

    `check` gets the whole file, under a temporary name, and returns None or a fault that goes on from
    "What URL sent", such as "is not a checkpoint". `by_hand` is a sentence that ends every error.
    """
    if not target.exists():
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(target.with_name(f".{target.name}.part.lock")):  # jobs of a sweep ask at once
                if not target.exists():
                    _fetch(url, target, check, by_hand)
        except OSError as error:
            raise InputError(
                f"{url} could not be written to {target.parent} ({error}). Free some space there, or mend "
                f"its permissions. {by_hand}"
            ) from None
    return target


def _fetch(url: str, target: Path, check: Callable[[Path], str | None], by_hand: str) -> None:
    part, version = (target.with_name(f"{target.name}.{ending}") for ending in ("part", "version"))
    failures = furthest = 0
    while True:
        try:
            _transfer(url, part, version)
            break
        except _Interrupted as error:
            size = part.stat().st_size if part.exists() else 0
            failures, furthest = (0, size) if size > furthest else (failures + 1, furthest)
            if failures >= TRIES:
                raise InputError(
                    f"{url} could not be fetched ({error}). Run the command again to go on from "
                    f"{size:,} bytes. {by_hand}"
                ) from None
            time.sleep(PAUSE_SECONDS * failures)
        except InputError as error:
            raise InputError(f"{url} {error}. Try again later. {by_hand}") from None
    version.unlink(missing_ok=True)
    if fault := check(part):
        part.unlink()
        raise InputError(f"What {url} sent {fault}. Try again later. {by_hand}")
    part.replace(target)


def _transfer(url: str, part: Path, version: Path) -> None:
    """Add to `part` what it lacks. `version` holds the server's name for the file that `part` begins."""
    have = part.stat().st_size if part.exists() else 0
    headers = {"Accept-Encoding": "identity"}  # so that ranges and lengths count the file's own bytes
    if have:
        headers["Range"] = f"bytes={have}-"
        if version.exists() and (known := version.read_text()):
            headers["If-Range"] = known
    try:
        with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as response:
            status, sent_range = response.status_code, response.headers.get("Content-Range", "")
            if status == 416 and sent_range == f"bytes */{have}":
                return
            if status == 416 or (status == 206 and not sent_range.startswith(f"bytes {have}-")):
                part.unlink(missing_ok=True)
                raise _Interrupted("the server's file does not continue the part on disk")
            if status == 429 or status >= 500:
                raise _Interrupted(f"HTTP {status}")
            if status not in (200, 206):
                raise InputError(f"answered HTTP {status}")
            if response.headers.get("Content-Type", "").startswith("text/html"):
                raise InputError("sent a web page instead of the file, as a host does over its quota")
            _save(response, part, version, have if status == 206 else 0)
    except requests.RequestException as error:
        if isinstance(error, ValueError):
            raise InputError("is not a valid http or https address") from None
        raise _Interrupted(f"{type(error).__name__} from {urlsplit(url).hostname}") from None


def _save(response: requests.Response, part: Path, version: Path, have: int) -> None:
    headers = response.headers
    size = headers.get("Content-Range", "").rpartition("/")[2] or headers.get("Content-Length", "")
    total = int(size) if size.isdecimal() and "Content-Encoding" not in headers else None
    _need_space(part.parent, (total or have) - have)
    columns = (
        TextColumn(part.stem, markup=False),
        DownloadColumn(),
        TransferSpeedColumn(),
        TimeRemainingColumn(),
    )
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    with part.open("ab" if have else "wb") as file, bar:
        tag = headers.get("ETag", "")
        version.write_text(tag if tag.startswith('"') else headers.get("Last-Modified", ""))
        task = bar.add_task("", total=total, completed=have)
        for chunk in response.iter_content(CHUNK_BYTES):
            file.write(chunk)
            bar.advance(task, len(chunk))
        if total is not None and file.tell() < total:
            raise _Interrupted("the connection closed early")


def _need_space(folder: Path, size: int) -> None:
    free = shutil.disk_usage(folder).free
    if size > free:
        raise OSError(f"{size / 1e9:.1f} GB are needed and {free / 1e9:.1f} GB are free")


def unpack(path: Path, to: Path) -> None:
    """Each file appears whole and checked, or not at all. A file that is already there is never replaced."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            _check_members(path, members)
            new = [member for member in members if not (to / member.filename).exists()]
            _need_space(to, sum(member.file_size for member in new))
            with progress_bar() as bar:
                for member in bar.track(new, description="Unpacking"):
                    target = to / member.filename
                    target.parent.mkdir(parents=True, exist_ok=True)
                    with (
                        replacing(target) as temporary,
                        archive.open(member) as data,
                        temporary.open("wb") as file,
                    ):
                        shutil.copyfileobj(data, file)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(f"{path} is damaged ({error}). Delete it and run the command again.") from None
    except RuntimeError as error:  # a password, or a compression method that Python lacks
        raise InputError(f"{path} cannot be unpacked here ({error}). Unpack it with another tool.") from None
    differing = [m.filename for m in members if (to / m.filename).stat().st_size != m.file_size]
    if differing:
        raise InputError(
            f"{len(differing):,} files in {to} differ from the archive's and were left as they are, such as "
            f"{differing[0]!r}. Remove them, or choose an empty folder for --to."
        )
    console.print(f"Unpacked {len(new):,} of {len(members):,} files. {path.name} may now be deleted.")


def _check_members(path: Path, members: list[zipfile.ZipInfo]) -> None:
    for member in members:
        name = PureWindowsPath(member.filename)  # splits at both kinds of slash, and knows drive letters
        if name.anchor or ".." in name.parts or stat.S_ISLNK(member.external_attr >> 16):
            raise InputError(
                f"{path} holds {member.filename!r}, a link or a path outside the folder. "
                "Nothing was unpacked. Get the archive from the dataset's makers."
            )
    size = sum(member.file_size for member in members)
    if size > max(SMALL_BYTES, MAX_EXPANSION * path.stat().st_size):
        raise InputError(
            f"{path} would unpack to {size / 1e9:.1f} GB, over {MAX_EXPANSION} times its size, "
            "unlike videos. Nothing was unpacked. Get the archive from the dataset's makers."
        )
