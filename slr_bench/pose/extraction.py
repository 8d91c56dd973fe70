"""Keypoints from pictures, by MediaPipe Holistic in a process of its own."""

import atexit
import os
import struct
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from slr_bench.errors import InputError
from slr_bench.pose import environment
from slr_bench.pose.keypoints import POINTS, Keypoints, Points
from slr_bench.video.cache import clip_pictures
from slr_bench.video.pictures import Pixels, fit_plane
from slr_bench.video.streams import UnreadableVideo

IDENTITY = f"v1-mediapipe{environment.MEDIAPIPE}"  # raise the version when a change alters any point
MAX_SIDE = 1280  # its networks see 256 pixels of the body and 224 of a hand
MIN_STEP_SECONDS = 1 / 40  # so 50 and 60 fps are halved


class _Stopped(InputError):
    def __init__(self, python: Path, cause: str) -> None:
        super().__init__(python, cause)
        self.python, self.cause = python, cause

    def __str__(self) -> str:
        return (
            f"MediaPipe stopped: {self.cause}. Repeat the command; if it stops again, mend or delete the "
            f"environment of {self.python}."
        )


class _Lost(UnreadableVideo):
    lasting = False  # MediaPipe's is the largest process, and so the first to be killed for memory


class Extractor:
    """Follows one signer through the frames of one video, given in order."""

    def __init__(self) -> None:
        self._python = environment.interpreter()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115  MediaPipe chatters; it is shown if it fails
        self._process = subprocess.Popen(
            [self._python, "-I", Path(__file__).with_name("holistic.py"), environment.MEDIAPIPE],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            start_new_session=True,  # Ctrl-C is for the parent; it leaves when its input closes
        )
        self.reset()

    def __call__(self, pixels: Pixels) -> Points:
        """uint8 [H, W, 3] RGB to float32 [75, 3], NaN where absent."""
        if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] != 3 or not pixels.size:
            raise InputError(f"The picture is {pixels.dtype} {list(pixels.shape)}. Give uint8 [H, W, 3].")
        if (scale := MAX_SIDE / max(pixels.shape)) < 1:
            width, height = (max(1, round(n * scale)) for n in pixels.shape[1::-1])
            pixels = fit_plane(pixels, keep=(1, 1), size=(width, height))
        return self._exchange(struct.pack("<II", *pixels.shape[:2]) + pixels.tobytes())

    def reset(self) -> None:
        """Forget the frames so far, before another video."""
        self._exchange(struct.pack("<II", 0, 0))

    def _exchange(self, message: bytes) -> Points:
        assert self._process.stdin
        assert self._process.stdout
        with suppress(BrokenPipeError):
            self._process.stdin.write(message)
            self._process.stdin.flush()
        reply = self._process.stdout.read(POINTS * 3 * 4)
        if len(reply) < POINTS * 3 * 4:
            self._log.seek(0)
            last = self._log.read().decode(errors="replace").strip().rpartition("\n")[2]
            self.close()
            raise _Stopped(self._python, last or f"exit code {self._process.returncode}")
        return np.frombuffer(reply, np.float32).reshape(POINTS, 3).copy()

    def close(self) -> None:
        if not self._log.closed:
            self._process.kill()
            with suppress(BrokenPipeError):
                self._process.communicate()
            self._log.close()


# Starting MediaPipe costs as much as a short clip. By process, as a forked child must not share the pipes.
_idle: dict[int, list[Extractor]] = defaultdict(list)


@atexit.register
def _close_idle() -> None:
    for extractor in _idle.pop(os.getpid(), []):
        extractor.close()


@contextmanager
def _borrowed(path: Path) -> Iterator[Extractor]:
    try:
        extractor = _idle[os.getpid()].pop()
    except IndexError:
        extractor = Extractor()
    try:
        yield extractor
        extractor.reset()
    except BaseException as error:
        extractor.close()
        if isinstance(error, _Stopped):  # it did start, so this costs one clip and not the run
            raise _Lost(path, f"MediaPipe stopped on it ({error.cause})") from None
        raise
    _idle[os.getpid()].append(extractor)


def extract(
    path: Path, start_seconds: float = 0.0, end_seconds: float | None = None, fps: float = 0.0
) -> Keypoints:
    """The keypoints of a span of a video, found from a fresh start."""
    pictures = clip_pictures(path, start_seconds, end_seconds, reader="pyav", fps=fps)
    picture = next(pictures)  # a file that is no video fails before MediaPipe starts
    with _borrowed(path) as extractor:
        rows, starts = [extractor(picture.pixels)], [picture.start]
        for picture in pictures:
            if picture.start - starts[-1] >= MIN_STEP_SECONDS:
                rows.append(extractor(picture.pixels))
                starts.append(picture.start)
    height, width = picture.pixels.shape[:2]
    return Keypoints(np.stack(rows), np.array([*starts, picture.end]) - starts[0], width / height)
