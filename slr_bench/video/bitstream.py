"""A digest of a stream's coded pictures, which is the same in any container and needs no decoding."""

import hashlib
from collections.abc import Callable, Iterator
from typing import NamedTuple

import av
from av.video.stream import VideoStream

_START_CODE = b"\0\0\1"


class _Units(NamedTuple):
    """Of a codec whose packets are rows of NAL units, which containers frame in two ways."""

    width_at: int  # the byte of the stream's header that says how wide the lengths are
    is_slice: Callable[[int], bool]  # from a unit's first byte


_UNITS = {
    "h264": _Units(4, lambda head: 1 <= head & 0x1F <= 5),
    "hevc": _Units(21, lambda head: head >> 1 < 32),
}


class PictureDigest:
    """Give it every packet in order. Times, rotation, sound and metadata do not count."""

    def __init__(self, stream: VideoStream) -> None:
        codec = stream.codec_context
        self._hash = hashlib.sha256(f"{codec.width}x{codec.height}".encode())
        self._units, header = _UNITS.get(codec.name), codec.extradata or b""
        self._begun = False
        self._width = 0  # of the length before each unit, as in MP4; 0 for start codes, as in MPEG-TS
        if self._units and len(header) > self._units.width_at and not header.startswith(b"\0\0"):
            self._width = (header[self._units.width_at] & 3) + 1

    def add(self, packet: av.Packet) -> None:
        # Two cuts of a recording may differ only in where their edit lists start. Frames hidden at the end
        # count as shown, because FFmpeg's remux shows them.
        self._begun |= not packet.is_discard
        if not self._begun:
            self._hash.update(b"hidden")
        if self._units is None:
            self._hash.update(packet)
            return
        # Only slices: a muxer adds delimiters, and moves or repeats the parameter sets.
        for unit in self._split(bytes(packet)):
            if unit and self._units.is_slice(unit[0]):
                self._hash.update(unit.rstrip(b"\0"))  # padding, or the first byte of a long start code

    def _split(self, data: bytes) -> Iterator[bytes]:
        if not self._width:
            yield from data.split(_START_CODE)
            return
        end = 0
        while (start := end + self._width) < len(data):
            end = start + int.from_bytes(data[end:start])
            yield data[start:end]

    def hexdigest(self) -> str:
        return self._hash.hexdigest()
