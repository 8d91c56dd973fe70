"""The `signer` framing: one steady square for each clip, round the signer's head, shoulders and hands."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from slr_bench.console import console
from slr_bench.manifest import Sample
from slr_bench.pose.keypoints import LEFT_HAND, NOSE, RIGHT_HAND, SHOULDERS, Keypoints
from slr_bench.pose.store import KeypointStore
from slr_bench.video.cache import NO_VIDEO, FrameStore, has_video
from slr_bench.video.packing import Frames
from slr_bench.video.pictures import Framing, Square

# In shoulder widths, from the nose: every square holds the head, the upper arms and the chest.
_ABOVE, _BESIDE, _BELOW = 0.55, 0.8, 1.3
_BODY_HANDS = slice(15, 23)
_ROOM = 1.2  # so that the hands outlast the cut of `transform.margin`


def signer_square(keypoints: Keypoints) -> Square | None:
    """None if no frame shows a nose and both shoulders."""
    aspect = keypoints.aspect
    points = keypoints.points[..., :2].astype(np.float64) * (aspect, 1)
    bodies = points[:, [NOSE, *SHOULDERS]]
    bodies = bodies[np.isfinite(bodies).all((1, 2))]
    if not len(bodies):
        return None
    # Medians, as MediaPipe guesses wildly while a video fades in.
    nose, left, right = np.median(bodies, axis=0)
    neck = (left + right) / 2
    unit = max(np.hypot(*(left - right)), np.hypot(*(nose - neck)))  # from the side, shoulders overlap
    hands = points[:, LEFT_HAND.start : RIGHT_HAND.stop].reshape(-1, 2)
    corners = [
        (neck[0] - _BESIDE * unit, nose[1] - _ABOVE * unit),
        (neck[0] + _BESIDE * unit, nose[1] + _BELOW * unit),
    ]
    # Gloved or blurred hands are often missed, while the body's own coarse points for them are not.
    coarse = points[:, _BODY_HANDS].reshape(-1, 2)
    coarse = coarse[((coarse > 0) & (coarse < (aspect, 1))).all(1)]
    reach = np.quantile(coarse, [0.01, 0.99], axis=0) if len(coarse) else coarse
    held = np.concatenate([corners, hands, reach]).clip(0, (aspect, 1))
    low, high = np.nanmin(held, axis=0), np.nanmax(held, axis=0)
    x, y = (low + high) / 2
    side = _ROOM * (high - low).max()
    return Square(*(round(float(value), 4) for value in (x / aspect, y, side))) if side > 0.01 else None


@dataclass(frozen=True)
class SignerStore(FrameStore):
    keypoints: KeypointStore

    def framing_for(self, sample: Sample) -> Framing:
        return replace(self.framing, square=signer_square(self.keypoints.open(sample)))

    def _origins(self, sample: Sample) -> list[Path]:
        return self.keypoints._origins(sample)

    def prepare(self, samples: Sequence[Sample]) -> dict[str, str]:
        failed = {sample.id: NO_VIDEO for sample in samples if not has_video(sample)}
        failed |= self.keypoints.prepare([sample for sample in samples if sample.id not in failed])
        usable = [sample for sample in samples if sample.id not in failed]
        if whole := [sample.id for sample in usable if self.framing_for(sample).square is None]:
            console.print(
                f"Clips with no head and shoulders to crop to, kept whole as by framing=pad: {len(whole):,}, "
                f"such as {whole[0]}."
            )
        return failed | super().prepare(usable)

    def open_once(
        self, path: Path, start_seconds: float = 0.0, end_seconds: float | None = None, fps: float = 0.0
    ) -> Frames:
        square = signer_square(self.keypoints.open_once(path, start_seconds, end_seconds, fps))
        return self._decoded(path, start_seconds, end_seconds, replace(self.framing, square=square), fps)
