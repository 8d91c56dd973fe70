"""The keypoint cache: each sample's points, extracted or read once and kept as one .npz file."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from slr_bench.console import console
from slr_bench.manifest import Sample
from slr_bench.pose import environment, extraction, sources
from slr_bench.pose.keypoints import BODY, LEFT_HAND, RIGHT_HAND, Keypoints, at_rate, seen
from slr_bench.pose.readers import is_keypoint_file, save_npz
from slr_bench.pose.sharing import extracted
from slr_bench.pose.sources import Recording, Source, find_source, find_sources
from slr_bench.storage import cache_path, stamp, value_digest
from slr_bench.video.clip_cache import ClipCache, Entry, clip_key, read_arrays
from slr_bench.video.isolation import Unreadable
from slr_bench.video.probing import VideoInfo, decoding_allowance, probe_videos
from slr_bench.video.streams import UnreadableVideo

_SLOWEST_EXTRACTION = 60  # seconds for each second of video, after which it counts as hung


class _Sightings(NamedTuple):
    """A clip's length, and how many of its frames show each part."""

    seconds: float
    frames: int
    body: int
    hand: int
    left: int
    right: int

    @property
    def anybody(self) -> bool:
        return bool(self.body or self.hand)


_counted: dict[str, _Sightings] = {}  # by cache file, whose name changes whenever its points do


@dataclass(frozen=True)
class KeypointStore(ClipCache[Keypoints]):
    """The keypoints of samples: ready-made ones under `source`, or with None extracted from the videos."""

    source: Path | None

    def prepare(self, samples: Sequence[Sample]) -> dict[str, str]:
        """Fill the cache on all cores, and print the detection rates. Returns id -> reason for failures."""
        found = find_sources(samples, self.source)
        failed = {id_: why.reason for id_, why in found.items() if isinstance(why, Unreadable)}
        fresh = self._uncached([sample for sample in samples if sample.id not in failed])
        videos = probe_videos(s.path for s in fresh if not is_keypoint_file(s.path))
        if extracting := any(found[sample.id] is None for sample in fresh):
            environment.interpreter()  # built once, before the workers need it

        def allowed_seconds(sample: Sample) -> float:
            if found[sample.id] is None and isinstance(info := videos.get(sample.path), VideoInfo):
                seconds = (sample.end_seconds or info.seconds) - sample.start_seconds
                return decoding_allowance(sample.path) + _SLOWEST_EXTRACTION * seconds
            return 600

        fresh.sort(key=lambda sample: sample.path)  # a recording's file is then read once
        failed |= self._fill(fresh, f"{'Finding' if extracting else 'Reading'} keypoints", allowed_seconds)
        if usable := [sample for sample in samples if sample.id not in failed]:
            console.print(_summary(self, usable))
        return failed

    def open_once(
        self,
        path: str | os.PathLike[str],
        start_seconds: float = 0.0,
        end_seconds: float | None = None,
        fps: float = 0.0,
    ) -> Keypoints:
        """A span of a video or of a keypoint file, with nothing kept on the disk."""
        path = Path(path)
        if is_keypoint_file(path):
            keypoints = sources.read_part(
                Source(path, "recording"), start_seconds, end_seconds, Recording(fps=fps)
            )
            return keypoints._replace(points=keypoints.points.copy())  # the last file read is remembered
        return extracted(path, start_seconds, end_seconds, fps)

    def digest(self, samples: Sequence[Sample]) -> str:
        """Changes with the keypoint files' bytes and with the extractor; not with paths."""
        found = find_sources(samples, self.source)
        probes = sources.probe_keypoints(s.path for s in found.values() if isinstance(s, Source))
        videos = probe_videos(s.path for s in samples if self.source and not is_keypoint_file(s.path))

        def origin(sample: Sample) -> object:
            source = found[sample.id]
            if source is None:
                return [extraction.IDENTITY, clip_key(sample)[0]]
            if isinstance(source, Source) and isinstance(info := probes.get(source.path), VideoInfo):
                video = videos.get(sample.path)
                retimed = isinstance(video, VideoInfo) and sources.follows_video(source.path, info, video)
                changes = filter(None, (info.mended, "retimed" * retimed))
                return [sources.VERSION, info.digest, source.covers, *changes]
            return None

        return value_digest({s.id: [origin(s), *s.content[1:]] for s in samples})[:16]

    def without_person(self, samples: Sequence[Sample]) -> list[str]:
        """The ids of the clips in whose keypoints nobody was found. After `prepare` it reads no file."""
        return [sample.id for sample in samples if not self._sightings(sample).anybody]

    def _sightings(self, sample: Sample) -> _Sightings:
        if (path := str(self._entry(sample).path)) not in _counted:
            points, times, _ = self.open(sample)
            body, left, right = (seen(points, part) for part in (BODY, LEFT_HAND, RIGHT_HAND))
            counts = (int(frames.sum()) for frames in (body, left | right, left, right))
            _counted[path] = _Sightings(float(times[-1]), len(points), *counts)
        return _counted[path]

    def _source(self, sample: Sample) -> Source | None:
        source = find_source(sample, self.source)
        if isinstance(source, Unreadable):
            raise UnreadableVideo(sample.path, source.reason)
        return source

    def _entry(self, sample: Sample) -> Entry:
        if (source := self._source(sample)) is None:
            folder = cache_path("keypoints") / f"extracted-{extraction.IDENTITY}"
            return Entry(folder, [None, *clip_key(sample)], ".npz")
        origin = [str(source.path.absolute()), stamp(source.path), source.covers]
        return Entry(sources.read_folder(), [origin, *clip_key(sample)], ".npz")

    def _origins(self, sample: Sample) -> list[Path]:
        return [sample.path, source.path] if (source := self._source(sample)) else [sample.path]

    def _read(self, path: Path) -> Keypoints:
        arrays = read_arrays(path)
        evenly = at_rate(
            arrays["landmarks"].astype(np.float32), arrays["fps"].item(), arrays["aspect"].item()
        )
        return evenly._replace(times=arrays["times"])

    def _write(self, sample: Sample, file: BinaryIO) -> None:
        if source := self._source(sample):
            is_video = source.path != sample.path and sample.path.exists()
            video = probe_videos([sample.path])[sample.path] if is_video else None
            recording = Recording(fps=sample.fps)
            if isinstance(video, VideoInfo):
                recording = Recording(
                    sample.path, video if video.timed or not sample.fps else video.at_rate(sample.fps)
                )
                sample = sample.starting_late(video.lead)
            keypoints = sources.read_part(source, *sample.span, recording)
        else:
            keypoints = extraction.extract(sample.path, sample.start_seconds, sample.end_seconds, sample.fps)
        save_npz(file, keypoints)


def _summary(store: KeypointStore, samples: Sequence[Sample]) -> str:
    counts = np.zeros(5)
    odd: dict[str, list[str]] = defaultdict(list)
    for sample in samples:
        clip = store._sightings(sample)
        counts += [clip.frames, clip.body, clip.hand, clip.left, clip.right]
        if not clip.hand:
            odd["with no hand" if clip.anybody else "with no person"].append(sample.id)
        if sample.seconds and abs(clip.seconds - sample.seconds) > 0.5 + 0.2 * sample.seconds:
            odd["whose keypoints are much longer or shorter than they are"].append(sample.id)
    shares = counts[1:] / counts[0]
    return (
        f"Keypoints of {len(samples):,} clip{'s' * (len(samples) > 1)}: a body in {shares[0]:.1%} of frames, "
        f"a hand in {shares[1]:.1%} (left {shares[2]:.1%}, right {shares[3]:.1%})."
    ) + "".join(f"\n  Clips {kind}: {len(ids):,}, such as {ids[0]}" for kind, ids in odd.items())
