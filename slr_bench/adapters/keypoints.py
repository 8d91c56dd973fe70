"""Probing a dataset whose clips may be keypoints without any video."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from slr_bench.manifest import Sample
from slr_bench.pose.readers import is_keypoint_file
from slr_bench.pose.sources import Source, find_sources, probe_keypoints
from slr_bench.storage import value_digest
from slr_bench.video.probing import Unreadable, VideoInfo, probe_videos


def probe_clips(samples: Iterable[Sample], keypoints: Path | None) -> dict[Path, VideoInfo | Unreadable]:
    """As `probe_videos`. Keypoints stand in where a path is a keypoint file or its video is missing."""
    samples = list(samples)
    is_points = {path: is_keypoint_file(path) for path in dict.fromkeys(sample.path for sample in samples)}
    found = probe_keypoints(path for path in is_points if is_points[path])
    found |= probe_videos(path for path in is_points if not is_points[path])
    if keypoints is None:
        return found

    sources = find_sources(samples, keypoints)
    videoless = [
        (s, src) for s in samples if s.path not in found and isinstance(src := sources[s.id], Source)
    ]
    probes = probe_keypoints(source.path for _, source in videoless)
    parts: dict[Path, list[VideoInfo]] = defaultdict(list)
    for sample, source in videoless:
        info = probes.get(source.path)
        if isinstance(info, Unreadable):
            found[sample.path] = Unreadable(f"{source.path}: {info.reason}")
        elif info:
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
