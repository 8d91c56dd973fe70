"""What the page is told about a clip, or about the newest frames of a camera."""

import base64
import secrets
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import simplejpeg

from slr_bench.errors import InputError
from slr_bench.inference.explain import can_explain, heat_map, overlay
from slr_bench.inference.guessing import Guess, ranked
from slr_bench.pose.drawing import blank_ground, draw_skeleton
from slr_bench.pose.keypoints import Keypoints, NoPerson
from slr_bench.recognizer import Recognizer
from slr_bench.streaming.stream import LiveFrame, Stream, StreamSettings, Update, longest_movement
from slr_bench.video.pictures import Framing, Pixels
from slr_bench.video.reading import read_pictures
from slr_bench.video.streams import UnreadableVideo, scan

MAX_CLIP_SECONDS = 60
MAX_LIVE_SESSIONS = 4  # a closed tab says no goodbye, so the longest unused session makes room
_TOP = 5
_SKELETON_SIDE, _SKELETON_FRAMES = 400, 32

Reply = dict[str, Any]


class Answers:
    """Not for several threads at once."""

    def __init__(self, recognizer: Recognizer) -> None:
        self._recognizer = recognizer
        self._sessions: dict[str, tuple[Stream, bool]] = {}  # each with its mirror setting

    def clip(self, path: Path, *, mirror: bool, trim: bool, pictures: bool) -> Reply:
        """`trim` is for a recording, whose sign lies somewhere between two presses of a button."""
        try:
            # From the packets, as a browser's recording does not state its length.
            times, _, lead = scan(path)
            if (seconds := times[-1]) > MAX_CLIP_SECONDS:
                raise InputError(
                    f"This video lasts {seconds:.0f} s, and a clip of one sign may last {MAX_CLIP_SECONDS}. "
                    "Cut it, or use slr-bench predict --stream."
                )
            span = (trim and longest_movement(path)) or (0.0, None)
            clip = self._recognizer.open(path, *span)
        except UnreadableVideo as error:
            raise InputError(f"This file cannot be read: {error.reason}. Choose another video.") from None
        except NoPerson:
            raise NoPerson("this video") from None
        inputs = self._recognizer.inputs(clip, mirror=mirror)
        guesses = self._recognizer.guesses(inputs, top=_TOP)
        reply: Reply = {"predictions": _plain(guesses), "start": span[0], "end": span[1] or lead + seconds}
        if pictures and (keypoints := self._recognizer.loaded.keypoints_in(clip)):
            reply["pictures"] = _addresses(_over_video(keypoints, path, span), mirror=mirror)
        elif pictures:
            reply["pictures"] = self._heat(inputs, guesses[0])
        return reply

    def begin(self, *, mirror: bool) -> Reply:
        if len(self._sessions) == MAX_LIVE_SESSIONS:
            self._end(next(iter(self._sessions)))
        session = secrets.token_hex(8)
        self._sessions[session] = Stream(self._recognizer.loaded, StreamSettings(mirror=mirror)), mirror
        return {"session": session}

    def live(self, session: str, frames: Sequence[LiveFrame], *, last: bool, pictures: bool) -> Reply:
        if session not in self._sessions:
            raise InputError("This live session has ended. Start it again.")
        stream, mirror = self._sessions[session] = self._sessions.pop(session)
        update = stream.catch_up(frames, last=last)
        if last:
            self._end(session)
        if update is None:
            return {"glosses": []}
        reply: Reply = {"glosses": _plain(update.glosses)}
        if update.probabilities is None:
            return reply | {"notice": "No person is in view. Show your head, shoulders and hands."}
        guesses = ranked(self._recognizer.classes, update.probabilities, _TOP)
        reply["predictions"] = _plain(guesses)
        if pictures and update.window.last:  # in a pause, so that it takes no time from the next sign
            reply["pictures"] = self._live_pictures(stream, update, guesses[0], mirror=mirror)
        return reply

    def _end(self, session: str) -> None:
        self._sessions.pop(session)[0].feed.close()

    def _live_pictures(self, stream: Stream, update: Update, best: Guess, *, mirror: bool) -> list[str]:
        if keypoints := stream.feed.keypoints(update.window):
            return _addresses(_on_blank(keypoints), mirror=mirror)
        return self._heat(update.inputs, best)

    def _heat(self, inputs: Pixels, best: Guess) -> list[str]:
        if not can_explain(loaded := self._recognizer.loaded):
            return []
        view = inputs[len(inputs) // 2]
        return _addresses(overlay(view, heat_map(loaded, view, self._recognizer.classes.index(best.label))))


def _plain(rows: Iterable[Any]) -> list[dict[str, Any]]:
    return [row._asdict() for row in rows]


def _shown_rows(keypoints: Keypoints) -> range:
    return range(0, len(keypoints.points), -(-len(keypoints.points) // _SKELETON_FRAMES))


def _over_video(keypoints: Keypoints, path: Path, span: tuple[float, float | None]) -> Iterable[Pixels]:
    rows, origin = list(_shown_rows(keypoints)), None
    for picture in read_pictures(path, *span, reader="pyav", framing=Framing(_SKELETON_SIDE, "pad")):
        origin = picture.start if origin is None else origin
        if rows and picture.start - origin >= keypoints.times[rows[0]]:
            yield draw_skeleton(picture.pixels, keypoints.points[rows.pop(0)])


def _on_blank(keypoints: Keypoints) -> Iterable[Pixels]:
    ground = blank_ground(keypoints.aspect, _SKELETON_SIDE)
    return (draw_skeleton(ground, keypoints.points[row]) for row in _shown_rows(keypoints))


def _addresses(pictures: Iterable[Pixels], *, mirror: bool = False) -> list[str]:
    turned = (np.ascontiguousarray(pixels[:, ::-1] if mirror else pixels) for pixels in pictures)
    files = (simplejpeg.encode_jpeg(pixels, 92, colorsubsampling="444") for pixels in turned)
    return [f"data:image/jpeg;base64,{base64.b64encode(file).decode()}" for file in files]
