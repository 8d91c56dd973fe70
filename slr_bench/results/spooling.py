"""Scores that wait on disk until they are saved: all of ASL Citizen's would take 0.5 GB of memory."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from slr_bench.results.calibration import Scores


class _Spool(Mapping[str, Scores]):
    def __init__(self, file: IO[bytes], scores: Iterable[tuple[str, Scores]]) -> None:
        self._file = file
        self._places = {clip: (file.tell(), file.write(row.astype(np.float32).data)) for clip, row in scores}

    def __getitem__(self, clip: str) -> Scores:
        start, size = self._places[clip]
        self._file.seek(start)
        return np.frombuffer(self._file.read(size), np.float32)

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)


@contextmanager
def spooled(scores: Iterable[tuple[str, Scores]], folder: Path) -> Iterator[Mapping[str, Scores]]:
    """By id. The file is in `folder`, since the system's temporary one may itself be memory."""
    with tempfile.TemporaryFile(dir=folder) as file:
        yield _Spool(file, scores)


class Rows(Sequence[Scores]):
    """A table whose rows are looked up only when they are wanted."""

    def __init__(self, scores: Mapping[str, Scores], keys: Sequence[str]) -> None:
        self._scores, self._keys = scores, keys

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self._scores[key] for key in self._keys[index]]
        return self._scores[self._keys[index]]

    def __len__(self) -> int:
        return len(self._keys)
