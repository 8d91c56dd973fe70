"""Fetching a dataset: show the licence, fetch, verify, unpack, and say what is left to do by hand.

The makers publish no checksums, so a file is verified by its length and its own structure (the CRC of each
member of a ZIP archive, or of the whole of a .tar.gz). Its SHA-256 is printed, for comparing copies.
"""

import gzip
import os
import shutil
import tarfile
import zipfile
import zlib
from functools import partial
from pathlib import Path, PureWindowsPath
from shlex import quote

from filelock import FileLock, Timeout

from slr_bench.adapters.catalog import all_specs
from slr_bench.adapters.spec import DatasetSpec, Download
from slr_bench.console import console
from slr_bench.downloads import MAX_EXPANSION, SMALL_BYTES, fetch_file, unpack
from slr_bench.errors import InputError
from slr_bench.storage import file_digest, replacing

_TAR = ".tar.gz"


def download_names() -> list[str]:
    names = (n for name, spec in all_specs() for n in ([name] if spec.no_download else spec.downloads))
    return list(dict.fromkeys(names))


def download_dataset(name: str, to: Path, *, url: str | None = None) -> Path:
    """Fetch and unpack `name` into `to`, which is returned. `url` is a mirror of the same file.

    Where there are several files, `url` is the folder that has them.
    A file that is already in `to`, from an earlier call or put there by hand, is not fetched again.
    """
    to = Path(to).expanduser()
    dataset, spec, source = _find(name, to)
    console.print(
        f"Licence of {name}: {spec.licence}\nBy using the data you accept it. Cite: {spec.citation}"
    )
    for part in (source, *source.more):
        mirror = f"{url.rstrip('/')}/{part.file}" if url and source.more else url
        _get(part, mirror or part.url, to)
    if source.afterwards:
        console.print(source.afterwards)
    console.print(f"Check it with: slr-bench inspect dataset={dataset} dataset.root={quote(str(to))}")
    return to


def _get(source: Download, url: str, to: Path) -> None:
    target, check = to / source.file, partial(_fault, source)
    by_hand = (
        f"Or fetch it in a browser from {source.by_hand}, save it as {target}, and run the command again."
    )
    try:
        to.mkdir(parents=True, exist_ok=True)
        with FileLock(to / f".{source.file}.lock", timeout=0):
            if not target.exists():
                fetch_file(url, target, check=check, by_hand=by_hand)
            elif fault := check(target):
                raise InputError(f"{target} {fault}. Delete it and run the command again.")
            console.print(f"{target}: SHA-256 {file_digest(target)}")
            if target.suffix == ".zip":
                unpack(target, to)
            elif target.name.endswith(_TAR):
                _unpack_tar(target, to)
    except Timeout:
        raise InputError(f"Another download is writing {target}. Wait for it to end.") from None
    except OSError as error:
        raise InputError(
            f"Writing to {to} failed ({error}). Free some space, or choose another --to."
        ) from None


def _unpack_tar(path: Path, to: Path) -> None:
    """As `unpack` does a ZIP archive. Such an archive has no index, so each member is checked as it comes."""
    room, new = max(SMALL_BYTES, MAX_EXPANSION * path.stat().st_size), 0
    try:
        with tarfile.open(path, "r|gz") as archive, console.status("Unpacking"):
            for member in archive:
                if not member.isfile():  # links are not needed
                    continue
                name, room = PureWindowsPath(member.name), room - member.size
                if name.anchor or ".." in name.parts or room < 0:
                    raise InputError(
                        f"{path} holds {member.name!r}, which lies outside the folder or is far too large. "
                        "Get the archive from the dataset's makers."
                    )
                target = to / member.name
                if not target.exists() and (data := archive.extractfile(member)):
                    target.parent.mkdir(parents=True, exist_ok=True)
                    with replacing(target) as temporary, temporary.open("wb") as file:
                        shutil.copyfileobj(data, file)
                    new += 1
                elif target.stat().st_size != member.size:
                    raise InputError(
                        f"{target} differs from the archive's, and was left as it is. "
                        "Remove it, or choose an empty folder for --to."
                    )
    except tarfile.TarError as error:
        raise InputError(f"{path} is damaged ({error}). Delete it and run the command again.") from None
    console.print(f"Unpacked {new:,} files. {path.name} may now be deleted.")


def _find(name: str, to: Path) -> tuple[str, DatasetSpec, Download]:
    """`name` is a download's, or a dataset's for its usual one."""
    for dataset, spec in all_specs():
        if name == dataset and spec.no_download:
            raise InputError(spec.no_download.format(to=quote(str(to))))
        if spec.downloads and name in (dataset, *spec.downloads):
            return dataset, spec, spec.downloads.get(name) or next(iter(spec.downloads.values()))
    raise InputError(f"There is no download named {name!r}. Choose from: {', '.join(download_names())}.")


def _fault(source: Download, path: Path) -> str | None:
    with path.open("rb") as file:
        if file.read(1024).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
            return "is a web page, not the dataset"
    if source.check:
        return source.check(path)
    if source.file.endswith(_TAR):
        try:
            with gzip.open(path) as stream:
                stream.seek(0, os.SEEK_END)  # reads it all, and so checks its CRC
        except (gzip.BadGzipFile, EOFError, zlib.error):
            return "is not a whole .tar.gz archive"
        return None
    return None if zipfile.is_zipfile(path) else "is not a whole ZIP archive"
