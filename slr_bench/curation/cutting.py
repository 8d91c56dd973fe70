"""Writing a recording's clips: upright, with square pixels, at a steady rate, without sound or metadata."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np

from slr_bench.sampling import frames_shown
from slr_bench.storage import replacing
from slr_bench.video.pictures import Display, Pixels
from slr_bench.video.streams import UnreadableVideo, open_stream, scan, timed_frames
from slr_bench.video.writing import write_video


class Cut(NamedTuple):
    """Frames `start` to `end` (excluded) at the job's rate, thinned evenly to `frames`."""

    target: Path
    start: int
    end: int
    frames: int


class Job(NamedTuple):
    source: Path
    fps: float
    cuts: tuple[Cut, ...]  # in the order of time


def cut_clips(job: Job) -> None:
    """No clip gets its name until the whole recording has decoded."""
    times = scan(job.source).times
    with ExitStack() as finishing, open_stream(job.source) as stream:
        decoded = (timed.frame for timed in timed_frames(job.source, stream))
        frame, position = next(decoded), 0
        display = Display(stream, frame)

        def pictures(cut: Cut) -> Iterator[Pixels]:
            nonlocal frame, position
            kept = np.linspace(cut.start, cut.end - 1, cut.frames).round().astype(np.int64)
            for wanted in frames_shown(times, kept, job.fps):
                while position < wanted and (following := next(decoded, None)):
                    frame, position = following, position + 1
                pixels = display.picture(frame, None)
                yield np.ascontiguousarray(pixels[: display.height & ~1, : display.width & ~1])  # for H.264

        for cut in job.cuts:
            temporary = finishing.enter_context(replacing(cut.target))
            try:
                write_video(temporary, pictures(cut), fps=job.fps, form="mp4")
            except OSError as error:  # a full disk is an FFmpeg error too, and no fault of the recording
                raise OSError(error.errno, error.strerror, str(cut.target)) from None
        # To the end, so that whether a file counts as damaged does not depend on where it was cut.
        count = position + 1 + sum(1 for _ in decoded)
        if count != len(times) - 1:
            raise UnreadableVideo(job.source, f"{count} of its {len(times) - 1} frames can be decoded")
