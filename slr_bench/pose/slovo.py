"""slovo_mediapipe.json: the hands of every Slovo clip in one 1.2 GB file, unpacked once into the cache."""

from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

import numpy as np

from slr_bench.console import console, progress_bar
from slr_bench.errors import InputError, needs_extra
from slr_bench.generated import ensure_generated
from slr_bench.manifest.slovo_table import frames_of, read_slovo_table, table_beside
from slr_bench.pose.handedness import left_then_right
from slr_bench.pose.keypoints import LEFT_HAND, MAX_ROWS, POINTS, Keypoints, at_rate
from slr_bench.pose.readers import write_npz
from slr_bench.storage import stamp, value_digest

_FPS = 30


class _Clip(NamedTuple):
    aspect: float = 9 / 16  # six in seven are portrait
    frames: int = 1


def unpack_slovo(path: Path, cache: Path) -> dict[str, Path]:
    """Each clip's .npz file by id. The sizes and lengths of clips come from the annotations beside it."""
    table = table_beside(path)
    folder = cache / f"slovo-{value_digest([str(path), stamp(path), table and stamp(table)])[:16]}"

    def fill() -> None:
        if table is None:
            console.print(f"There is no annotations.csv beside {path}, so every clip is taken for 9:16.")
        _unpack(path, _shapes(table) if table else {}, folder)

    return {unquote(file.stem[1:]): file for file in ensure_generated(folder, fill)}


def _shapes(table: Path) -> dict[str, _Clip]:
    clips = {}
    for clip_id, row in read_slovo_table(table, ("width", "height")).items():
        width, height, span = row.number("width"), row.number("height"), frames_of(row)
        length = span[1] - span[0] if span else row.number("length")
        if not (width and height) or length is None:
            raise row.error(
                "it lacks the width, height or length that the keypoints beside it need. "
                "Put the makers' own table there."
            )
        clips[clip_id.lower()] = _Clip(width / height, round(length))
    return clips


def _unpack(path: Path, clips: dict[str, _Clip], folder: Path) -> None:
    with needs_extra("pose"):
        import ijson

    place = "its start"
    with progress_bar() as progress, progress.open(path, "rb", description=f"Unpacking {path.name}") as file:
        try:
            for clip_id, frames in ijson.kvitems(file, "", use_float=True):
                place = f"clip {clip_id}"
                keypoints = _keypoints(frames, clips.get(clip_id.lower(), _Clip()))
                write_npz(folder / f"_{quote(clip_id, safe='')}.npz", keypoints)
        except (ijson.JSONError, ValueError, KeyError, TypeError, AttributeError) as error:
            cause = "the JSON is broken or cut short" if isinstance(error, ijson.JSONError) else repr(error)
            raise InputError(
                f"{path} is not a whole slovo_mediapipe.json: at or after {place}, {cause}. "
                "Download it again, or set dataset.keypoints to a folder of keypoint files."
            ) from None


def _keypoints(frames: list[dict[str, Any]], clip: _Clip) -> Keypoints:
    """Frames without a hand were left out. They are put back, absent, half before and half after."""
    if (count := max(len(frames), clip.frames, 1)) > MAX_ROWS:
        raise ValueError(f"it is over the limit of {MAX_ROWS:,} frames")
    hands = np.full((count, 2, 21, 3), np.nan, np.float32)
    for row, frame in enumerate(frames, (count - len(frames)) // 2):
        for slot, hand in enumerate([hand for hand in frame.values() if hand][:2]):
            hands[row, slot] = np.reshape([(point["x"], point["y"], point["z"]) for point in hand], (21, 3))
    points = np.full((count, POINTS, 3), np.nan, np.float32)
    points[:, LEFT_HAND.start :] = left_then_right(hands, clip.aspect).reshape(count, -1, 3)
    return at_rate(points, _FPS, clip.aspect)
