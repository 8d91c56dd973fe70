"""Keypoint files, whatever their format, as `Keypoints`."""

import os
import zipfile
import zlib
from pathlib import Path
from typing import BinaryIO

import numpy as np

from slr_bench.pose.keypoints import MAX_ROWS, POINTS, Keypoints, at_rate
from slr_bench.pose.openpose import is_openpose_folder, openpose_keypoints
from slr_bench.pose.pose_files import read_pose_file
from slr_bench.storage import replacing
from slr_bench.video.forms import VIDEO_SUFFIXES
from slr_bench.video.probing import KEYPOINT_SUFFIXES, VideoInfo
from slr_bench.video.streams import UnreadableVideo


def is_keypoint_file(path: Path) -> bool:
    """Whether it is an .npz or .pose file, or a folder of OpenPose frames."""
    suffix = path.suffix.lower()
    return suffix in KEYPOINT_SUFFIXES or (suffix not in VIDEO_SUFFIXES and is_openpose_folder(path))


def read_keypoints(path: str | os.PathLike[str], video: VideoInfo | None = None) -> Keypoints:
    """An .npz or .pose file, or a folder of OpenPose frames, whose size and rate are those of `video`."""
    path = Path(path)
    if not path.exists():
        raise UnreadableVideo(path, "there is no such file")
    if path.is_dir():
        return openpose_keypoints(path, video)
    if path.suffix.lower() == ".npz":
        return _read_npz(path)
    if path.suffix.lower() == ".pose":
        return read_pose_file(path)
    raise UnreadableVideo(path, "it is not an .npz or .pose file, nor a folder of OpenPose frames")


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
