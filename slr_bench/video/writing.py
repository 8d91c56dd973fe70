"""Writing H.264 videos."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av

from slr_bench.video.pictures import Pixels


def write_video(path: Path, frames: Iterable[Pixels], *, fps: float) -> None:
    """Frames are uint8 [H, W, 3] RGB with even sides."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream(
            "libx264", rate=Fraction(fps).limit_denominator(1001), options={"crf": "18", "preset": "veryfast"}
        )
        stream.thread_count = 1  # x264's bytes depend on the thread count
        for index, pixels in enumerate(frames):
            if index == 0:
                stream.height, stream.width = pixels.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(stream.encode())
