"""A clip's frames as one file of JPEGs.

A file holds its frames, then each frame's start time and the end time (float64), each frame's offset and the
end offset, each frame's checksum, the frame count and last the checksum of this index (all int64).
"""

import zlib
from collections.abc import Iterable
from typing import BinaryIO, NamedTuple, Protocol

import numpy as np
import simplejpeg
from numpy.typing import NDArray

from slr_bench.video.pictures import Pixels
from slr_bench.video.reading import Picture

_SIZE_MARKER = b"\xff\xc0\x00\x11\x08"  # a baseline JPEG's height and width follow, in two bytes each


class ReadFrame(Protocol):
    def __call__(self, index: int, rows: int | None = None, /) -> Pixels:
        """uint8 [H, W, 3]. With `rows`, what lies below that many rows may be left unset."""


class Frames(NamedTuple):
    times: NDArray[np.float64]  # each frame's start and then the clip's end, in seconds from 0
    read: ReadFrame


class Damaged(Exception):
    pass


def compress(pixels: Pixels, quality: int) -> bytes:
    # Full-resolution colour: at this size, halving it blurs the fingers' edges.
    return simplejpeg.encode_jpeg(pixels, quality, colorsubsampling="444")


def decompress(data: bytes | memoryview, rows: int | None = None) -> Pixels:
    jpeg = bytearray(data)
    at = jpeg.index(_SIZE_MARKER) + len(_SIZE_MARKER)
    height, width = divmod(int.from_bytes(jpeg[at : at + 4]), 1 << 16)
    pixels = np.empty((height, width, 3), np.uint8)
    # Told that the picture is shorter, the decoder stops there. Only a strict one minds the bytes left over.
    jpeg[at : at + 2] = min(height, rows or height).to_bytes(2)
    simplejpeg.decode_jpeg(jpeg, buffer=pixels, strict=False)
    return pixels


def pack(pictures: Iterable[Picture], file: BinaryIO, quality: int) -> None:
    starts, offsets, checksums = [], [0], []
    for picture in pictures:
        jpeg = compress(picture.pixels, quality)
        starts.append(picture.start)
        offsets.append(offsets[-1] + file.write(jpeg))
        checksums.append(zlib.crc32(jpeg))
    times = np.array([*starts, picture.end]) - starts[0]
    index = times.tobytes() + np.array([*offsets, *checksums, len(starts)], np.int64).tobytes()
    file.write(index + np.int64(zlib.crc32(index)).tobytes())


def unpack(data: memoryview) -> Frames:
    """Raises Damaged, as does reading a frame. A JPEG decoder alone misses most flipped bits."""
    count, checksum = np.frombuffer(data[-16:], np.int64).tolist() if len(data) >= 16 else (0, None)
    index = data[-24 * count - 32 : -8]
    if count < 1 or zlib.crc32(index) != checksum:
        raise Damaged
    numbers = np.frombuffer(index, np.int64)
    offsets, checksums = numbers[count + 1 :], numbers[2 * count + 2 :]

    def read(frame: int, rows: int | None = None) -> Pixels:
        jpeg = data[offsets[frame] : offsets[frame + 1]]
        if zlib.crc32(jpeg) != checksums[frame]:
            raise Damaged
        return decompress(jpeg, rows)

    return Frames(np.frombuffer(index, np.float64, count + 1), read)
