"""Each file's length, rate, size and digest, measured once and remembered until the file changes."""

from collections.abc import Callable, Iterable
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from slr_bench.storage import file_digest, stamp
from slr_bench.video.isolation import Unreadable, run_isolated
from slr_bench.video.probe_cache import ProbeCache

__all__ = ["KEYPOINT_SUFFIXES", "Unreadable", "VideoInfo", "decoding_allowance", "probe_videos"]

KEYPOINT_SUFFIXES = (".npz", ".pose")
_VERSION = 3  # raise it when a change to decoding alters any result
_TRIES = 3  # for a file that changes while it is measured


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
    return 120 + (path.stat().st_size / 1e5 if path.exists() else 0)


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


def probe_videos(paths: Iterable[Path]) -> dict[Path, VideoInfo | Unreadable]:
    """Files that do not exist are left out."""
    return probe_files(paths, _probe, name="videos", description="Checking videos")


def probe_files(
    paths: Iterable[Path], probe: Callable[[Path], VideoInfo], *, name: str, description: str
) -> dict[Path, VideoInfo | Unreadable]:
    """Apply `probe` to the files that have changed since the store `name` last saw them."""
    remembered, fresh = _cache(name), _stamps(paths)
    found = {path: _result(fields) for path, fields in remembered.get(fresh).items()}
    for _ in range(_TRIES):
        fresh = {path: state for path, state in fresh.items() if path not in found}
        probes = run_isolated(probe, list(fresh), allowed_seconds=decoding_allowance, description=description)
        while batch := dict(islice(probes, 200)):  # an interrupted pass keeps most of its work
            # A file that changed meanwhile may have given one video's length and another's digest.
            steady = {path: result for path, result in batch.items() if stamp(path) == fresh[path]}
            found |= steady
            remembered.put(
                {
                    path: (fresh[path], result)
                    for path, result in steady.items()
                    if isinstance(result, VideoInfo) or result.lasting
                }
            )
        fresh = _stamps(path for path in fresh if path not in found)
    return found | dict.fromkeys(fresh, Unreadable("it is still being written", lasting=False))


def current_digest(path: Path) -> str | None:
    """SHA-256 of a file's bytes, read again only when they change. None if it cannot be read."""
    try:
        return _digest(path.absolute(), state) if (state := stamp(path)) else None
    except (FileNotFoundError, IsADirectoryError, PermissionError):
        return None


@cache
def _digest(path: Path, state: str) -> str:
    fields = _cache("videos").get({path: state}).get(path)
    return info.digest if fields and isinstance(info := _result(fields), VideoInfo) else file_digest(path)


def _cache(name: str) -> ProbeCache:
    return ProbeCache(f"{name}-v{_VERSION}")


def _stamps(paths: Iterable[Path]) -> dict[Path, str]:
    return {path: state for path in dict.fromkeys(paths) if (state := stamp(path))}


def _result(fields: list[Any]) -> VideoInfo | Unreadable:
    return Unreadable(*fields) if isinstance(fields[0], str) else VideoInfo(*fields)
