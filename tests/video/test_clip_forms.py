import numpy as np
import pytest

from slr_bench.video.forms import Form, clip_form


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("a.MP4", Form.VIDEO),
        ("a.mxf", Form.VIDEO),
        ("a.gif", Form.GIF),
        ("a.parquet", Form.KEYPOINT_FILE),
        ("a.png", None),
        ("mp4", None),
    ],
)
def test_a_files_form_is_told_from_its_name(tmp_path, name, form):
    assert clip_form(tmp_path / name) is form


@pytest.mark.parametrize(
    ("files", "form"),
    [
        ({"1.jpg": 0, "2.JPG": 0, "Thumbs.db": 0, "._1.jpg": 0}, Form.FRAMES),
        ({"1.jpg": 0, "2.jpg": 0, "1.mp4": 0}, None),
        ({"1.jpg": 0, "2.jpg": 0, "hello/1.jpg": 0}, None),
        ({"cover1.jpg": 0}, None),
        ({"a_000000000000_keypoints.json": 0}, Form.KEYPOINT_FOLDER),
        ({"0.npy": (1662,), "1.npy": (1662,), "0.jpg": 0, "1.jpg": 0}, Form.KEYPOINT_FOLDER),
        ({"0.npy": (543, 3), "1.npy": (543, 3)}, Form.KEYPOINT_FOLDER),
        ({"0.npy": (30, 1662), "1.npy": (30, 1662)}, None),
    ],
)
def test_a_folders_form_is_told_from_what_it_holds(tmp_path, files, form):
    folder = tmp_path / "clip.mp4"
    for name, shape in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        np.save(folder / name, np.zeros(shape)) if shape else (folder / name).touch()
    assert clip_form(folder) is form
