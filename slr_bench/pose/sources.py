"""Which ready-made keypoint file belongs to which sample, and what part of it."""

import hashlib
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from itertools import takewhile
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from slr_bench.errors import InputError
from slr_bench.manifest import Sample
from slr_bench.pose.keypoints import Keypoints, Stored
from slr_bench.pose.openpose import is_openpose_folder
from slr_bench.pose.readers import read_stored
from slr_bench.pose.slovo import unpack_slovo
from slr_bench.storage import cache_path, stamp
from slr_bench.video.forms import KEYPOINT_SUFFIXES, Form, clip_form, clip_name, is_keypoint_file
from slr_bench.video.probing import Unreadable, VideoInfo, probe_files
from slr_bench.video.reading import middle, timeline
from slr_bench.video.sequences import clip_digest
from slr_bench.video.streams import UnreadableVideo

VERSION = 1  # in runs' names: raise it when points change and neither `mended` nor `follows_video` says so
_CACHE_VERSION = 2  # raise it when a change to a reader or to the matching alters any point
_ARRAYS = (".npy", ".parquet")
_DEPTH = 9  # How2Sign's lie seven folders down
_SLACK_SECONDS = 0.5


class Source(NamedTuple):
    path: Path
    covers: Literal["clip", "recording", "either"]  # either: the two have one name


def find_source(sample: Sample, root: Path | None) -> Source | Unreadable | None:
    """None if the points are to be extracted from the sample's video."""
    if is_keypoint_file(sample.path):
        return Source(sample.path, "recording")
    if root is None:
        return None
    named, stem = _index(root), clip_name(sample.path)
    own = sample.id.rpartition("/")[2]
    if _is_slovo(root):  # its frames have no times to cut by
        return Source(named[own][0], "clip") if own in named else Unreadable(f"{root} has no clip {own}")
    for name in dict.fromkeys([own, stem]):
        # Class folders often repeat file names: the folders above then decide.
        agreement = {path: _agreement(path, sample.path) for path in named.get(name, ())}
        most = max(agreement.values(), default=0)
        best = [path for path in agreement if agreement[path] == most]
        if len(best) > 1:
            return Unreadable(f"both {best[0]} and {best[1]} could be its keypoints")
        if best:
            return Source(best[0], "recording" if name != own else "either" if own == stem else "clip")
    return Unreadable(f"{root} has no keypoints named {' or '.join(dict.fromkeys([own, stem]))}")


def find_sources(samples: Sequence[Sample], root: Path | None) -> dict[str, Source | Unreadable | None]:
    """By id, from a fresh look at `root`. A file that two videos claim goes to the nearer or to none."""
    _index.cache_clear()
    found = {sample.id: find_source(sample, root) for sample in samples}
    claims: dict[Path, dict[Path, int]] = defaultdict(dict)
    matched = [
        (s, src.path) for s in samples if isinstance(src := found[s.id], Source) and src.path != s.path
    ]
    counts = Counter(path for _, path in matched)
    matched = [(sample, path) for sample, path in matched if counts[path] > 1]
    for sample, path in matched:
        claims[path][sample.path] = _agreement(path, sample.path)
    for sample, path in matched:
        own = claims[path][sample.path]
        if rival := next(
            (video for video, n in claims[path].items() if video != sample.path and n >= own), None
        ):
            found[sample.id] = Unreadable(f"{path} may be the keypoints of {rival} instead")
    return found


def _agreement(one: Path, other: Path) -> int:
    """How many of the folders above two files are alike, from the nearest."""
    pairs = zip(one.parts[-2::-1], other.parts[-2::-1], strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def read_folder() -> Path:
    return cache_path("keypoints") / f"read-v{_CACHE_VERSION}"


def _is_slovo(root: Path) -> bool:
    return root.suffix.lower() == ".json" and root.expanduser().is_file()


@cache
def _index(root: Path) -> dict[str, list[Path]]:
    root = root.expanduser().absolute()
    if not root.exists():
        raise InputError(f"{root} does not exist. Set dataset.keypoints to the folder of keypoint files.")
    if root.suffix.lower() in KEYPOINT_SUFFIXES:
        return {root.stem: [root]}
    if _is_slovo(root) and (clips := unpack_slovo(root, read_folder())):
        return {clip_id: [path] for clip_id, path in clips.items()}
    named = defaultdict(list)
    queue = [root] if root.is_dir() else []
    for folder in queue:
        if clip_form(folder) is Form.KEYPOINT_FOLDER:
            named[folder.name].append(folder)
            continue
        with os.scandir(folder) as entries:
            for entry in sorted(entries, key=lambda entry: entry.name):
                path = Path(entry.path)
                if entry.name.startswith("."):
                    continue
                if path.suffix.lower() in KEYPOINT_SUFFIXES:
                    named[path.stem].append(path)
                elif entry.is_dir() and len(path.parts) - len(root.parts) <= _DEPTH:
                    queue.append(path)
    if not named:
        raise InputError(
            f"{root} holds no keypoints. Set dataset.keypoints to a folder of .npz, .pose, .npy or .parquet "
            "files or of OpenPose folders, or to slovo_mediapipe.json; or leave it out to extract them "
            "from the videos."
        )
    # A bare array beside a file that says what it holds is often something else, such as features.
    return {
        name: [p for p in paths if p.suffix.lower() not in _ARRAYS] or paths for name, paths in named.items()
    }


class Recording(NamedTuple):
    """The video that keypoints were found in, if it is at hand, or else its rate, if that is known."""

    path: Path | None = None
    video: VideoInfo | None = None
    fps: float = 0.0


def follows_video(path: Path, points: VideoInfo, video: VideoInfo) -> bool:
    """Whether there is a row for each frame, and the file's rate would put some row on another frame.

    The rows then get the frames' times. An .npz file can state its own.
    """
    spare = min(2, video.frames // 100)  # other decoders lose the last frame or two
    off = video.drift + (abs(points.seconds - points.frames / video.fps) if points.timed else 0)
    paired = video.timed and 0 <= video.frames - points.frames <= spare
    return paired and off > 0.5 / video.fps and path.suffix.lower() != ".npz"


def read_part(source: Source, start: float, end: float | None, recording: Recording) -> Keypoints:
    """The keypoints of a span, which counts from the recording's first frame."""
    whole, video = _read(source.path, stamp(source.path), recording), recording.video
    if source.covers == "clip" or (start, end) == (0, None):
        return whole
    if not (video or recording.fps) and is_openpose_folder(source.path):
        raise UnreadableVideo(source.path, "OpenPose frames cannot be cut by time without their video's rate")
    seconds = whole.times[-1]
    stop = end or (video.seconds if video else start + seconds)
    misfit = abs(seconds - video.seconds) if video else max(stop - seconds, 0)  # as the whole recording
    if source.covers == "either" and (end or video) and abs(seconds - (stop - start)) < misfit:
        return whole
    if video and misfit > _SLACK_SECONDS / 2 + 0.01 * seconds:
        raise UnreadableVideo(
            source.path,
            f"its keypoints last {seconds:.2f} s and their recording {video.seconds:.2f} s, "
            "so a span cannot be cut from them",
        )
    return _cut(whole, source.path, start, end)


@lru_cache(maxsize=1)
def _read(path: Path, _stamp: str | None, recording: Recording) -> Keypoints:
    stored = read_stored(path, recording.video, fps=recording.fps)
    keypoints, video = stored.keypoints, recording.video
    if recording.path and video and follows_video(path, _measured(stored), video):
        return keypoints._replace(times=timeline(recording.path).times[: len(keypoints.times)])
    return keypoints


def _cut(keypoints: Keypoints, path: Path, start: float, end: float | None) -> Keypoints:
    """The rows whose middle moment lies in [start, end), as with a video's frames."""
    points, times, aspect = keypoints
    if end is not None and end > times[-1] + _SLACK_SECONDS:
        raise UnreadableVideo(path, f"its keypoints end at {times[-1]:.2f} s, and the span at {end:g} s")
    end = np.inf if end is None else end
    first, stop = np.searchsorted(middle(times[:-1], times[1:]), [start, end])
    if first >= stop:
        raise UnreadableVideo(path, f"it has no keypoints between {start:g} and {end:g} seconds")
    return Keypoints(points[first:stop], times[first : stop + 1] - times[first], aspect)


def probe_keypoints(paths: Iterable[Path]) -> dict[Path, VideoInfo | Unreadable]:
    """As `probe_videos`. There being no picture, the size is a nominal one of the right shape."""
    return probe_files(paths, _probe, name=f"keypoints{_CACHE_VERSION}", description="Checking keypoints")


def _probe(path: Path) -> VideoInfo:
    stored = read_stored(path)
    pictures = hashlib.sha256(stored.keypoints.points.tobytes()).hexdigest()
    return _measured(stored)._replace(digest=clip_digest(path), pictures=pictures)


def _measured(stored: Stored) -> VideoInfo:
    (points, times, aspect), timed, mended = stored
    seconds, size = float(times[-1]), (round(720 * aspect), 720)
    return VideoInfo(len(points), seconds, len(points) / seconds, *size, "", "", timed=timed, mended=mended)
