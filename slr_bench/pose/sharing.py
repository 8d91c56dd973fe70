"""One extraction of a clip's keypoints for all the models that read it, whatever else they read."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from slr_bench.pose import extraction
from slr_bench.pose.keypoints import Keypoints

_found: ContextVar[dict[tuple, Keypoints]] = ContextVar("found")


@contextmanager
def sharing_keypoints() -> Iterator[None]:
    """In this block, and in this thread, `extracted` looks at each clip only once."""
    token = _found.set({})
    try:
        yield
    finally:
        _found.reset(token)


def extracted(path: Path, start_seconds: float, end_seconds: float | None, fps: float) -> Keypoints:
    found = _found.get({})
    key = path, start_seconds, end_seconds, path.is_dir() and fps  # a file keeps its own times
    if key not in found:
        found[key] = extraction.extract(path, start_seconds, end_seconds, fps)
    return found[key]._replace(points=found[key].points.copy())
