"""The .pose files of the pose-format library, from MediaPipe Holistic, OpenPose or a COCO-WholeBody model."""

import struct
from pathlib import Path

import numpy as np

from slr_bench.errors import needs_extra
from slr_bench.pose import openpose, wholebody
from slr_bench.pose.keypoints import (
    LEFT_HAND,
    MAX_ROWS,
    POINTS,
    RIGHT_HAND,
    SHOULDERS,
    Points,
    Stored,
    at_rate,
)
from slr_bench.video.forms import USUAL_FPS
from slr_bench.video.streams import UnreadableVideo

_BODY = [
    "NOSE",
    *(f"{side}_EYE{part}" for side in ("LEFT", "RIGHT") for part in ("_INNER", "", "_OUTER")),
    *"LEFT_EAR RIGHT_EAR MOUTH_LEFT MOUTH_RIGHT".split(),
    *(
        f"{side}_{joint}"
        for joint in "SHOULDER ELBOW WRIST PINKY INDEX THUMB HIP KNEE ANKLE HEEL FOOT_INDEX".split()
        for side in ("LEFT", "RIGHT")
    ),
]
_HANDS = {"LEFT_HAND_LANDMARKS": LEFT_HAND, "RIGHT_HAND_LANDMARKS": RIGHT_HAND}
_DEEPEST = 16  # a z beyond this is in pixels: older releases multiplied it by the width
_FASTEST = 300  # beyond any phone's slow motion. OpenCV reports 1000 fps for a browser's recording
_TRUNCATED: dict[float, float] = {
    23: 24000 / 1001,
    29: 30000 / 1001,
    59: 60000 / 1001,
}  # the library long kept whole numbers


def read_pose_file(path: Path, fps: float = 0.0) -> Stored:
    """`fps` serves if the file's own is impossible."""
    with needs_extra("pose"):
        from pose_format import Pose

    try:
        pose = Pose.read(path.read_bytes())
    except (struct.error, ValueError, TypeError, IndexError, NotImplementedError):
        raise UnreadableVideo(path, "it is not a whole .pose file") from None
    width, height = pose.header.dimensions.width, pose.header.dimensions.height
    data, confidence = np.ma.getdata(pose.body.data), pose.body.confidence  # [T, people, points, 2 or 3]
    parts, first = {}, 0
    for component in pose.header.components:
        parts[component.name] = {name: first + index for index, name in enumerate(component.points)}
        first += len(component.points)
    try:
        if not (width and height):
            raise ValueError("it does not give the picture's size")
        if len(data) > MAX_ROWS:
            raise ValueError(f"it is over the limit of {MAX_ROWS:,} frames")
        if list(parts) == list(openpose.PARTS) and first == openpose.HANDS.stop:
            points = openpose.from_openpose(
                openpose.follow_signer(list(_scored(data, confidence))), width, height
            )
        elif [len(part) for part in parts.values()][-3:] in wholebody.PARTS and first == wholebody.POINTS:
            points = wholebody.from_wholebody(_surest(_scored(data, confidence)), width, height)
        else:
            points = _holistic(data, confidence, parts, width, height)
        points, mended = _in_the_picture(points, width, height)
        stated = float(pose.body.fps)
        timed = 0 < stated <= _FASTEST
        if not timed or stated in _TRUNCATED:
            mended.append(f"not {stated:g} fps")
        fps = _TRUNCATED.get(stated, stated) if timed else fps or USUAL_FPS
        return Stored(at_rate(points, fps, width / height), timed, ", ".join(mended))
    except ValueError as error:
        raise UnreadableVideo(path, str(error)) from None


def _scored(data: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    """[T, people, points, 3] of x, y and the confidence."""
    return np.concatenate([data[..., :2], confidence[..., None]], axis=-1)


def _surest(people: np.ndarray) -> np.ndarray:
    """[T, points, 3]. With nobody, all is 0."""
    return people[:, people[..., 2].sum((0, 2)).argmax()] if people.size else people.sum(1)


def _in_the_picture(points: Points, width: int, height: int) -> tuple[Points, list[str]]:
    """Points that were not in pixels, as the format asks, with a word for what they were."""
    pixels = points * np.array([width, height, 1], np.float32)
    shoulders = pixels[:, SHOULDERS, :2]
    shoulders = shoulders[np.isfinite(shoulders).all((1, 2))]
    if len(shoulders):
        span = np.linalg.norm(shoulders[:, 0] - shoulders[:, 1], axis=1).mean()
        if np.linalg.norm(shoulders.mean((0, 1))) < span / 4:
            # Pose.normalize() put the origin between the shoulders. Their place and size are lost.
            pixels *= min(width, height) / 3 / span
            pixels[..., :2] = pixels[..., :2] / (width, height) + 0.5
            wrists = pixels[:, [LEFT_HAND.start, RIGHT_HAND.start], 2]
            if np.isfinite(wrists).any():  # MediaPipe gives them a depth of 0
                pixels[..., 2] -= np.nanmedian(wrists)
            if np.nanmax(np.abs(pixels[..., 2])) > _DEEPEST:
                pixels[..., 2] /= width
            return pixels, ["normalised"]
    reach = np.abs(pixels[..., :2][np.isfinite(pixels[..., :2])])
    if min(width, height) > 16 and reach.size and 0 < np.quantile(reach, 0.9) < 4:
        return pixels, ["in shares"]
    return points, []


def _holistic(
    data: np.ndarray, confidence: np.ndarray, parts: dict[str, dict[str, int]], width: int, height: int
) -> Points:
    """Body points are found by name, as the library's reduced files keep only some."""
    sources = {_BODY.index(name): at for name, at in parts.get("POSE_LANDMARKS", {}).items() if name in _BODY}
    for name, hand in _HANDS.items():
        if name in parts:
            if len(parts[name]) != hand.stop - hand.start:
                raise ValueError(f"its {name} has {len(parts[name])} points, not 21")
            sources |= dict(enumerate(parts[name].values(), hand.start))
    if not sources:
        raise ValueError(
            f"it holds {', '.join(parts)}, not the parts of MediaPipe Holistic, OpenPose or COCO-WholeBody"
        )
    points = np.full((len(data), POINTS, 3), np.nan, np.float32)
    if data.size:
        person, columns = confidence.sum((0, 2)).argmax(), list(sources.values())
        found = np.zeros((len(data), len(sources), 3), np.float32)
        found[..., : data.shape[-1]] = data[:, person][:, columns, :3]
        in_pixels = np.nanmax(np.abs(found[..., 2])) > _DEEPEST
        found /= (width, height, width if in_pixels else 1)
        points[:, list(sources)] = np.where(confidence[:, person][:, columns, None] > 0, found, np.nan)
    return points
