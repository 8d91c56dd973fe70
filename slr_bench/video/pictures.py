"""A decoded frame as an upright RGB picture with square pixels, whole or fitted to a square."""

from dataclasses import dataclass
from functools import cache
from typing import Literal, NamedTuple

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter
from av.video.stream import VideoStream
from numpy.typing import NDArray

from slr_bench.video.tone_mapping import HLG, PQ, tone_mapped

Pixels = NDArray[np.uint8]
FramingMode = Literal["pad", "crop", "squeeze", "signer"]

_PLANAR = {f"yuv{j}{chroma}p" for j in ("", "j") for chroma in (420, 422, 444)}
# Red's and blue's shares of brightness by FFmpeg's colour space: BT.709, FCC, SMPTE 240M, BT.2020.
_LUMA_SHARES = {1: (0.2126, 0.0722), 4: (0.3, 0.11), 7: (0.212, 0.087), 9: (0.2627, 0.0593)}
_BT2020, _HDR_FORMAT = 9, "yuv420p10le"


class Square(NamedTuple):
    x: float  # its centre, in shares of the picture's width
    y: float  # and height
    side: float  # in shares of the height

    def cut(self, pixels: Pixels, side: int) -> Pixels:
        """Moved into the picture and scaled to `side`. Where the picture is too small, so is the result."""
        height, width = pixels.shape[:2]
        extent = min(max(1, round(self.side * height)), max(height, width))
        top, left = (
            max(0, min(round(centre * whole - extent / 2), whole - extent))
            for centre, whole in ((self.y, height), (self.x, width))
        )
        part = pixels[top : top + extent, left : left + extent]
        across, down = (max(1, round(n * side / extent)) for n in part.shape[1::-1])
        return fit_plane(part, keep=(1, 1), size=(across, down))


@dataclass(frozen=True)
class Framing:
    """How a picture is fitted into a square of `side` pixels. Padding is added later, and is never stored.

    `pad` keeps the whole picture. `crop` keeps the middle square of a wide one. `squeeze` keeps the middle
    8:5 of a wide one, for hands that reach far out, and narrows that to a square. A portrait picture is
    always padded, because its top and bottom hold the hands. `signer` keeps one clip's `square`, and
    without one is `pad`.
    """

    side: int
    mode: FramingMode
    square: Square | None = None

    def fit(self, width: int, height: int) -> tuple[float, int, int]:
        """The share of the width that is kept, and the fitted width and height."""
        if self.mode in ("crop", "squeeze") and width > height:
            return min(1.0, (1.6 if self.mode == "squeeze" else 1) * height / width), self.side, self.side
        scale = self.side / max(width, height)
        return 1.0, max(1, round(width * scale)), max(1, round(height * scale))

    def fitted(self, pixels: Pixels) -> Pixels:
        share, width, height = self.fit(pixels.shape[1], pixels.shape[0])
        return fit_plane(pixels, keep=(share, 1.0), size=(width, height))


def fit_plane(plane: np.ndarray, *, keep: tuple[float, float], size: tuple[int, int]) -> np.ndarray:
    """Resize the central `keep` share of [H, W] or [H, W, 3] to `size`; both give width, then height."""
    return cv2.resize(_halved(plane, keep, size), size, interpolation=cv2.INTER_LINEAR)


def _halved(plane: np.ndarray, keep: tuple[float, float], size: tuple[int, int]) -> np.ndarray:
    """Exact halving is OpenCV's fast case, and after it bilinear resizing to `size` skips no pixels."""
    height, width = plane.shape[:2]
    left, top = round(width * (1 - keep[0]) / 2), round(height * (1 - keep[1]) / 2)
    plane, width, height = plane[top : height - top, left : width - left], width - 2 * left, height - 2 * top
    while width >= 2 * size[0] or height >= 2 * size[1]:
        across, down = 1 + (width >= 2 * size[0]), 1 + (height >= 2 * size[1])
        width, height = width // across, height // down
        plane = plane[: down * height, : across * width]
        if down == 1:  # the fast case halves both ways, so give it each row twice
            plane = cv2.repeat(plane, 1, 2).reshape(2 * height, *plane.shape[1:])
        plane = cv2.resize(plane, (width, height), interpolation=cv2.INTER_LINEAR)
    return plane


class Display:
    """What a player does to one stream's frames: colours, tones, pixel aspect, rotation and mirroring."""

    def __init__(self, stream: VideoStream, first: av.VideoFrame) -> None:
        matrix = first.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist() if matrix else (1, 0, 0, 0, 1)
        # A stored point (x, y) is shown at (a x + c y, b x + d y).
        self._transposed = abs(b) > abs(a)
        self._mirrored, self._upended = (c < 0, b < 0) if self._transposed else (a < 0, d < 0)
        self._square = (round(first.width * (stream.sample_aspect_ratio or 1)), first.height)
        self.width, self.height = self._square[::-1] if self._transposed else self._square
        turned = self._transposed or self._mirrored or self._upended
        self.as_stored = not turned and self.width == first.width
        self.is_hdr = first.color_trc in (HLG, PQ)
        self._tones = first.color_trc, first.color_primaries
        self._converter = VideoReformatter()

    def picture(self, frame: av.VideoFrame, framing: Framing | None) -> Pixels:
        """uint8 [H, W, 3]."""
        rgb: np.ndarray
        if self.is_hdr:
            rgb = self._tone_mapped(frame, *(self._fit(framing) if framing else ((1, 1), self._square)))
        elif framing is None:
            rgb = self._converter.reformat(frame, *self._square, "rgb24", threads=1).to_ndarray()
        else:
            rgb = self._fitted(frame, framing)
        if self._transposed:
            rgb = cv2.transpose(rgb)
        return np.ascontiguousarray(rgb[:: -1 if self._upended else 1, :: -1 if self._mirrored else 1])

    def _fit(self, framing: Framing) -> tuple[tuple[float, float], tuple[int, int]]:
        """What `fit_plane` keeps of a stored frame, and its size."""
        share, width, height = framing.fit(self.width, self.height)
        return ((1.0, share), (height, width)) if self._transposed else ((share, 1.0), (width, height))

    def _tone_mapped(self, frame: av.VideoFrame, keep: tuple[float, float], size: tuple[int, int]) -> Pixels:
        if frame.format.name != _HDR_FORMAT:
            frame = self._converter.reformat(frame, format=_HDR_FORMAT, threads=1)
        # From 10 bits to 16, before resizing rounds them.
        merged = cv2.merge([fit_plane(plane << 6, keep=keep, size=size) for plane in _planes(frame, "<u2")])
        space = frame.colorspace if frame.colorspace in _LUMA_SHARES else _BT2020
        full = frame.color_range == ColorRange.JPEG
        matrix = _to_rgb(space, full=full) * (1, 1, 1, 256) * 65535 / (1023 << 6 if full else 255 << 8)
        return tone_mapped(np.asarray(cv2.transform(merged, matrix), np.uint16), *self._tones)

    def _fitted(self, frame: av.VideoFrame, framing: Framing) -> np.ndarray:
        """Shrink the planes first: converting a Full HD frame's colours costs more than decoding it."""
        keep, size = self._fit(framing)
        if frame.format.name not in _PLANAR:
            return fit_plane(
                self._converter.reformat(frame, format="rgb24", threads=1).to_ndarray(), keep=keep, size=size
            )
        planes = [_halved(plane, keep, size) for plane in _planes(frame)]
        if planes[0].shape == planes[1].shape:  # one call for all three is quicker
            merged = cv2.resize(cv2.merge(planes), size, interpolation=cv2.INTER_LINEAR)
        else:
            merged = cv2.merge([cv2.resize(plane, size, interpolation=cv2.INTER_LINEAR) for plane in planes])
        return cv2.transform(merged, _to_rgb(frame.colorspace, full=frame.color_range == ColorRange.JPEG))


@cache
def _to_rgb(colorspace: int, *, full: bool) -> NDArray[np.float32]:
    """The [3, 4] matrix from (Y, Cb, Cr, 1) to RGB. FFmpeg's converter is three times slower on 4:4:4."""
    red, blue = _LUMA_SHARES.get(colorspace, (0.299, 0.114))
    luma = np.array([red, 1 - red - blue, blue])
    from_rgb = np.array([luma, ((0, 0, 1) - luma) / (2 - 2 * blue), ((1, 0, 0) - luma) / (2 - 2 * red)])
    matrix = np.linalg.inv(from_rgb) * (1 if full else 255 / np.array([219, 224, 224]))
    return np.column_stack([matrix, -matrix @ (0 if full else 16, 128, 128)]).astype(np.float32)


def _planes(frame: av.VideoFrame, dtype: str = "u1") -> list[np.ndarray]:
    """Views of a planar frame's planes, each [H, W]."""
    return [
        np.asarray(plane, np.uint8).view(dtype).reshape(plane.height, -1)[:, : plane.width]
        for plane in frame.planes
    ]
