"""From a video to the pixels that a model gets."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from slr_bench.config.inputs import CacheSettings, TransformSettings
from slr_bench.config.recipe import AugmentationSettings
from slr_bench.data.augmentation import Augmentation
from slr_bench.data.preprocessing import Augmenter, Preprocessing
from slr_bench.manifest import Sample
from slr_bench.pose.cropping import SignerStore
from slr_bench.pose.store import KeypointStore
from slr_bench.sampling import Indices, frames_shown, length_at
from slr_bench.storage import cache_path
from slr_bench.video.cache import FrameStore
from slr_bench.video.packing import Frames
from slr_bench.video.pictures import Framing, Pixels
from slr_bench.video.probing import VideoInfo, probe_videos
from slr_bench.video.reading import Reader

PADDING_GREY = 114
_BYTES_PER_CACHED_PIXEL = 0.4  # as for Slovo; LSA64 and WLASL take about half


class PixelPreprocessing(Preprocessing):
    """Clips are uint8 [T, size, size, 3], and a model's inputs [3, T, size, size], stored channels last."""

    sections: ClassVar = ("sampler", "transform", "cache", "reader")
    item_key: ClassVar = "video"
    sees_pictures: ClassVar = True
    usual: ClassVar = {"sampler": "strided", "recipe": "strong"}

    transform: TransformSettings
    cache: CacheSettings
    reader: Reader

    @cached_property
    def store(self) -> FrameStore:
        framing = Framing(round(self.transform.size * self.transform.margin), self.transform.framing)
        root = cache_path("frames") if self.cache.enabled else None
        if self.follows_signer:
            return SignerStore(framing, self.reader, self.cache.quality, root, KeypointStore(self.keypoints))
        return FrameStore(framing, self.reader, self.cache.quality, root)

    @property
    def follows_signer(self) -> bool:
        return self.transform.framing == "signer"

    def cache_bytes(self, samples: Sequence[Sample]) -> float:
        probes, pixels = probe_videos(sample.path for sample in samples if self.cache.enabled), 0.0
        for sample in samples:
            if isinstance(info := probes.get(sample.path), VideoInfo):
                _, width, height = self.store.framing.fit(info.width, info.height)
                pixels += sample.seconds * (sample.fps or info.fps) * width * height
        return pixels * _BYTES_PER_CACHED_PIXEL

    def digest(self, samples: Sequence[Sample]) -> str | None:
        return KeypointStore(self.keypoints).digest(samples) if self.follows_signer else None

    def views_of(self, clip: Frames) -> Pixels:
        """Cut from the centre."""
        return self.clips(clip, self.sampler.build())

    def arranged(self, clips: Any) -> Any:
        return clips.swapaxes(-1, -2).swapaxes(-2, -3).swapaxes(-3, -4)  # what NumPy and torch both have

    def mirrored(self, inputs: Pixels) -> Pixels:
        return np.ascontiguousarray(inputs[..., ::-1])

    def why_not_streamed(self) -> str | None:
        if not self.follows_signer:
            return None
        return (
            "This model was trained with transform.framing=signer, whose crop needs a whole clip, so it "
            "cannot follow a stream. Give it clips of one sign, or use a run with another framing."
        )

    def augmenter(self, settings: AugmentationSettings, seed: int) -> Augmenter:
        return Augmentation(self, settings, seed)

    def clips(
        self,
        frames: Frames,
        choose: Callable[[int], Indices],
        *,
        corner: tuple[float, float] = (0.5, 0.5),
        retouch: Callable[[Pixels], Pixels] | None = None,
    ) -> Pixels:
        """uint8 [views, T, size, size, 3]. A frame that is chosen many times is read and retouched once.

        `choose` is given the length at the stated rate. `corner` places the cut in its margin, from (0, 0) at
        the top left to (1, 1).
        """
        shown = frames_shown(frames.times, choose(length_at(frames.times[-1], self.fps)), self.fps)
        size, side = self.transform.size, self.store.framing.side
        top, left = (round(at * (side - size)) for at in corner)
        clips = np.empty((*shown.shape, size, size, 3), np.uint8)
        places = defaultdict(list)
        for place, index in zip(clips.reshape(-1, size, size, 3), shown.ravel().tolist(), strict=True):
            places[index].append(place)
        # Each frame goes through every step while it is still in the processor's cache.
        for index in sorted(places):
            picture = _cut(frames.read(index, top + size), side, size, (top, left))
            picture = retouch(picture) if retouch else picture
            for place in places[index]:
                place[:] = picture
        if self.transform.fade:
            for clip in clips:
                _fade_still_parts(clip, self.transform.fade)
        return clips


def _cut(pixels: Pixels, side: int, size: int, origin: tuple[int, int]) -> Pixels:
    """The square of `size` at `origin`, from a picture that is centred on a grey square of `side`."""
    rows, top = _overlap(pixels.shape[0], side, size, origin[0])
    columns, left = _overlap(pixels.shape[1], side, size, origin[1])
    part = pixels[rows, columns]
    if part.shape[:2] == (size, size):
        return part
    picture = np.full((size, size, 3), PADDING_GREY, np.uint8)
    picture[top, left] = part
    return picture


def _fade_still_parts(clip: Pixels, share: float) -> None:
    """In place, move the clip's mean picture `share` of the way to grey. What moves keeps its contrast."""
    shift = np.rint(share * (128 - clip.mean(0, dtype=np.float32))).astype(np.int16)
    np.clip(clip + shift, 0, 255, out=clip, casting="unsafe")


def _overlap(extent: int, side: int, size: int, start: int) -> tuple[slice, slice]:
    """Along one axis: the part of a picture, centred in `side`, that a cut of `size` holds, and where."""
    offset = start - (side - extent) // 2
    first = max(offset, 0)
    stop = max(first, min(offset + size, extent))
    return slice(first, stop), slice(first - offset, stop - offset)
