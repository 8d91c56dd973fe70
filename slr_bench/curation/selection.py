"""Rules 2 to 4: which recordings are kept, and where their signs lie. No file is opened here."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from slr_bench.curation.crowd import Crowd, Ignored, Mark, Recording
from slr_bench.curation.settings import Rules
from slr_bench.machine import collector_paused
from slr_bench.sampling import length_at
from slr_bench.video.probing import VideoInfo

MAX_SECONDS = 600
OVERRUN_SECONDS = 0.1  # players differ by a frame or two at a video's end


class Footage(NamedTuple):
    path: Path
    info: VideoInfo
    times: Mapping[int, float]  # when each marked frame begins; frame `info.frames` is the video's end


class Dropped(NamedTuple):
    video: str
    label: str
    signer: str
    reason: str
    detail: str


class Waiting(NamedTuple):
    video: str
    label: str
    signer: str
    needs: str  # "vote" or "span"
    how_many: int  # at least
    already_asked: str


class Sign(NamedTuple):
    """Frames count from 0 at the dataset's rate."""

    recording: Recording
    footage: Footage
    start: int
    end: int  # excluded
    frames: int  # of the whole recording


@dataclass(frozen=True)
class Selection:
    signs: list[Sign] = field(default_factory=list)
    dropped: list[Dropped] = field(default_factory=list)
    waiting: list[Waiting] = field(default_factory=list)
    ignored: list[Ignored] = field(default_factory=list)


class Fault(NamedTuple):
    reason: str
    detail: str


def votes_needed(yes: int, no: int, rules: Rules) -> int:
    """The fewest further votes that could decide. 3-1 needs none: a fifth cannot change the majority."""
    if not (yes and no):
        return max(0, rules.votes - yes - no)
    majority = max(rules.max_votes // 2, min(yes, no)) + 1
    return max(0, majority - max(yes, no), rules.votes - yes - no)


@collector_paused()
def select(crowd: Crowd, footage: Mapping[str, Footage | Fault], rules: Rules) -> Selection:
    """Every recording becomes exactly one of a sign, a dropped video and a waiting video."""
    selection = Selection(ignored=list(crowd.ignored))
    originals: dict[str, str] = {}
    for video, recording in crowd.recordings.items():
        outcome = _judge(crowd, recording, footage[video], rules, selection.ignored)
        if isinstance(outcome, Sign):
            # A file that was sent twice could otherwise be both trained on and tested.
            original = originals.setdefault(outcome.footage.info.digest, video)
            if original == video:
                selection.signs.append(outcome)
                continue
            outcome = Fault("duplicate", f"the same file as {original}")
        if isinstance(outcome, Waiting):
            selection.waiting.append(outcome)
        else:
            selection.dropped.append(Dropped(*recording[:3], *outcome))
    return selection


def _judge(
    crowd: Crowd, recording: Recording, footage: Footage | Fault, rules: Rules, ignored: list[Ignored]
) -> Sign | Waiting | Fault:
    video = recording.video
    if fault := crowd.standings[recording.signer].fault:
        return Fault("signer removed", f"the signer {fault}")
    votes = crowd.votes.get(video, {})
    cast = list(votes.values())
    yes, no = cast.count(True), cast.count(False)
    needed = votes_needed(yes, no, rules)
    if not needed and no > yes:
        return Fault("voted out", f"{no} against, {yes} for")
    # Before waiting, so that nobody is paid to judge a file that cannot be used.
    if isinstance(footage, Fault):
        return footage
    info = footage.info
    if min(info.width, info.height) < rules.min_side:
        return Fault("too small", f"{info.width} x {info.height}; the short side needs {rules.min_side}")
    if info.seconds > MAX_SECONDS:
        return Fault("too long", f"{info.seconds:.0f} s; the limit is {MAX_SECONDS}")
    if needed:
        return _waiting(recording, "vote", needed, votes)

    marks, spans = crowd.marks.get(video, {}), []
    for worker, mark in marks.items():
        if mark is not None:
            span = _in_seconds(mark, footage, rules)
            if isinstance(span, str):
                ignored.append(Ignored("spans", mark.line, video, worker, span))
            else:
                spans.append(span)
    if len(spans) < rules.marks:
        return _waiting(recording, "span", rules.marks - len(spans), marks)
    return _agreed(recording, footage, spans, rules)


def _waiting(recording: Recording, needs: str, count: int, asked: Iterable[str]) -> Waiting:
    return Waiting(*recording[:3], needs, count, " | ".join(sorted(asked)))


def _in_seconds(mark: Mark, footage: Footage, rules: Rules) -> tuple[float, float] | str:
    """The span, or why it does not count."""
    info = footage.info

    def seconds(value: float) -> float:
        if not mark.in_frames:  # as a player shows it; what is marked before the first frame begins with that
            return max(value - info.lead, min(value, 0))
        if rules.marked_fps:
            return value / rules.marked_fps
        return footage.times.get(int(value), value / info.fps)  # only frames outside the video have no time

    start, end = seconds(mark.start), seconds(mark.end)
    if end <= start:
        return "the span does not end after it starts"
    if start < 0 or start >= info.seconds - 1e-6 or end > info.seconds + OVERRUN_SECONDS + 1e-6:
        return "the span is outside the video"
    return start, min(end, info.seconds)


def _agreed(
    recording: Recording, footage: Footage, spans: Sequence[tuple[float, float]], rules: Rules
) -> Sign | Fault:
    means = []
    for name, times in zip(("starts", "ends"), zip(*spans, strict=True), strict=True):
        # To a tenth of a frame, as files round their times: 29.98 frames apart is 30.
        apart = round((max(times) - min(times)) * rules.fps, 1)
        if apart >= rules.mark_spread:
            return Fault("spans disagree", f"the {name} lie {apart:g} frames apart")
        # Halves go up, so that a clip holds no frame from before its sign. 0.52: rounded times again.
        means.append(math.floor(math.fsum(times) / len(times) * rules.fps + 0.52))
    frames = length_at(footage.info.seconds, rules.fps)
    start, end = means[0], min(means[1], frames)
    if end <= start:
        return Fault("span too short", "it lasts less than a frame")
    return Sign(recording, footage, start, end, frames)
