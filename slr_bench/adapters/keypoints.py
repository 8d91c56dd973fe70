"""Probing a dataset whose clips may be keypoints without any video, or may state no rate."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from statistics import median_low

from slr_bench.errors import InputError
from slr_bench.manifest import Sample
from slr_bench.pose.readers import is_keypoint_file
from slr_bench.pose.sources import Source, find_sources, probe_keypoints
from slr_bench.storage import value_digest
from slr_bench.video.probing import Unreadable, VideoInfo, probe_videos


def probe_clips(
    samples: Iterable[Sample],
    keypoints: Path | None,
    *,
    stated: float | None = None,
    fps: float | None = None,
) -> dict[Path, VideoInfo | Unreadable]:
    """As `probe_videos`. Keypoints stand in where a path is a keypoint file or its video is missing.

    A clip with no rate gets the dataset's `stated` one, or else the user's `fps`, or else the other clips'.
    """
    samples = list(samples)
    is_points = {path: is_keypoint_file(path) for path in dict.fromkeys(sample.path for sample in samples)}
    found = probe_keypoints(path for path in is_points if is_points[path])
    found |= probe_videos(path for path in is_points if not is_points[path])
    sources = find_sources(samples, keypoints) if keypoints else {}
    videoless = [
        (s, src) for s in samples if s.path not in found and isinstance(src := sources.get(s.id), Source)
    ]
    probes = probe_keypoints(source.path for _, source in videoless)
    rates = [i.fps for i in (*found.values(), *probes.values()) if isinstance(i, VideoInfo) and i.timed]
    usual = round(median_low(rates), 3) if rates else None

    def timed(info: VideoInfo, sample: Sample, source: Source) -> VideoInfo:
        if info.timed:
            return info
        # Ready-cut keypoints need no rate to be found in their recording.
        cut = source.covers == "recording" and sample.span != (0, None) and not stated
        if cut and not (sample.fps or fps):
            raise InputError(
                f"{source.path} states no frame rate, or an impossible one, so a span in seconds cannot be "
                "found in it. Set dataset.fps to the rate at which it was recorded."
            )
        rate = sample.fps or stated or fps or usual or info.fps
        return info.at_rate(rate) if cut or rate != info.fps else info

    for sample in samples:
        if isinstance(info := found.get(sample.path), VideoInfo) and not info.timed:
            found[sample.path] = timed(info, sample, Source(sample.path, "recording"))
    parts: dict[Path, list[VideoInfo]] = defaultdict(list)
    for sample, source in videoless:
        info = probes.get(source.path)
        if isinstance(info, Unreadable):
            found[sample.path] = Unreadable(f"{source.path}: {info.reason}")
        elif info:
            info = timed(info, sample, source)
            if source.covers != "recording":  # the missing recording reaches at least to this clip's end
                seconds = max(info.seconds, sample.end_seconds or sample.start_seconds + info.seconds)
                info = info._replace(seconds=seconds, frames=round(seconds * info.fps))
            parts[sample.path].append(info)
    for path, infos in parts.items():
        whole = max(infos, key=lambda info: info.seconds)
        if len(digests := sorted({info.digest for info in infos})) > 1:
            pictures = sorted({info.pictures for info in infos})
            whole = whole._replace(digest=value_digest(digests), pictures=value_digest(pictures))
        found[path] = whole
    return found


def untimed_note(probes: Mapping[Path, VideoInfo | Unreadable]) -> list[str]:
    """For a dataset that was given no rate."""
    untimed = {path: info for path, info in probes.items() if isinstance(info, VideoInfo) and not info.timed}
    if not untimed:
        return []
    names, rate = [f"{path.parent.name}/{path.name}" for path in untimed], next(iter(untimed.values())).fps
    return [
        f"{len(untimed):,} clips state no frame rate, or an impossible one, and are timed at {rate:g} fps. "
        f"dataset.fps gives another: {', '.join(names[:5])}{', ...' * (len(names) > 5)}"
    ]


def on_both_clocks(sample: Sample, lead: float, *, counted_in_frames: bool) -> Sample:
    """With a player's times, and with `frame_span` if the first frame comes `lead` seconds late."""
    start, end = sample.span
    if not (counted_in_frames and lead) or (start, end) == (0, None):
        return sample.starting_late(lead)
    return sample._replace(
        start_seconds=start + lead, end_seconds=end and end + lead, frame_span=(start, end)
    )
