"""Each file's length, rate, size and digest, measured once and remembered until the file changes."""

from collections.abc import Callable, Iterable
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from slr_bench.storage import file_digest, stamp
from slr_bench.video.forms import USUAL_FPS
from slr_bench.video.isolation import Unreadable, run_isolated
from slr_bench.video.probe_cache import ProbeCache
from slr_bench.video.sequences import clip_digest

__all__ = ["Unreadable", "VideoInfo", "decoding_allowance", "probe_videos"]

_VERSION = 4  # raise it when a change to decoding alters any result
_TRIES = 3  # for a file that changes while it is measured


class VideoInfo(NamedTuple):
    frames: int  # as a player shows them
    seconds: float
    fps: float  # the mean rate
    width: int  # upright, with square pixels
    height: int
    digest: str  # SHA-256 of the bytes
    pictures: str  # SHA-256 of the coded pictures or of the points, whatever the container
    lead: float = 0.0  # the seconds that a player counts before the first frame; `seconds` follow them
    drift: float = 0.0  # the most seconds by which a frame is off the mean rate
    timed: bool = True  # False if it states no rate, or an impossible one: `fps` is then only a default
    mended: str = ""  # how its pixels or points differ from those stored, such as "tone-mapped"
    retimed: bool = False  # `fps` was given to it

    def at_rate(self, fps: float) -> "VideoInfo":
        return self._replace(seconds=self.seconds * self.fps / fps, fps=fps, retimed=True)


def decoding_allowance(path: Path) -> float:
    """Seconds after which work on this file counts as hung: far more than a slow, busy machine needs."""
    files = path.glob("*") if path.is_dir() else [path]
    return 120 + sum(file.stat().st_size for file in files if file.exists()) / 1e5


def _probe(path: Path) -> VideoInfo:
    from slr_bench.video.bitstream import PictureDigest  # only the workers pay for importing the decoder
    from slr_bench.video.pictures import Display
    from slr_bench.video.streams import open_stream, scan, timed_frames

    if path.is_dir():
        return _probe_folder(path)
    with open_stream(path) as stream:
        pictures = PictureDigest(stream)
        times, _, lead = scan(path, pictures.add)
        display = Display(stream, next(timed_frames(path, stream)).frame)
    frames, seconds = len(times) - 1, float(times[-1])
    size = display.width, display.height
    return VideoInfo(
        frames,
        seconds,
        frames / seconds,
        *size,
        file_digest(path),
        pictures.hexdigest(),
        lead=lead,
        drift=float(np.abs(times - np.linspace(0, seconds, frames + 1)).max()),
        mended="tone-mapped" if display.is_hdr else "",
    )


def _probe_folder(path: Path) -> VideoInfo:
    """A frame that fills a gap counts again."""
    from slr_bench.video.frame_folders import FrameFolder
    from slr_bench.video.streams import UnreadableVideo

    folder = FrameFolder(path)
    try:
        digest = clip_digest(path)
    except OSError as error:
        raise UnreadableVideo(path, f"{error.filename} cannot be read ({error.strerror})") from None
    seconds, size = float(folder.times[-1]), (folder.width, folder.height)
    return VideoInfo(round(seconds * USUAL_FPS), seconds, USUAL_FPS, *size, digest, digest, timed=False)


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
    """`clip_digest`, read again only when the bytes change. None if it cannot be read."""
    try:
        return _digest(path.absolute(), state) if (state := stamp(path)) else None
    except (FileNotFoundError, IsADirectoryError, PermissionError, ValueError):
        return None


@cache
def _digest(path: Path, state: str) -> str:
    fields = _cache("videos").get({path: state}).get(path)
    return info.digest if fields and isinstance(info := _result(fields), VideoInfo) else clip_digest(path)


def _cache(name: str) -> ProbeCache:
    return ProbeCache(f"{name}-v{_VERSION}")


def _stamps(paths: Iterable[Path]) -> dict[Path, str]:
    return {path: state for path in dict.fromkeys(paths) if (state := stamp(path))}


def _result(fields: list[Any]) -> VideoInfo | Unreadable:
    return Unreadable(*fields) if isinstance(fields[0], str) else VideoInfo(*fields)
