"""Fetching a dataset: show the licence, fetch, verify, unpack, and say what is left to do by hand.

The makers publish no checksums, so a file is verified by its length and its own structure (the CRC of each
member of a ZIP archive). Its SHA-256 is printed, for comparing copies.
"""

import zipfile
from functools import partial
from pathlib import Path
from shlex import quote

from filelock import FileLock, Timeout

from slr_bench.adapters.catalog import all_specs
from slr_bench.adapters.spec import DatasetSpec, Download
from slr_bench.console import console
from slr_bench.downloads import fetch_file, unpack
from slr_bench.errors import InputError
from slr_bench.storage import file_digest


def download_names() -> list[str]:
    names = (n for name, spec in all_specs() for n in ([name] if spec.no_download else spec.downloads))
    return list(dict.fromkeys(names))


def download_dataset(name: str, to: Path, *, url: str | None = None) -> Path:
    """Fetch and unpack `name` into `to`, which is returned. `url` is a mirror of the same file.

    A file that is already in `to`, from an earlier call or put there by hand, is not fetched again.
    """
    to = Path(to).expanduser()
    dataset, spec, source = _find(name, to)
    target, check = to / source.file, partial(_fault, source)
    by_hand = (
        f"Or fetch it in a browser from {source.by_hand}, save it as {target}, and run the command again."
    )
    console.print(
        f"Licence of {name}: {spec.licence}\nBy using the data you accept it. Cite: {spec.citation}"
    )
    try:
        to.mkdir(parents=True, exist_ok=True)
        with FileLock(to / f".{source.file}.lock", timeout=0):
            if not target.exists():
                fetch_file(url or source.url, target, check=check, by_hand=by_hand)
            elif fault := check(target):
                raise InputError(f"{target} {fault}. Delete it and run the command again.")
            console.print(f"{target}: SHA-256 {file_digest(target)}")
            if target.suffix == ".zip":
                unpack(target, to)
    except Timeout:
        raise InputError(f"Another download is writing {target}. Wait for it to end.") from None
    except OSError as error:
        raise InputError(
            f"Writing to {to} failed ({error}). Free some space, or choose another --to."
        ) from None
    if source.afterwards:
        console.print(source.afterwards)
    console.print(f"Check it with: slr-bench inspect dataset={dataset} dataset.root={quote(str(to))}")
    return to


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
    return None if zipfile.is_zipfile(path) else "is not a whole ZIP archive"
