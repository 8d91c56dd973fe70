"""Rules 5 to 7: the clips that the kept signs become, and their splits."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from hashlib import sha256
from typing import Literal, NamedTuple

from slr_bench.adapters.slovo import NO_EVENT
from slr_bench.curation.crowd import Recording
from slr_bench.curation.names import loosely
from slr_bench.curation.selection import Sign
from slr_bench.curation.settings import Rules
from slr_bench.machine import collector_paused
from slr_bench.manifest import Split
from slr_bench.storage import value_digest

_VERSION = 1  # raise it when the same clip would be written with other pictures


class Clip(NamedTuple):
    """Frames `start` to `end` (excluded) of a recording at `fps`, thinned to `frames`."""

    sign: Sign
    part: Literal["before", "sign", "after"]
    split: Split
    start: int
    end: int
    frames: int
    fps: float

    @property
    def label(self) -> str:
        return self.sign.recording.label if self.part == "sign" else NO_EVENT

    @property
    def speed(self) -> float:
        return (self.end - self.start) / self.frames

    @property
    def name(self) -> str:
        """Holds all that decides the pictures, and no label or split: a file of this name is up to date."""
        content = [
            _VERSION,
            self.sign.footage.info.digest,
            self.start,
            self.end,
            self.frames,
            float(self.fps),
            *filter(None, [self.sign.footage.info.mended]),
        ]
        hint = re.sub(r"[^a-z0-9]+", "_", self.sign.recording.video.lower())[-40:].strip("_")
        return f"{hint or 'video'}-{self.part}-{value_digest(content)[:16]}.mp4"


@collector_paused()
def plan_clips(signs: Sequence[Sign], rules: Rules) -> list[Clip]:
    """In the order of their recordings, and within one in the order of time."""
    tested = choose_test([sign.recording for sign in signs], rules)
    counts, totals = Counter[str](), Counter[str]()
    for sign in signs:
        counts[sign.recording.label] += 1
        totals[sign.recording.label] += sign.end - sign.start
    clips, pauses = [], []
    for sign in signs:
        video, label = sign.recording[:2]
        split: Split = "test" if video in tested else "train"
        length = sign.end - sign.start
        if (length - rules.slow_frames) * counts[label] > totals[label]:
            length = _nearest(totals[label] / counts[label])
        clips.append(Clip(sign, "sign", split, sign.start, sign.end, length, rules.fps))
        before = Clip(sign, "before", split, 0, sign.start, sign.start, rules.fps)
        after = Clip(sign, "after", split, sign.end, sign.frames, sign.frames - sign.end, rules.fps)
        pauses += [pause for pause in (before, after) if pause.frames >= rules.no_event_frames]
    clips += _no_events(pauses, clips, len(counts), rules)
    return sorted(clips, key=lambda clip: (clip.sign.recording.video, clip.start))


def choose_test(recordings: Sequence[Recording], rules: Rules) -> set[str]:
    """Of each class, the videos of those signers who have the fewest in the whole dataset."""
    activity = Counter(recording.signer for recording in recordings)
    # Equally active signers stand in one order in every class, which keeps each of them on one side.
    ranks = {signer: (count, loosely(signer)) for signer, count in activity.items()}
    classes = defaultdict(list)
    for recording in sorted(recordings, key=lambda recording: (ranks[recording.signer], recording.video)):
        classes[recording.label].append(recording.video)
    tested: set[str] = set()
    for videos in classes.values():
        tested.update(videos[: min(_nearest(len(videos) * rules.test_percent / 100), len(videos) - 1)])
    return tested


def _no_events(pauses: Sequence[Clip], signs: Sequence[Clip], classes: int, rules: Rules) -> list[Clip]:
    """A share of the pauses, and at least an average class: all of them would outnumber the signs."""
    if not (rules.no_event_percent and signs):
        return []
    share = max(rules.no_event_percent / 100, 1 / classes)
    # Drawn by a hash, so that new recordings change few of the choices.
    drawn = sorted(pauses, key=lambda c: sha256(f"{c.part} {c.sign.footage.info.digest}".encode()).digest())
    chosen = []
    for split, count in Counter(clip.split for clip in signs).items():
        chosen += [clip for clip in drawn if clip.split == split][: _nearest(count * share)]
    return chosen


def _nearest(value: float) -> int:
    return math.floor(value + 0.5)
