"""The frame cache: each clip decoded once, fitted to a small square and kept as one file of JPEG frames."""

import io
import mmap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from slr_bench.manifest import Sample
from slr_bench.storage import replacing, value_digest
from slr_bench.video.isolation import Unreadable, run_isolated
from slr_bench.video.packing import Damaged, Frames, compress, decompress, pack, unpack
from slr_bench.video.pictures import Framing, Pixels
from slr_bench.video.probing import KEYPOINT_SUFFIXES, decoding_allowance
from slr_bench.video.reading import Picture, Reader, read_pictures
from slr_bench.video.streams import UnreadableVideo

MAX_CLIP_FRAMES = 36_000  # ten minutes at 60 fps
NO_VIDEO = "it has no video, which this model needs; keypoints alone serve only a pose model"
_VERSION = 2  # raise it when the files' layout or any pixel changes


@dataclass(frozen=True)
class FrameStore:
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

    def _path(self, sample: Sample) -> Path:
        square = self.framing_for(sample).square or ()
        key = value_digest([sample.digest, sample.start_seconds, sample.end_seconds, *square])
        return self.folder / key[:2] / f"{key[2:32]}.frames"

    def prepare(self, samples: Sequence[Sample]) -> dict[str, str]:
        """Decode, on all cores, the samples that are not cached. Returns id -> reason for those that fail."""
        fresh = [sample for sample in samples if self.root is None or not self._path(sample).exists()]
        failed = {sample.id: NO_VIDEO for sample in fresh if not has_video(sample)}
        outcomes = run_isolated(
            self._store,
            [sample for sample in fresh if sample.id not in failed],
            allowed_seconds=lambda sample: decoding_allowance(sample.path),
            description="Decoding videos",
        )
        return failed | {sample.id: why.reason for sample, why in outcomes if isinstance(why, Unreadable)}

    def _store(self, sample: Sample) -> None:
        if self.root is None:
            self.open(sample)
            return
        path = self._path(sample)
        path.parent.mkdir(parents=True, exist_ok=True)
        span = sample.path, sample.start_seconds, sample.end_seconds
        with replacing(path) as temporary, temporary.open("wb") as file:
            pack(
                clip_pictures(*span, reader=self.reader, framing=self.framing_for(sample)), file, self.quality
            )

    def open(self, sample: Sample) -> Frames:
        if self.root is None:
            return self._decoded(
                sample.path, sample.start_seconds, sample.end_seconds, self.framing_for(sample)
            )
        path = self._path(sample)

        def rebuilt() -> Frames:
            self._store(sample)
            return _mapped(path)

        try:
            frames = _mapped(path)
        except (FileNotFoundError, ValueError, Damaged):  # an empty file cannot be mapped
            frames = rebuilt()

        def read(index: int, rows: int | None = None) -> Pixels:
            nonlocal frames
            try:
                return frames.read(index, rows)
            except Damaged:
                frames = rebuilt()
                return frames.read(index, rows)

        return Frames(frames.times, read)

    def open_once(self, path: Path, start_seconds: float = 0.0, end_seconds: float | None = None) -> Frames:
        """The frames that `open` would give, compressed alike, with nothing kept on the disk."""
        return self._decoded(path, start_seconds, end_seconds, self.framing)

    def _decoded(self, path: Path, start: float, end: float | None, framing: Framing) -> Frames:
        pictures = clip_pictures(path, start, end, reader=self.reader, framing=framing)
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
    path: Path, start: float, end: float | None, *, reader: Reader, framing: Framing | None = None
) -> Iterator[Picture]:
    """`read_pictures`, for a span short enough to be one clip."""
    for count, picture in enumerate(read_pictures(path, start, end, reader=reader, framing=framing)):
        if count == MAX_CLIP_FRAMES:
            raise UnreadableVideo(path, f"the clip is over the limit of {MAX_CLIP_FRAMES} frames")
        yield picture


def has_video(sample: Sample) -> bool:
    return sample.path.is_file() and sample.path.suffix.lower() not in KEYPOINT_SUFFIXES


def _mapped(path: Path) -> Frames:
    with path.open("rb") as file:
        return unpack(memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)))
