"""Heat maps: where and when in a clip a model found its evidence for a sign."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from slr_bench.card import PARTS_FOLDER
from slr_bench.errors import InputError
from slr_bench.inference.classifiers import Classifier, Loaded
from slr_bench.sampling import evenly_spaced
from slr_bench.storage import replacing
from slr_bench.video.pictures import Pixels
from slr_bench.video.writing import write_video

Heat = NDArray[np.float32]

_BLUR = 1 / 24  # of the frame's side: about a finger's length
_CONTRAST = 3
_LEAST_SIDE = 224  # smaller inputs are enlarged for the eye
_SHEET_FRAMES, _SHEET_COLUMNS = 16, 4
_VIDEO_FPS = 6


def why_not_explained(loaded: Classifier) -> str | None:
    if not isinstance(loaded, Loaded):
        return f"A fusion has no single input to draw on. Give an RGB model from its {PARTS_FOLDER} folder."
    if not loaded.preprocessing.sees_pictures:
        return "This model sees no whole frames. slr-bench skeleton draws a video's keypoints."
    if not hasattr(loaded.network, "model"):
        return "An ONNX file gives no gradients. Give the run that it was exported from."
    return None


def can_explain(loaded: Classifier) -> bool:
    return why_not_explained(loaded) is None


def heat_map(loaded: Classifier, inputs: Pixels, class_index: int) -> Heat:
    """A model's input, uint8 [3, T, H, W] -> [T, H, W] in 0..1, where 1 is the clip's hottest place."""
    if cause := why_not_explained(loaded):
        raise InputError(f"Heat maps need the run folder of an RGB model. {cause}")
    from slr_bench.inference.attribution import evidence

    parts = evidence(loaded.network.model, inputs, class_index)  # type: ignore[union-attr]
    parts = np.stack([cv2.GaussianBlur(frame, (0, 0), _BLUR * len(frame)) for frame in parts])
    # The scale starts at the strongest evidence against. Keeping only the positive part would light up the
    # hands for any weights, as nothing else moves; this way, a model that has as much against gets a haze.
    return ((parts - parts.min()) / (np.ptp(parts) or 1)) ** _CONTRAST


def overlay(inputs: Pixels, heat: Heat) -> Pixels:
    """uint8 [3, T, H, W] and [T, H, W] -> uint8 [T, H, W, 3]: grey frames that glow where the heat is."""
    grey = inputs.mean(0, dtype=np.float32)[..., None]
    palette = cv2.applyColorMap(np.arange(256, dtype=np.uint8)[:, None], cv2.COLORMAP_INFERNO)[:, 0, ::-1]
    colour = palette[np.rint(64 + 175 * heat).astype(np.uint8)]
    opacity = 0.75 * np.minimum(1, 3 * heat)[..., None]
    return np.rint((1 - opacity) * grey + opacity * colour).astype(np.uint8)


def write_explanation(
    loaded: Classifier, inputs: Pixels, class_index: int, folder: Path, stem: str
) -> list[Path]:
    """Write `stem.mp4` and `stem.png`, a contact sheet. Each frame stands beside its heat map."""
    heated = overlay(inputs, heat_map(loaded, inputs, class_index))
    side = 2 * -(-max(inputs.shape[2], _LEAST_SIDE) // 2)  # H.264 wants even sides
    pairs = [
        np.hstack([cv2.resize(picture, (side, side), interpolation=cv2.INTER_CUBIC) for picture in pair])
        for pair in zip(np.moveaxis(inputs, 0, -1), heated, strict=True)
    ]
    folder.mkdir(parents=True, exist_ok=True)
    video, sheet = folder / f"{stem}.mp4", folder / f"{stem}.png"
    write_video(video, pairs, fps=_VIDEO_FPS)
    with replacing(sheet) as path:
        path.write_bytes(cv2.imencode(".png", _contact_sheet(pairs)[..., ::-1])[1].tobytes())
    return [video, sheet]


def _contact_sheet(pairs: list[np.ndarray]) -> np.ndarray:
    chosen = evenly_spaced(len(pairs), _SHEET_FRAMES)
    tiles = []
    for index in chosen.tolist():
        tile = np.pad(pairs[index], ((20, 4), (4, 4), (0, 0)), constant_values=255)
        cv2.putText(
            tile, f"frame {index + 1}", (4, 15), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (0, 0, 0), 1, cv2.LINE_AA
        )
        tiles.append(tile)
    columns = min(len(tiles), _SHEET_COLUMNS)
    tiles += [np.full_like(tiles[0], 255)] * (-len(tiles) % columns)
    return np.vstack([np.hstack(tiles[start : start + columns]) for start in range(0, len(tiles), columns)])
