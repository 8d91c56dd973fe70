"""What the caches of frames, keypoints and glove tracks share: one file for each clip, made once."""

import io
import os
import zipfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Generic, NamedTuple, TypeVar

import numpy as np

from slr_bench.errors import InputError
from slr_bench.manifest import Sample
from slr_bench.storage import replacing, stamp, value_digest, writing_cache
from slr_bench.video.isolation import Unreadable, run_isolated
from slr_bench.video.probing import current_digest, decoding_allowance

Clip = TypeVar("Clip")


class Entry(NamedTuple):
    """A clip's place in a cache."""

    folder: Path
    key: object  # all else that decides its content, as JSON can hold it
    suffix: str

    @property
    def path(self) -> Path:
        name = value_digest(self.key)
        return self.folder / name[:2] / f"{name[2:32]}{self.suffix}"


class ClipCache(ABC, Generic[Clip]):
    """A file appears whole or not at all, holds what its name says, and is made again if it is damaged."""

    @abstractmethod
    def _entry(self, sample: Sample) -> Entry:
        """Its key holds `clip_key(sample)`."""

    @abstractmethod
    def _write(self, sample: Sample, file: BinaryIO) -> None: ...

    @abstractmethod
    def _read(self, path: Path) -> Clip:
        """Raises, with any error, unless the file is as it was written."""

    def _origins(self, sample: Sample) -> list[Path]:
        """The files that the clip is made from."""
        return [sample.path]

    def _is_current(self, sample: Sample) -> bool:
        """False if the sample's file no longer has the sample's digest."""
        return not sample.digest or current_digest(sample.path) in (sample.digest, None)

    def open(self, sample: Sample) -> Clip:
        path = self._entry(sample).path
        with suppress(Exception):  # not prepared, cleared meanwhile, or damaged in any way
            return self._read(path)
        return self._rebuilt(sample)

    def _rebuilt(self, sample: Sample) -> Clip:
        return self._read(self._store(sample))

    def _uncached(self, samples: Sequence[Sample]) -> list[Sample]:
        # Unlike Path.is_file, this does not raise for a folder that is closed to us.
        return [sample for sample in samples if not os.access(self._entry(sample).path, os.R_OK)]

    def _fill(
        self,
        samples: Sequence[Sample],
        description: str,
        allowed_seconds: Callable[[Sample], float] = lambda sample: decoding_allowance(sample.path),
    ) -> dict[str, str]:
        """Store the samples on all cores. Returns id -> reason for those that cannot be read."""
        outcomes = run_isolated(
            self._prepare_one, samples, allowed_seconds=allowed_seconds, description=description
        )
        return {sample.id: why.reason for sample, why in outcomes if isinstance(why, Unreadable)}

    def _prepare_one(self, sample: Sample) -> None:
        self._store(sample)

    def _store(self, sample: Sample) -> Path:
        with ExitStack() as writing, self._unchanged(sample):  # so the file gets its name after the check
            path = self._entry(sample).path
            writing.enter_context(writing_cache(path.parent))
            with writing.enter_context(replacing(path)).open("wb") as file:
                self._write(sample, file)
        return path

    @contextmanager
    def _unchanged(self, sample: Sample) -> Iterator[None]:
        """Raises if what the block reads is not what the sample names, before or after it."""
        stamps = {path: stamp(path) for path in self._origins(sample)}
        if not self._is_current(sample):
            raise _changed(sample.path)
        try:
            yield
        finally:  # also in place of the error from a file that is half written
            if changed := [path for path in stamps if stamp(path) != stamps[path]]:
                raise _changed(changed[0])


def _changed(path: Path) -> InputError:
    """It stops the command: a run is named after the bytes that were there when its dataset was loaded."""
    return InputError(
        f"{path} has changed since the dataset was loaded. "
        "Once nothing writes to it, repeat the command (in Python, load the dataset again)."
    )


def clip_key(sample: Sample) -> list[object]:
    """A sample's bytes, span and timing. One built by hand states no digest, so its file is asked."""
    if sample.digest:
        return list(sample.content)
    # Nor does it say whether its file starts late or is HDR, so its key must not be that of one that does.
    return [current_digest(sample.path) or str(sample.path.absolute()), *sample.content[1:], "unprobed"]


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    """An .npz file, each part checked first. `np.load` never reaches the checksum of a shrunken array."""
    with zipfile.ZipFile(path) as archive:
        parts = {name.removesuffix(".npy"): archive.read(name) for name in archive.namelist()}
    return {name: np.load(io.BytesIO(data)) for name, data in parts.items()}
