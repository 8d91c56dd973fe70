"""From the scores of overlapping windows to timed glosses: smoothing, a threshold, and merging."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from slr_bench.adapters.slovo import NO_EVENT
from slr_bench.results.calibration import Scores

_APART = 0.6  # of a window. Two windows that are closer show mostly the same frames, and so the same sign


class Gloss(NamedTuple):
    label: str
    score: float  # the highest smoothed probability among its windows
    start: float  # seconds
    end: float


class Scored(NamedTuple):
    start: float
    end: float
    probabilities: Scores  # [classes]

    @property
    def middle(self) -> float:
        return (self.start + self.end) / 2


@dataclass
class _Candidate:
    label: str
    score: float
    best: Scored
    first: float  # the middles of its first and last windows
    last: float


class Spotter:
    """Takes each movement's windows in order. Glosses come out in order, and never overlap."""

    def __init__(self, classes: Sequence[str], *, length: float, smoothing: float, threshold: float) -> None:
        """`length` is a window's, and `smoothing` the span over which scores are averaged, in seconds."""
        self._classes, self._threshold = classes, threshold
        self._apart, self._reach = _APART * length, smoothing / 2
        self._recent: deque[Scored] = deque()
        self._unjudged: deque[Scored] = deque()
        self._candidate: _Candidate | None = None
        self._free_from = 0.0

    def add(self, window: Scored) -> list[Gloss]:
        """The glosses that no later window can change."""
        if self._recent and window.end <= self._recent[-1].end:
            return []
        self._recent.append(window)
        self._unjudged.append(window)
        return list(self._judge_before(window.middle - self._reach))

    def pause(self) -> list[Gloss]:
        """End the movement. The same sign after this is a new gloss."""
        glosses = [*self._judge_before(np.inf), *self._release(np.inf)]
        self._recent.clear()
        return glosses

    def _judge_before(self, moment: float) -> Iterator[Gloss]:
        while self._unjudged and self._unjudged[0].middle < moment:
            window = self._unjudged.popleft()
            while self._recent[0].middle < window.middle - self._reach:
                self._recent.popleft()
            near = [other for other in self._recent if other.middle <= window.middle + self._reach]
            smoothed = np.mean([other.probabilities for other in near], axis=0)
            yield from self._judge(window, self._classes[smoothed.argmax()], float(smoothed.max()))

    def _judge(self, window: Scored, label: str, score: float) -> Iterator[Gloss]:
        now = window.middle
        if self._candidate and now - self._candidate.last >= self._apart:
            yield from self._release(np.inf)
        if score < self._threshold or label == NO_EVENT:
            return
        held = self._candidate
        if held and label == held.label:
            held.last = now
            if score > held.score:
                held.score, held.best = score, window
            return
        if held and now - held.best.middle >= self._apart:
            yield from self._release((held.last + now) / 2)
        elif held and score <= held.score:
            return
        self._candidate = _Candidate(label, score, window, now, now)

    def _release(self, latest_end: float) -> Iterator[Gloss]:
        if held := self._candidate:
            start = max(min(held.best.start, held.first), self._free_from)
            self._free_from = min(max(held.best.end, held.last), latest_end)
            self._candidate = None
            yield Gloss(held.label, held.score, round(start, 3), round(self._free_from, 3))
