"""Each file's length, rate, size and digest, measured once and remembered until the file changes."""

import json
import os
import sqlite3
from collections.abc import Callable, Iterable
from contextlib import closing
from itertools import islice
from pathlib import Path
from stat import S_ISDIR
from typing import NamedTuple

from slr_bench.storage import cache_dir, file_digest, value_digest
from slr_bench.video.isolation import Unreadable, run_isolated

__all__ = ["KEYPOINT_SUFFIXES", "Unreadable", "VideoInfo", "decoding_allowance", "probe_videos", "stamp"]

KEYPOINT_SUFFIXES = (".npz", ".pose")
_VERSION = 2  # raise it when a change to decoding alters any result


class VideoInfo(NamedTuple):
    frames: int  # as a player shows them
    seconds: float
    fps: float  # the mean rate
    width: int  # upright, with square pixels
    height: int
    digest: str  # SHA-256 of the bytes
    pictures: str  # SHA-256 of the coded pictures or of the points, whatever the container


def decoding_allowance(path: Path) -> float:
    """Seconds after which work on this file counts as hung: far more than a slow, busy machine needs."""
    return 120 + path.stat().st_size / 1e5


def _probe(path: Path) -> VideoInfo:
    from slr_bench.video.bitstream import PictureDigest  # only the workers pay for importing the decoder
    from slr_bench.video.pictures import Display
    from slr_bench.video.streams import open_stream, scan, timed_frames

    with open_stream(path) as stream:
        pictures = PictureDigest(stream)
        times = scan(path, pictures.add).times
        display = Display(stream, next(timed_frames(path, stream)).frame)
    frames, seconds = len(times) - 1, float(times[-1])
    size = display.width, display.height
    return VideoInfo(frames, seconds, frames / seconds, *size, file_digest(path), pictures.hexdigest())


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


def probe_videos(paths: Iterable[Path]) -> dict[Path, VideoInfo | Unreadable]:
    """Files that do not exist are left out."""
    return probe_files(paths, _probe, name="videos", description="Checking videos")


def probe_files(
    paths: Iterable[Path], probe: Callable[[Path], VideoInfo], *, name: str, description: str
) -> dict[Path, VideoInfo | Unreadable]:
    """Apply `probe` to the files that have changed since the store `name` last saw them."""
    found: dict[Path, VideoInfo | Unreadable] = {}
    fresh: dict[Path, tuple[bytes, str]] = {}
    with closing(sqlite3.connect(cache_dir("probes") / f"{name}-v{_VERSION}.sqlite", timeout=600)) as db:
        db.execute("CREATE TABLE IF NOT EXISTS probes (path BLOB PRIMARY KEY, stamp TEXT, result TEXT)")
        db.execute("BEGIN")  # one lock for all the look-ups
        for path in dict.fromkeys(paths):
            if (state := stamp(path)) is None:
                continue
            key = (os.fsencode(path.absolute()), state)
            if row := db.execute("SELECT result FROM probes WHERE path = ? AND stamp = ?", key).fetchone():
                fields = json.loads(row[0])
                found[path] = Unreadable(*fields) if isinstance(fields[0], str) else VideoInfo(*fields)
            else:
                fresh[path] = key
        db.commit()
        probes = run_isolated(probe, list(fresh), allowed_seconds=decoding_allowance, description=description)
        while batch := dict(islice(probes, 200)):  # an interrupted pass keeps most of its work
            found |= batch
            rows = [
                (*fresh[path], json.dumps(result))
                for path, result in batch.items()
                if isinstance(result, VideoInfo) or result.lasting
            ]
            with db:
                db.executemany("REPLACE INTO probes VALUES (?, ?, ?)", rows)
    return found
