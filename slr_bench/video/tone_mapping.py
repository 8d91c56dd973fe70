"""HDR pictures, HLG or PQ (ITU-R BT.2100), as an ordinary screen shows them."""

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

PQ, HLG = 16, 18  # FFmpeg's numbers for the transfer functions
_BT709 = 1  # and for those primaries
_WHITE, _PEAK = 203, 1000  # in nits: a white wall (ITU-R BT.2408), and the brightest that stays apart
_KNEE = 0.3  # light below this share of white is kept as it is
_LUMINANCE = np.array([[0.2627, 0.678, 0.0593]], np.float32)
_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)
_TOP = 2**16 - 1


def tone_mapped(signal: NDArray[np.uint16], transfer: int, primaries: int) -> NDArray[np.uint8]:
    """[H, W, 3] of coded RGB to BT.709. It ignores the stream's metadata, so all clips are mapped alike."""
    light: np.ndarray = _light(transfer).take(signal)  # 1 is white
    if transfer == HLG:  # it codes the scene's light, to which a screen of 1,000 nits applies a gamma of 1.2
        light *= (_PEAK / _WHITE * cv2.transform(light, _LUMINANCE) ** 0.2)[..., None]
    if primaries != _BT709:
        light = cv2.transform(light, _TO_BT709)
    # One factor for the three colours keeps the hue.
    brightest = np.maximum(np.maximum(light[..., 0], light[..., 1]), light[..., 2]).clip(_KNEE)
    light *= (_TOP * _compressed(brightest) / brightest)[..., None]
    return _coded().take(light.clip(0, _TOP, out=light).astype(np.uint16))


def _compressed(light: np.ndarray) -> np.ndarray:
    """The Möbius curve that leaves the knee with a slope of 1 and takes the peak to 1."""
    bend = 1 / (1 - _KNEE) - 1 / (_PEAK / _WHITE - _KNEE)
    return _KNEE + (light - _KNEE) / (1 + bend * (light - _KNEE))


@cache
def _light(transfer: int) -> NDArray[np.float32]:
    signal = np.linspace(0, 1, _TOP + 1)
    if transfer == HLG:
        upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return np.where(signal <= 0.5, signal**2 / 3, upper).astype(np.float32)
    root = signal ** (1 / 78.84375)
    nits = 10_000 * ((root - 0.8359375).clip(0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)
    return np.asarray(nits / _WHITE, np.float32)


@cache
def _coded() -> NDArray[np.uint8]:
    return np.rint(255 * np.linspace(0, 1, _TOP + 1) ** (1 / 2.4)).astype(np.uint8)  # ITU-R BT.1886
