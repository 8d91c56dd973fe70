"""A folder of numbered pictures, read as a video."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from slr_bench.video.forms import IMAGE_SUFFIXES, USUAL_FPS
from slr_bench.video.pictures import Pixels, fit_plane
from slr_bench.video.sequences import frame_files
from slr_bench.video.streams import MAX_SIDE, UnreadableVideo

_FORMATS = ("JPEG", "PNG", "BMP", "WEBP", "TIFF", "PPM")  # for some others, Pillow starts a program


class FrameFolder:
    """A frame stays on screen through a gap in the numbers, and every frame has the size of the first."""

    def __init__(self, path: Path, fps: float = 0.0) -> None:
        try:
            files = frame_files(path, IMAGE_SUFFIXES)
        except ValueError as error:
            raise UnreadableVideo(path, str(error)) from None
        except PermissionError:
            raise UnreadableVideo(path, "permission to read it is denied") from None
        self.files = list(files.values())
        self.times: NDArray[np.float64] = np.array([*files, max(files) + 1]) / (fps or USUAL_FPS)
        self.height, self.width = _upright(self.files[0]).shape[:2]

    def picture(self, index: int) -> Pixels:
        """uint8 [H, W, 3]. One of another shape gets black bars, as in a player."""
        pixels = _upright(self.files[index])
        if pixels.shape[:2] == (self.height, self.width):
            return pixels
        scale = min(self.height / len(pixels), self.width / pixels.shape[1])
        height, width = (max(1, round(side * scale)) for side in pixels.shape[:2])
        top, left = (self.height - height) // 2, (self.width - width) // 2
        bars = top, self.height - height - top, left, self.width - width - left
        fitted = fit_plane(pixels, keep=(1, 1), size=(width, height))
        return np.asarray(cv2.copyMakeBorder(fitted, *bars, cv2.BORDER_CONSTANT), np.uint8)


def _upright(file: Path) -> Pixels:
    try:
        with Image.open(file, formats=_FORMATS) as image:
            if max(image.size) > MAX_SIDE:
                raise ValueError(f"it is over the limit of {MAX_SIDE} pixels a side")
            ImageOps.exif_transpose(image, in_place=True)
            if image.mode.startswith("I"):  # 16-bit grey, which Pillow's conversion would clip
                return (np.asarray(image) >> 8).astype(np.uint8)[..., None].repeat(3, 2)
            return np.array(image.convert("RGB"))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        cause = "it is no picture" if isinstance(error, Image.UnidentifiedImageError) else error
        raise UnreadableVideo(file.parent, f"its frame {file.name} cannot be read ({cause})") from None
