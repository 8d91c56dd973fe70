"""Whether a path is a clip, and in what form. Names decide, so that a large tree is listed quickly."""

import os
import re
from collections.abc import Iterable
from enum import Enum
from pathlib import Path

import numpy as np

VIDEO_SUFFIXES = frozenset(
    """.264 .265 .3g2 .3gp .amv .apng .asf .avi .bik .dav .divx .dv .f4v .flv .h264 .h265 .hevc .ivf .m1v .m2t
    .m2ts .m2v .m4v .mj2 .mjpeg .mjpg .mkv .mod .mov .mp4 .mpe .mpeg .mpg .mpv .mts .mxf .nut .obu .ogm .ogv
    .qt .rm .rmvb .swf .tod .ts .vob .webm .wmv .wtv .xvid .y4m""".split()
)
KEYPOINT_SUFFIXES = (".npz", ".pose", ".npy", ".parquet")
IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff", ".ppm", ".pgm")
OPENPOSE_FRAME = re.compile(r"([^.].*_)?(\d+)_keypoints\.json", re.IGNORECASE)
USUAL_FPS = 25.0  # of a clip that states no rate and is given none


class Form(Enum):
    VIDEO = "video file"
    GIF = "GIF"
    FRAMES = "folder of frames"
    KEYPOINT_FILE = "keypoint file"
    KEYPOINT_FOLDER = "folder of keypoints"  # OpenPose's JSON files, or one .npy file for each frame

    @property
    def is_keypoints(self) -> bool:
        return self in (Form.KEYPOINT_FILE, Form.KEYPOINT_FOLDER)


_BY_SUFFIX = {
    **dict.fromkeys(VIDEO_SUFFIXES, Form.VIDEO),
    **dict.fromkeys(KEYPOINT_SUFFIXES, Form.KEYPOINT_FILE),
    ".gif": Form.GIF,
}


def clip_form(path: Path) -> Form | None:
    """None for what is no clip. A folder that is one holds no further clips, so do not look inside it.

    A file need not exist. One with an unknown suffix is still read as a video where it is named.
    """
    try:
        with os.scandir(path) as scan:
            entries = [entry for entry in scan if not entry.name.startswith((".", "@"))]
    except OSError:  # a file, or nothing that can be read
        return file_form(path.name)
    names = [entry.name for entry in entries]
    if any(map(OPENPOSE_FRAME.fullmatch, names)):
        return Form.KEYPOINT_FOLDER
    if any(entry.is_dir() for entry in entries):
        return None
    if (arrays := numbered(names, (".npy",))) and any(_is_one_frame(path / name) for name in arrays[:2]):
        return Form.KEYPOINT_FOLDER
    # Pictures beside clips are their thumbnails, and a lone one is a cover.
    return (
        Form.FRAMES if len(numbered(names, IMAGE_SUFFIXES)) > 1 and not any(map(file_form, names)) else None
    )


def file_form(name: str) -> Form | None:
    """`clip_form` of a file, from its name alone."""
    return _BY_SUFFIX.get(name[name.rfind(".") :].lower())


def is_keypoint_file(path: Path) -> bool:
    """Or a folder of them. It is asked at every read, so a known suffix spares the look at the disk."""
    form = file_form(path.name) or clip_form(path)
    return form is not None and form.is_keypoints


def clip_name(path: Path) -> str:
    """Without a file's suffix. A folder's name may hold a dot and have none."""
    return path.name if file_form(path.name) is None and path.is_dir() else path.stem


def numbered(names: Iterable[str], suffixes: tuple[str, ...]) -> list[str]:
    """Those of the names that may be frames, sorted."""
    return sorted(
        name
        for name in names
        if name.lower().endswith(suffixes) and not name.startswith(".") and re.search("[0-9]", name)
    )


def _is_one_frame(path: Path) -> bool:
    """A class's folder may hold 0.npy and 1.npy as well, but each is then a whole clip."""
    try:
        shape = np.lib.format.open_memmap(path, "r").shape
    except (ValueError, EOFError, OSError):
        return False
    return len(shape) == 1 or (len(shape) == 2 and shape[1] <= 4)
