"""The frame cache: each clip decoded once, fitted to a small square and kept as one file of JPEG frames."""

import io
import mmap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np

from slr_bench.manifest import Sample
from slr_bench.video.clip_cache import ClipCache, Entry, clip_key
from slr_bench.video.forms import is_keypoint_file
from slr_bench.video.packing import Damaged, Frames, compress, decompress, pack, unpack
from slr_bench.video.pictures import Framing, Pixels
from slr_bench.video.reading import Picture, Reader, read_pictures
from slr_bench.video.streams import UnreadableVideo

MAX_CLIP_FRAMES = 36_000  # ten minutes at 60 fps
NO_VIDEO = "it has no video, which this model needs; keypoints alone serve only a pose model"
_VERSION = 2  # raise it when the files' layout or any pixel changes


@dataclass(frozen=True)
class FrameStore(ClipCache[Frames]):
    """The fitted frames of samples. Without a `root` there is no cache, and every read decodes the video."""

    framing: Framing
    reader: Reader
    quality: int
    root: Path | None

    @property
    def folder(self) -> Path:
        assert self.root is not None
        return self.root / f"v{_VERSION}-{self.framing.mode}{self.framing.side}-q{self.quality}-{self.reader}"

    def framing_for(self, sample: Sample) -> Framing:
        return self.framing

    def _entry(self, sample: Sample) -> Entry:
        return Entry(self.folder, [*clip_key(sample), *(self.framing_for(sample).square or ())], ".frames")

    def _write(self, sample: Sample, file: BinaryIO) -> None:
        span = sample.path, sample.start_seconds, sample.end_seconds
        pictures = clip_pictures(*span, reader=self.reader, framing=self.framing_for(sample), fps=sample.fps)
        pack(pictures, file, self.quality)

    def _read(self, path: Path) -> Frames:
        with path.open("rb") as file:
            return unpack(memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)))

    def prepare(self, samples: Sequence[Sample]) -> dict[str, str]:
        """Decode, on all cores, the samples that are not cached. Returns id -> reason for those that fail."""
        fresh = self._uncached(samples) if self.root else samples
        failed = {sample.id: NO_VIDEO for sample in fresh if not has_video(sample)}
        return failed | self._fill([sample for sample in fresh if sample.id not in failed], "Decoding videos")

    def _prepare_one(self, sample: Sample) -> None:
        (self._store if self.root else self.open)(sample)

    def open(self, sample: Sample) -> Frames:
        if self.root is None:
            with self._unchanged(sample):
                return self._decoded(
                    sample.path,
                    sample.start_seconds,
                    sample.end_seconds,
                    self.framing_for(sample),
                    sample.fps,
                )
        frames = super().open(sample)

        def read(index: int, rows: int | None = None) -> Pixels:
            nonlocal frames
            try:
                return frames.read(index, rows)
            except Damaged:  # each frame is checked as it is read
                frames = self._rebuilt(sample)
                return frames.read(index, rows)

        return Frames(frames.times, read)

    def open_once(
        self, path: Path, start_seconds: float = 0.0, end_seconds: float | None = None, fps: float = 0.0
    ) -> Frames:
        """The frames that `open` would give, compressed alike, with nothing kept on the disk."""
        return self._decoded(path, start_seconds, end_seconds, self.framing, fps)

    def _decoded(self, path: Path, start: float, end: float | None, framing: Framing, fps: float) -> Frames:
        pictures = clip_pictures(path, start, end, reader=self.reader, framing=framing, fps=fps)
        if self.root is None:
            pixels, starts, ends = zip(*pictures, strict=True)
            return Frames(np.array([*starts, ends[-1]]) - starts[0], lambda index, rows=None: pixels[index])
        packed = io.BytesIO()
        pack(pictures, packed, self.quality)
        return unpack(packed.getbuffer())

    def keep(self, pixels: Pixels) -> Callable[[], Pixels]:
        """One fitted frame, held as the cache would hold it."""
        if self.root is None:
            return lambda: pixels
        return partial(decompress, compress(pixels, self.quality))


def clip_pictures(
    path: Path,
    start: float,
    end: float | None,
    *,
    reader: Reader,
    framing: Framing | None = None,
    fps: float = 0.0,
) -> Iterator[Picture]:
    """`read_pictures`, for a span short enough to be one clip."""
    for count, picture in enumerate(read_pictures(path, start, end, reader=reader, framing=framing, fps=fps)):
        if count == MAX_CLIP_FRAMES:
            raise UnreadableVideo(path, f"the clip is over the limit of {MAX_CLIP_FRAMES} frames")
        yield picture


def has_video(sample: Sample) -> bool:
    return sample.path.exists() and not is_keypoint_file(sample.path)
