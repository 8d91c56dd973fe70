"""A file's video stream: its packets, and its frames with the time each is on screen."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream
from numpy.typing import NDArray

from slr_bench.errors import InputError
from slr_bench.stopping import leave_if_stopping

MAX_SIDE = 8192
_SEEK_AFTER_SECONDS = 2.0
_HEADER_SLACK_SECONDS = 0.25  # whole files' headers overstate their length by a few frames
# PyAV 18, the last for Python 3.11, raises on metadata that is not UTF-8. Later ones have no such option.
_LENIENT: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__.startswith("18.") else {}


class UnreadableVideo(InputError):
    lasting = True  # another try would fail too

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(path, reason)
        self.path, self.reason = path, reason

    def __str__(self) -> str:
        return f"Cannot read {self.path}: {self.reason}. Check the path, or fetch or export the file again."


class TimedFrame(NamedTuple):
    frame: av.VideoFrame
    start: float  # in seconds, on a player's clock
    end: float


@contextmanager
def open_stream(path: Path, *, threads: int = 1) -> Iterator[VideoStream]:
    """The main video stream. 0 threads is all cores. FFmpeg's errors in the block become UnreadableVideo."""
    if not path.is_file():
        raise UnreadableVideo(path, "it is a folder" if path.is_dir() else "there is no such file")
    if path.stat().st_size == 0:
        raise UnreadableVideo(path, "the file is empty")
    try:
        # Absolute, so that a name with a colon is not taken for an address.
        container = av.open(str(path.absolute()), "r", **_LENIENT)
    except av.FFmpegError as error:
        raise UnreadableVideo(path, _why_unopened(path, error)) from None
    with container:
        cover = av.stream.Disposition.attached_pic
        stream = next((s for s in container.streams.video if not s.disposition & cover), None)
        if stream is None:
            raise UnreadableVideo(path, "it has no video stream")
        if stream.codec_context is None:
            raise UnreadableVideo(path, "its codec is unknown")
        if longest_side(stream) > MAX_SIDE:
            raise UnreadableVideo(path, f"its frames are over the limit of {MAX_SIDE} pixels a side")
        stream.codec_context.thread_count = threads
        try:
            yield stream
        except av.FFmpegError as error:
            raise UnreadableVideo(path, f"it is damaged part-way ({error.strerror})") from None


def longest_side(stream: VideoStream) -> int:
    """In stored pixels."""
    return max(stream.codec_context.width, stream.codec_context.height)


def _why_unopened(path: Path, error: av.FFmpegError) -> str:
    if isinstance(error, PermissionError):
        return "permission to read it is denied"
    with path.open("rb") as file:
        head = file.read(64)
    if head.lstrip().startswith(b"<"):
        return "it is a web page saved under a video's name"
    if head[4:8] == b"ftyp":
        return "the MP4 has no index, as after an interrupted download or recording"
    return f"it is not a video ({error.strerror})"


def _container(stream: VideoStream) -> InputContainer:
    assert isinstance(stream.container, InputContainer)
    return stream.container


def _packets(path: Path, stream: VideoStream) -> Iterator[av.Packet]:
    """The stream's packets. FFmpeg ends a file that was cut short without an error, so look for that."""
    container = _container(stream)
    own = stream.duration is not None  # otherwise the stated duration is the longest stream's
    stated = (stream.duration or 0) * _tick(stream) if own else (container.duration or 0) / av.time_base
    ends: dict[int, int] = {}  # by stream, in its own ticks
    for packet in container.demux(stream) if own else container.demux():
        leave_if_stopping()
        if packet.size and (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
            ends[packet.stream_index] = max(ends.get(packet.stream_index, 0), stamp + (packet.duration or 0))
        if packet.stream.index == stream.index:
            if packet.is_corrupt:
                raise UnreadableVideo(path, "it breaks off part-way, as after an interrupted download")
            yield packet
    reached = max((end * _tick(container.streams[index]) for index, end in ends.items()), default=None)
    if reached is not None and reached + _frame_seconds(stream) < stated - _HEADER_SLACK_SECONDS:
        raise UnreadableVideo(path, f"it breaks off after {reached:.1f} of {stated:.1f} seconds")


def _tick(stream: av.stream.Stream) -> float:
    return float(stream.time_base or 1)


def _frame_seconds(stream: VideoStream) -> float:
    return float(1 / (stream.guessed_rate or stream.average_rate or 25))


class _Clock:
    """One stream's times. PyAV makes new objects at each look at a stream, so it is asked once."""

    def __init__(self, stream: VideoStream) -> None:
        self._tick, self._frame = _tick(stream), _frame_seconds(stream)
        self._avi = stream.container.format.name == "avi"
        self._zero = (_container(stream).start_time or 0) / av.time_base  # where the earliest stream begins
        self._waited: float | None = None
        self.keyed: float | None = None  # the start of the first key frame's packet

    def start(self, item: av.Packet | av.VideoFrame, previous: float | None) -> float:
        # AVI stores no presentation times, and raw streams store no times at all.
        stamp = item.dts if self._avi else item.pts
        if stamp is None:
            return 0.0 if previous is None else previous + self._frame
        return stamp * self._tick

    def held(self, last: av.Packet | av.VideoFrame) -> float:
        """How long the last frame stays on screen."""
        return last.duration * self._tick if last.duration and not self._avi else self._frame

    def await_key(self, packet: av.Packet) -> None:
        """Give it each packet until `keyed` is known."""
        self._waited = self.start(packet, self._waited)
        self.keyed = self._waited if packet.is_keyframe else None

    def opening(self, first: TimedFrame) -> float:
        """When the first frame that could be decoded is shown, on the packets' clock."""
        if self._avi or first.frame.pts is None:  # such a frame does not tell which packet it came from
            return (self.keyed if first.frame.key_frame else None) or self._zero
        return first.start

    def lead(self, opening: float) -> float:
        """How long a player has run by then. Less than a frame is only the padding of a sound encoder."""
        return round(opening - self._zero, 6) if opening - self._zero > 0.9 * self._frame else 0.0


class Timeline(NamedTuple):
    times: NDArray[np.float64]  # each shown frame's start, from 0, and then the video's end
    hidden: int = 0  # frames that an edit list hides
    lead: float = 0.0  # the seconds that a player counts before the first frame


def scan(path: Path, visit: Callable[[av.Packet], None] | None = None) -> Timeline:
    """Time every frame from the packets alone, which is far cheaper than decoding. `visit` sees each one."""
    starts: list[float] = []
    hidden, end = 0, -np.inf
    with open_stream(path) as stream:
        clock = _Clock(stream)
        for packet in _packets(path, stream):
            if visit and packet.size:
                visit(packet)
            if packet.is_discard:
                hidden += 1
            elif packet.size:
                if not starts:
                    clock.await_key(packet)
                starts.append(clock.start(packet, starts[-1] if starts else None))
                end = max(end, starts[-1] + clock.held(packet))
    if starts and clock.keyed != min(starts):  # cut between key frames: only the decoder knows what is lost
        with open_stream(path) as stream:
            clock = _Clock(stream)
            first = next(_frames(path, stream, clock), None)
        opening = clock.opening(first) if first else np.inf
        starts = [start for start in starts if start > opening - 1e-6]
    if not starts:
        raise UnreadableVideo(path, "it has no frames")
    return Timeline(np.array([*sorted(starts), end]) - min(starts), hidden, clock.lead(min(starts)))


def _frames(path: Path, stream: VideoStream, clock: _Clock) -> Iterator[TimedFrame]:
    """From the current position on, in the file's own clock. A frame ends where the next one starts."""
    last, start = None, None
    for packet in _packets(path, stream):
        if clock.keyed is None:
            clock.await_key(packet)
        try:
            frames = packet.decode()
        except av.FFmpegError:
            if last is None and clock.keyed is None:  # it depends on a frame that was cut off
                continue
            raise
        for frame in frames:
            assert isinstance(frame, av.VideoFrame)
            now = clock.start(frame, start)
            if last is not None and start is not None:
                now = max(now, start)
                yield TimedFrame(last, start, now)
            last, start = frame, now
    if last is not None and start is not None:
        yield TimedFrame(last, start, start + clock.held(last))


def timed_frames(path: Path, stream: VideoStream, *, start_seconds: float = 0.0) -> Iterator[TimedFrame]:
    """Frames in the order shown, beginning at or before `start_seconds`, or else with the first."""
    clock = _Clock(stream)
    frames = _frames(path, stream, clock)
    first = next(frames, None)
    if first is None:
        raise UnreadableVideo(path, "it has no frames")
    origin = first.start - clock.lead(clock.opening(first))
    # Only these containers have an index that always leads to a key frame before the time asked for.
    indexed = stream.container.format.name.startswith(("mov", "matroska"))
    if indexed and origin + start_seconds > first.start + _SEEK_AFTER_SECONDS:
        # A second early, since frames shown before a key frame may depend on the group before it.
        _container(stream).seek(int((origin + start_seconds - 1) / _tick(stream)), stream=stream)
        frames = _frames(path, stream, clock)
    else:
        frames = chain([first], frames)
    for frame, start, end in frames:
        yield TimedFrame(frame, start - origin, end - origin)
