"""Keypoints as bare numbers, with no rate or picture size: .npy files, and Kaggle's Parquet tables."""

from pathlib import Path

import numpy as np

from slr_bench.errors import needs_extra
from slr_bench.pose import wholebody
from slr_bench.pose.keypoints import BODY, LEFT_HAND, MAX_ROWS, POINTS, RIGHT_HAND, Points
from slr_bench.video.sequences import frame_files

MAX_TABLE_ROWS = 20_000_000  # 36,000 frames of 543 points
# A frame's count of numbers: where the body begins, and its numbers a point. The two hands come last.
_LAYOUTS: dict[int, tuple[int, int] | None] = {
    1662: (0, 4),  # the body with its visibility, and a face of 468 points
    1692: (0, 4),  # the same with irises
    258: (0, 4),
    225: (0, 3),
    126: None,
    1659: (478 * 3, 3),  # Sem-Lex's 553 points, the face first
}
_TYPES = {"pose": BODY, "left_hand": LEFT_HAND, "right_hand": RIGHT_HAND}
_COLUMNS = ["frame", "type", "landmark_index", "x", "y", "z"]
_WEBCAM, _PHONE = 4 / 3, 3 / 4  # the pictures of the tutorial and of Sem-Lex, and of Google ISLR

Size = tuple[int, int] | None  # the picture's width and height, if the video is at hand


def read_npy(path: Path, size: Size) -> tuple[Points, float]:
    """The points and aspect of a file, or of a folder with one for each frame. Raises ValueError."""
    rows = _stacked(path) if path.is_dir() else _mapped(path)
    if len(rows.shape) < 2 or (rows.ndim == 2 and rows.shape[1] <= 4):
        raise ValueError(
            f"its shape, {list(rows.shape)}, is one frame's (name the folder of a clip's frames)"
        )
    if len(rows) > MAX_ROWS:
        raise ValueError(f"it is over the limit of {MAX_ROWS:,} frames")
    count = int(np.prod(rows.shape[1:]))
    if rows.shape[-2:] in ((wholebody.POINTS, 2), (wholebody.POINTS, 3)) and count <= 3 * wholebody.POINTS:
        return _wholebody(rows.reshape(len(rows), *rows.shape[-2:]), size)
    if count not in _LAYOUTS or rows.shape[-1] not in (count, 3):
        raise ValueError(
            f"its shape is {list(rows.shape)}, and those known are [frames, 1662, 258 or 126], "
            "[frames, 553, 75 or 42, 3] and [frames, 133, 2 or 3] (save any other layout as an .npz file "
            "with landmarks [frames, 75, 3], fps and aspect)"
        )
    rows = rows.reshape(len(rows), count)
    points = np.full((len(rows), POINTS, 3), np.nan, np.float32)
    points[:, LEFT_HAND.start :] = rows[:, -126:].reshape(-1, 42, 3)
    if body := _LAYOUTS[count]:
        first, each = body
        points[:, BODY] = rows[:, first : first + BODY.stop * each].reshape(-1, BODY.stop, each)[..., :3]
    return points, _aspect(size, _WEBCAM)


def _aspect(size: Size, usual: float) -> float:
    return size[0] / size[1] if size else usual


def _mapped(path: Path) -> np.ndarray:
    """Mapping reads no pickle, and trusts no size that the file does not have."""
    try:
        array = np.lib.format.open_memmap(path, "r")
    except (ValueError, EOFError, OSError) as error:
        if "Python objects" in str(error):
            raise ValueError(
                f"{path.name} holds pickled objects, which could run code (save it as one array of floats)"
            ) from None
        raise ValueError(f"{path.name} is not a whole .npy file") from None
    if array.dtype.kind not in "fiu":
        raise ValueError(f"{path.name} holds {array.dtype}, not numbers")
    return array


def _stacked(folder: Path) -> np.ndarray:
    """A frame without a file is absent."""
    files = frame_files(folder, (".npy",))
    shape = _mapped(files[0]).shape
    if np.prod(shape) > max(_LAYOUTS):
        raise ValueError(f"{files[0].name} has the shape {list(shape)}, which is no known frame's")
    rows = np.full((max(files) + 1, *shape), np.nan, np.float32)
    for place, file in files.items():
        if (row := _mapped(file)).shape != shape:
            raise ValueError(
                f"{file.name} has the shape {list(row.shape)}, and {files[0].name} {list(shape)}"
            )
        rows[place] = row
    return rows


def _wholebody(raw: np.ndarray, size: Size) -> tuple[Points, float]:
    points = wholebody.from_wholebody(raw, 1, 1)
    if (reach := float(points[np.isfinite(points)].max(initial=0))) <= 8:  # shares of the picture
        return points, _aspect(size, _WEBCAM)
    width, height = size or (reach, reach)  # without the video, a square that holds every point
    return wholebody.from_wholebody(raw, width, height), width / height


def read_parquet(path: Path, size: Size) -> tuple[Points, float]:
    """The same, of a table with a row for each point of each frame."""
    with needs_extra("pose"):
        import pyarrow as pa
        import pyarrow.parquet as pq

    try:
        with path.open("rb") as file:
            parquet = pq.ParquetFile(file)
            if lacking := [name for name in _COLUMNS if name not in parquet.schema_arrow.names]:
                raise ValueError(f"it has no column {lacking[0]}, and needs {', '.join(_COLUMNS)}")
            if not 0 < parquet.metadata.num_rows <= MAX_TABLE_ROWS:
                raise ValueError(f"it has {parquet.metadata.num_rows:,} rows, not 1 to {MAX_TABLE_ROWS:,}")
            table = parquet.read(_COLUMNS, use_threads=False)
        frames, indices = (table[name].cast("int64").to_numpy() for name in ("frame", "landmark_index"))
        values = np.column_stack([table[axis].cast("float64").to_numpy() for axis in "xyz"])
        types = table["type"].cast("string").combine_chunks().dictionary_encode(null_encoding="encode")
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"it is not a whole Parquet table of numbers ({error})") from None
    if table["frame"].null_count or table["landmark_index"].null_count:
        raise ValueError("some of its rows have no frame or no landmark_index")
    frames = frames - frames.min()
    if not 0 <= frames.min() <= frames.max() < MAX_ROWS:
        raise ValueError(f"it is over the limit of {MAX_ROWS:,} frames")
    if not _TYPES.keys() & set(names := types.dictionary.to_pylist()):
        raise ValueError(f"no row's type is {' or '.join(_TYPES)}")
    points = np.full((frames.max() + 1, POINTS, 3), np.nan, np.float32)
    for code, name in enumerate(names):
        if part := _TYPES.get(name):
            rows = types.indices.to_numpy() == code
            places = indices[rows] + part.start
            if places.min() < part.start or places.max() >= part.stop:
                raise ValueError(f"its {name} has other points than 0 to {part.stop - part.start - 1}")
            if len(np.unique(frames[rows] * POINTS + places)) < len(places):
                raise ValueError("it gives a point twice in a frame (save each clip as a file of its own)")
            points[frames[rows], places] = values[rows]
    return points, _aspect(size, _PHONE)
