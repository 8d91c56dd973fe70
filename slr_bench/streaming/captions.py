"""Timed glosses as subtitles, as an ELAN file, or drawn on their video."""

import mimetypes
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from slr_bench.console import printable
from slr_bench.storage import relative_url, replacing
from slr_bench.streaming.spotting import Gloss
from slr_bench.video.forms import USUAL_FPS
from slr_bench.video.pictures import Pixels
from slr_bench.video.reading import read_pictures
from slr_bench.video.streams import scan
from slr_bench.video.writing import write_video

_WORD_JOINER = "\u2060"  # invisible


def write_srt(path: Path, glosses: Sequence[Gloss]) -> None:
    cues = []
    for number, gloss in enumerate(glosses, 1):
        # SRT has no escapes. A joiner stops <i>, {\an8}, \N and --> from being read as markup.
        text = re.sub(r"[<{\\]|-(?=>)", rf"\g<0>{_WORD_JOINER}", printable(gloss.label))
        cues.append(f"{number}\n{_stamp(gloss.start)} --> {_stamp(gloss.end)}\n{text}\n\n")
    with replacing(path) as temporary:
        temporary.write_text("".join(cues), encoding="utf-8")


def _stamp(seconds: float) -> str:
    whole, milliseconds = divmod(round(1000 * seconds), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02},{milliseconds:03}"


def write_elan(path: Path, glosses: Sequence[Gloss], video: Path | None) -> None:
    """A tier of glosses and one of their scores, linked to the video if there is one."""
    from pympi.Elan import Eaf

    document = Eaf(author="slr-bench")
    document.remove_tier("default")
    for tier in ("gloss", "score"):
        document.add_tier(tier, ann="slr-bench")
    for gloss in glosses:
        span = round(1000 * gloss.start), round(1000 * gloss.end)
        document.add_annotation("gloss", *span, printable(gloss.label))
        document.add_annotation("score", *span, f"{gloss.score:.3f}")
    if video and not video.is_dir():  # ELAN plays no folder of frames
        relative = relative_url(video, path.parent)
        kind = mimetypes.guess_type(video.name)[0] or "video/*"
        document.add_linked_file(video.absolute().as_uri(), relative and f"./{relative}", kind)
    with replacing(path) as temporary:
        document.to_file(temporary)


def write_captioned(path: Path, glosses: Sequence[Gloss], video: Path, fps: float = USUAL_FPS) -> None:
    """A silent copy of the video, at its mean frame rate, with each gloss shown while it is signed.

    `fps` times a folder of frames.
    """
    if not video.is_dir():
        times = scan(video).times
        fps = (len(times) - 1) / times[-1]
    with replacing(path) as temporary:
        write_video(temporary, _captioned(glosses, video, fps), fps=fps, form="mp4")


def _captioned(glosses: Sequence[Gloss], video: Path, fps: float) -> Iterator[Pixels]:
    written, upcoming = 0, iter(glosses)
    gloss = next(upcoming, None)
    for pixels, _, end in read_pictures(video, 0.0, None, reader="pyav", fps=fps):
        # By time, so that a video of varying rate keeps in step with its glosses.
        while (now := (written + 0.5) / fps) < end:
            while gloss and gloss.end <= now:
                gloss = next(upcoming, None)
            frame = pixels.copy()
            if gloss and gloss.start <= now:
                _draw_caption(frame, printable(gloss.label))
            yield frame
            written += 1


def _draw_caption(frame: Pixels, text: str) -> None:
    """In place, at the top, since hands come in from below."""
    height, width = frame.shape[:2]
    plate = _plate(text, height, width)[:height, :width]
    left = (width - plate.shape[1]) // 2
    ground = frame[: plate.shape[0], left : left + plate.shape[1]]
    ground[:] = np.maximum(ground // 4, plate[..., None])


@lru_cache(maxsize=1)
def _plate(text: str, height: int, width: int) -> Pixels:
    """White text on black, uint8 [h, w]. OpenCV 4's own fonts have no Cyrillic."""
    import matplotlib
    from PIL import Image, ImageDraw, ImageFont

    file, size = Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), max(10, height // 16)
    needed = ImageFont.truetype(file, size).getlength(text) + size
    size = max(1, int(size * min(1, width / needed)))
    font = ImageFont.truetype(file, size)
    plate = Image.new("L", (round(font.getlength(text)) + size, round(1.5 * size)))
    ImageDraw.Draw(plate).text((plate.width / 2, plate.height / 2), text, 255, font, anchor="mm")
    return np.asarray(plate)
