"""Reading a time span of a video, with PyAV or decord, or of a folder of frames."""

import math
import os
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

import numpy as np
from av.video.stream import VideoStream

from slr_bench.errors import InputError
from slr_bench.stopping import leave_if_stopping
from slr_bench.video.forms import USUAL_FPS
from slr_bench.video.frame_folders import FrameFolder
from slr_bench.video.pictures import Display, Framing, Pixels
from slr_bench.video.streams import Timeline, UnreadableVideo, open_stream, scan, timed_frames

MAX_VIDEO_BYTES = 16 * 2**30  # of one array from read_video: 90 seconds of Full HD at 30 fps

Reader = Literal["pyav", "decord"]
Time = TypeVar("Time", float, np.ndarray)


class Picture(NamedTuple):
    pixels: Pixels  # [H, W, 3] RGB
    start: float  # in seconds, on a player's clock
    end: float


def read_video(
    path: str | os.PathLike[str],
    *,
    start_seconds: float = 0.0,
    end_seconds: float | None = None,
    reader: Reader = "pyav",
    fps: float = USUAL_FPS,
) -> Pixels:
    """Every frame of a span as a player shows it: uint8 [T, H, W, 3], RGB, upright, with square pixels.

    `fps` times a folder of frames. A file keeps its own times.
    """
    if not 0 < fps < math.inf:
        raise InputError(f"fps is {fps!r}. Give frames a second, above 0.")
    pixels = bytearray()  # grows in place, where stacking a list would need twice the memory
    for picture in read_pictures(Path(path), start_seconds, end_seconds, reader=reader, threads=0, fps=fps):
        if len(pixels) + picture.pixels.nbytes > MAX_VIDEO_BYTES:
            raise InputError(
                f"{path} decodes to over {MAX_VIDEO_BYTES >> 30} GiB. "
                "Read it in parts, with start_seconds and end_seconds."
            )
        pixels += picture.pixels.data
    return np.frombuffer(pixels, np.uint8).reshape(-1, *picture.pixels.shape)


def read_pictures(
    path: Path,
    start_seconds: float,
    end_seconds: float | None,
    *,
    reader: Reader,
    framing: Framing | None = None,
    threads: int = 1,
    fps: float = 0.0,
) -> Iterator[Picture]:
    """The frames whose middle moment on screen lies in [start, end); at least one. 0 threads means all cores.

    So frames 10 to 19 of a 25 fps file are the span 0.4 to 0.8, however the file rounds its times.
    """
    readers = {"pyav": _with_pyav, "decord": _with_decord}
    if reader not in readers:
        raise InputError(f"There is no reader {reader!r}. Choose pyav or decord.")
    end = math.inf if end_seconds is None else end_seconds
    picture = None
    square = framing and framing.square
    whole = None if square else framing
    with ExitStack() as stack:
        if path.is_dir():
            pictures = _from_folder(FrameFolder(path, fps), start_seconds, end, whole)
        else:
            stream = stack.enter_context(open_stream(path, threads=threads))
            pictures = readers[reader](path, stream, start_seconds, end, whole)
        for picture in pictures:
            yield (
                picture._replace(pixels=square.cut(picture.pixels, framing.side))
                if framing and square
                else picture
            )
    if picture is None:
        raise UnreadableVideo(path, f"it has no frame between {start_seconds:g} and {end:g} seconds")


def timeline(path: Path, fps: float = 0.0) -> Timeline:
    return Timeline(FrameFolder(path, fps).times) if path.is_dir() else scan(path)


def middle(start: Time, end: Time) -> Time:
    return 0.501 * start + 0.499 * end  # just early, so that a bound on the exact middle falls one way always


def _from_folder(folder: FrameFolder, start: float, end: float, framing: Framing | None) -> Iterator[Picture]:
    times = folder.times
    for index in range(*np.searchsorted(middle(times[:-1], times[1:]), [start, end])):
        leave_if_stopping()
        pixels = folder.picture(index)
        yield Picture(framing.fitted(pixels) if framing else pixels, *times[index : index + 2].tolist())


def _with_pyav(
    path: Path, stream: VideoStream, start: float, end: float, framing: Framing | None
) -> Iterator[Picture]:
    display = None
    for frame, since, until in timed_frames(path, stream, start_seconds=start):
        if middle(since, until) >= end:
            return
        if middle(since, until) >= start:
            display = display or Display(stream, frame)
            yield Picture(display.picture(frame, framing), since, until)


def _with_decord(
    path: Path, stream: VideoStream, start: float, end: float, framing: Framing | None
) -> Iterator[Picture]:
    """decord returns wrong frames without an error for some files, so those are refused first."""
    try:
        import decord
    except ImportError:
        raise InputError("decord is not installed. Install slr-bench[decord], or use reader=pyav.") from None

    def refuse(cause: str) -> InputError:
        return InputError(f"decord cannot be trusted with {path}: {cause}. Use reader=pyav.")

    times, hidden, lead = scan(path)
    times = times + lead
    first = next(timed_frames(path, stream)).frame
    display = Display(stream, first)
    if hidden:
        raise refuse("it has an edit list, whose hidden frames decord counts")
    if not display.as_stored:
        raise refuse("it is rotated or its pixels are not square")
    if display.is_hdr:
        raise refuse("it is HDR, which decord does not tone-map")
    try:
        video = decord.VideoReader(str(path.absolute()), num_threads=stream.codec_context.thread_count)
        if len(video) != len(times) - 1:
            raise refuse(f"decord counts {len(video)} frames where a player shows {len(times) - 1}")
        if np.abs(video[0].asnumpy().astype(np.int16) - display.picture(first, None)).mean() > 2:
            raise refuse("decord gives other colours than a player")
        for index in range(len(video)):
            leave_if_stopping()
            if start <= middle(times[index], times[index + 1]) < end:
                pixels = video[index].asnumpy()
                yield Picture(framing.fitted(pixels) if framing else pixels, times[index], times[index + 1])
    except (decord.DECORDError, RuntimeError):
        raise refuse(f"it cannot decode {stream.codec_context.name} in this container") from None
