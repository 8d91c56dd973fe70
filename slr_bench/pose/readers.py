"""Keypoint files, whatever their format, as `Keypoints`."""

import os
import zipfile
import zlib
from pathlib import Path
from typing import BinaryIO

import numpy as np

from slr_bench.errors import InputError
from slr_bench.pose.arrays import read_npy, read_parquet
from slr_bench.pose.keypoints import MAX_ROWS, POINTS, Keypoints, Stored, at_rate
from slr_bench.pose.openpose import is_openpose_folder, openpose_keypoints
from slr_bench.pose.pose_files import read_pose_file
from slr_bench.storage import replacing
from slr_bench.video.forms import KEYPOINT_SUFFIXES, USUAL_FPS, is_keypoint_file
from slr_bench.video.probing import VideoInfo
from slr_bench.video.streams import UnreadableVideo

__all__ = ["is_keypoint_file", "read_keypoints", "read_stored", "save_npz", "write_npz"]


def read_keypoints(
    path: str | os.PathLike[str], video: VideoInfo | None = None, *, fps: float = 0.0
) -> Keypoints:
    """A keypoint file or folder. `video` gives a rate and a picture size that it lacks, or `fps` the rate."""
    return read_stored(Path(path), video, fps=fps).keypoints


def read_stored(path: Path, video: VideoInfo | None = None, *, fps: float = 0.0) -> Stored:
    if not path.exists():
        raise UnreadableVideo(path, "there is no such file")
    suffix, size = path.suffix.lower(), (video.width, video.height) if video else None
    fps = video.fps if video else fps
    if is_openpose_folder(path):
        return Stored(openpose_keypoints(path, video, fps), timed=False)
    if not is_keypoint_file(path):
        kinds = ", ".join(KEYPOINT_SUFFIXES)
        raise UnreadableVideo(
            path, f"it is not a keypoint file ({kinds}), nor a folder of OpenPose or .npy frames"
        )
    if suffix == ".npz":
        return Stored(_read_npz(path))
    if suffix == ".pose":
        return read_pose_file(path, fps)
    try:
        points, aspect = (read_parquet if suffix == ".parquet" else read_npy)(path, size)
        return Stored(at_rate(points, fps or USUAL_FPS, aspect), timed=False)
    except ValueError as error:
        if isinstance(error, InputError):  # the reader is not installed
            raise
        raise UnreadableVideo(path, str(error)) from None


def write_npz(path: str | os.PathLike[str], keypoints: Keypoints) -> None:
    with replacing(Path(path)) as temporary, temporary.open("wb") as file:
        save_npz(file, keypoints)


def save_npz(file: BinaryIO, keypoints: Keypoints) -> None:
    points, times, aspect = keypoints
    np.savez(file, landmarks=points, fps=len(points) / times[-1], aspect=aspect, times=times)


def _is_timeline(times: np.ndarray) -> bool:
    return bool(times[0] == 0 < times[-1] < np.inf and (np.diff(times) >= 0).all())


def _read_npz(path: Path) -> Keypoints:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            assert archive.zip
            if sum(entry.file_size for entry in archive.zip.infolist()) > MAX_ROWS * (POINTS * 3 + 2) * 8:
                raise ValueError(f"it is over the limit of {MAX_ROWS:,} frames")
            if lacking := [key for key in ("landmarks", "fps", "aspect") if key not in archive.files]:
                raise ValueError(f"it has no {' or '.join(lacking)}, only {', '.join(archive.files)}")
            points = archive["landmarks"].astype(np.float32)
            fps, aspect = (float(archive[key].item()) for key in ("fps", "aspect"))
            times = archive["times"].astype(np.float64) if "times" in archive.files else None
        if points.ndim != 3 or points.shape[1:] != (POINTS, 3):
            raise ValueError(f"its landmarks have the shape {list(points.shape)}, not [frames, {POINTS}, 3]")
        keypoints = at_rate(points, fps, aspect)
        if times is None:
            return keypoints
        if times.shape != keypoints.times.shape or not _is_timeline(times):
            raise ValueError("its times are not each frame's start, from 0, and then the end")
        return keypoints._replace(times=times)
    except (zipfile.BadZipFile, zlib.error, EOFError):
        raise UnreadableVideo(path, "it is not a whole .npz file") from None
    except (ValueError, TypeError) as error:
        raise UnreadableVideo(path, str(error)) from None
