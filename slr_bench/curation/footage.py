"""The recordings' files: finding them, measuring them, and timing their marked frames."""

from collections.abc import Mapping
from pathlib import Path

from slr_bench.adapters.files import find_videos
from slr_bench.adapters.own_data import FOLDER_DEPTH
from slr_bench.curation.crowd import Crowd
from slr_bench.curation.names import VideoNames
from slr_bench.curation.output import Ledger
from slr_bench.curation.selection import Fault, Footage
from slr_bench.curation.settings import Rules
from slr_bench.errors import InputError
from slr_bench.machine import collector_paused
from slr_bench.manifest.tables import composed
from slr_bench.video.isolation import run_isolated
from slr_bench.video.probing import Unreadable, VideoInfo, decoding_allowance, probe_videos
from slr_bench.video.streams import scan


def list_files(folder: Path) -> dict[str, Path]:
    """Every video below the folder, by its path from there."""
    return {composed("/".join((*v.folders, v.path.name))): v.path for v in find_videos(folder, FOLDER_DEPTH)}


@collector_paused()
def locate(crowd: Crowd, files: Mapping[str, Path], folder: Path) -> dict[str, Path]:
    """The file of each recording that has one."""
    names, table = VideoNames(files), crowd.tables["recordings"]
    paths: dict[str, Path] = {}
    claims: dict[str, str] = {}
    for video, recording in crowd.recordings.items():
        if found := names.matches(recording.file):
            rival = claims.setdefault(found[0], recording.file)
            if len(found) > 1 or rival != recording.file:
                doubt = f"{found[0]!r} or {found[1]!r}" if len(found) > 1 else f"the same file as {rival!r}"
                raise InputError(
                    f"{table}: {recording.file!r} may be {doubt}. Give each video one row, "
                    f"and in a path column its whole path from {folder}."
                )
            paths[video] = files[found[0]]
    if not paths:  # a disk that is not mounted must not empty the dataset
        raise InputError(
            f"None of the videos in {table} is in {folder}, such as "
            f"{next(iter(crowd.recordings.values())).file!r}. Give the folder that holds them."
        )
    return paths


def measure(
    crowd: Crowd, paths: Mapping[str, Path], ledger: Ledger, rules: Rules
) -> dict[str, Footage | Fault]:
    """An entry for every recording."""
    probes = probe_videos(paths.values())
    footage: dict[str, Footage | Fault] = {}
    untimed: dict[tuple[Path, tuple[int, ...]], dict[int, float]] = {}
    for video, recording in crowd.recordings.items():
        info = probes.get(paths[video]) if video in paths else None
        if not isinstance(info, VideoInfo):
            missing = Fault("missing", f"no video file matches {recording.file}")
            footage[video] = Fault("unreadable", info.reason) if info else missing
        elif info.digest in ledger.damaged:
            footage[video] = Fault("unreadable", ledger.damaged[info.digest])
        else:
            times = ledger.times.setdefault(info.digest, {})
            footage[video] = Footage(paths[video], info, times)
            marks = [m for m in crowd.marks.get(video, {}).values() if m and m.in_frames]
            frames = {int(n) for mark in marks for n in (mark.start, mark.end) if 0 <= n <= info.frames}
            if not rules.marked_fps and frames - times.keys():
                untimed[paths[video], tuple(sorted(frames))] = times
    failed = {}
    for job, found in run_isolated(
        _frame_times,
        list(untimed),
        allowed_seconds=lambda job: decoding_allowance(job[0]),
        description="Timing marked frames",
    ):
        if isinstance(found, Unreadable):
            failed[job[0]] = Fault("unreadable", found.reason)
        else:
            untimed[job].update(found)
    return footage | {video: failed[path] for video, path in paths.items() if failed and path in failed}


def _frame_times(job: tuple[Path, tuple[int, ...]]) -> dict[int, float]:
    """From the file's own clock: a phone's frames are not evenly spaced."""
    path, frames = job
    times = scan(path).times
    return {frame: round(float(times[frame]), 6) for frame in frames}
