"""Writing H.264 videos."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from slr_bench.video.pictures import Pixels

_BT601 = 6  # FFmpeg's number for the colour space that its converter uses


def write_video(path: Path, frames: Iterable[Pixels], *, fps: float, form: str | None = None) -> None:
    """Frames are uint8 [H, W, 3] RGB. `form`, such as "mp4", overrides the path's suffix."""
    # Absolute, so that a name with a colon is not taken for an address.
    with av.open(str(Path(path).absolute()), "w", format=form) as container:
        stream = container.add_stream(
            "libx264", rate=Fraction(fps).limit_denominator(1001), options={"crf": "18", "preset": "veryfast"}
        )
        codec = stream.codec_context
        codec.thread_count = 1  # x264's bytes depend on the thread count
        for index, pixels in enumerate(frames):
            if (len(pixels) | pixels.shape[1]) % 2:  # H.264 needs even sides
                pixels = np.pad(pixels, [(0, len(pixels) % 2), (0, pixels.shape[1] % 2), (0, 0)], mode="edge")
            if index == 0:
                codec.height, codec.width = pixels.shape[:2]
                if codec.width % 128:  # x264's AVX-512 code would give other pictures on every run
                    codec.options["x264-params"] = "cpu-independent=1"
                if codec.height > 576 or codec.width >= 1280:  # untagged, players take these for BT.709
                    codec.colorspace = _BT601
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(stream.encode())
