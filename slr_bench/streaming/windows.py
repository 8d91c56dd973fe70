"""Cutting an endless video into the overlapping windows that a model scores.

Models learn from clips trimmed to one sign, and give confident nonsense for half a sign or for none. So
windows slide only within a movement, from one pause to the next, and a short movement is a single window.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from slr_bench.streaming.motion import MotionDetector
from slr_bench.video.pictures import Pixels
from slr_bench.video.reading import Picture

Kept = TypeVar("Kept")

_SHORTEST_SECONDS = 0.25  # anything briefer is a blink or a twitch
_LONGEST_FRAME_SECONDS = 0.2  # a frame that stays longer, as after a camera's stall, has stopped moving
_ROUNDING_SECONDS = 1e-3


class Window(NamedTuple, Generic[Kept]):
    times: NDArray[np.float64]  # each frame's start and then the window's end, on the video's clock
    frames: list[Kept]
    movement: int  # windows with the same number have no pause between them
    last: bool  # of its movement


class _Frame(NamedTuple, Generic[Kept]):
    kept: Kept
    start: float
    end: float
    moving: bool


class Windower(Generic[Kept]):
    """Holds at most a window and a pause of frames, each as `keep` returns it. Times are in seconds."""

    def __init__(
        self, keep: Callable[[Pixels], Kept], *, length: float, hop: float, pause: float, motion: float
    ) -> None:
        self._keep, self._length, self._hop, self._pause = keep, length, hop, pause
        self._detector = MotionDetector(motion)
        self._frames: deque[_Frame[Kept]] = deque()  # of the current movement
        self._movement = 0
        self._moved_until = self._due = 0.0
        self._begun = False  # whether this movement has given a window, and so owes a last one

    def add(self, picture: Picture) -> list[Window[Kept]]:
        """The windows that this picture completes."""
        return list(self._advance(self._detector.add(picture)))

    def finish(self) -> list[Window[Kept]]:
        return [*self._advance(self._detector.finish()), *self._close()]

    def over(self, pictures: Iterable[Picture]) -> Iterator[Window[Kept]]:
        for picture in pictures:
            yield from self.add(picture)
        yield from self.finish()

    def _advance(self, judged: list[tuple[Picture, bool]]) -> Iterator[Window[Kept]]:
        for (pixels, start, until), moving in judged:
            end = min(until, start + _LONGEST_FRAME_SECONDS)
            if start - self._moved_until >= self._pause - _ROUNDING_SECONDS:
                yield from self._close()
            if not self._frames:
                if not moving:
                    continue
                self._due, self._begun = start + self._length, False
            self._frames.append(_Frame(self._keep(pixels), start, end, moving))
            if not moving:
                continue
            self._moved_until = end
            while len(self._frames) > 1 and self._frames[0].start < end - self._length - _ROUNDING_SECONDS:
                self._frames.popleft()
            if end >= self._due - _ROUNDING_SECONDS:
                self._due, self._begun = max(self._due + self._hop, end), True
                yield self._window(last=False)

    def _close(self) -> Iterator[Window[Kept]]:
        while self._frames and not self._frames[-1].moving:
            self._frames.pop()
        if self._frames:
            window = self._window(last=True)
            moving = sum(frame.end - frame.start for frame in self._frames if frame.moving)
            self._frames.clear()
            self._movement += 1
            if self._begun or moving >= _SHORTEST_SECONDS:
                yield window

    def _window(self, *, last: bool) -> Window[Kept]:
        frames = self._frames
        times = np.array([*(frame.start for frame in frames), frames[-1].end])
        return Window(times, [frame.kept for frame in frames], self._movement, last)
