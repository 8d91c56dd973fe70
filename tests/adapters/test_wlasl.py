import json

import numpy as np
import pandas as pd
import pytest

from slr_bench.adapters import load_manifest
from slr_bench.errors import InputError
from slr_bench.video.reading import read_video

YOUTUBE = "https://www.youtube.com/watch?v=-bcdefghijk"


def clip(video_id, split, url=None, start=1, end=-1, signer=0):
    url = url or f"http://example.invalid/{video_id}.mp4"
    frames = {"frame_start": start, "frame_end": end}
    return {"video_id": video_id, "split": split, "url": url, "signer_id": signer, **frames}


GLOSSES = [
    {"gloss": "no", "instances": [clip("00335", "train"), clip("00336", "test", YOUTUBE, 11, 20, signer=1)]},
    {"gloss": "none", "instances": [clip("00400", "val")]},
    {
        "gloss": "lose",
        "instances": [clip("00500", "train", "https://youtu.be/-bcdefghijk", 11, 20, signer=2)],
    },
]


@pytest.fixture
def root(tmp_path):
    folder = tmp_path / "data" / "WLASL, копия"
    folder.mkdir(parents=True)
    (folder / "WLASL_v0.3.json").write_text(json.dumps(GLOSSES))
    return folder


def by_id(manifest):
    return {sample.id: sample for sample in manifest.samples}


def test_cut_files_are_used_whole_from_the_folder_or_above_it(root, video, shown):
    video(root / "videos/00335.mp4")
    video(root / "videos/00336.mp4", frames=24)  # long enough for its range, which must not be applied
    video(root / "raw_videos/00335.mp4", frames=10)
    (root / "videos/00400.mp4").write_text("<html>")
    manifest = load_manifest("wlasl100", root)
    assert manifest.classes == ("no", "none", "lose")
    assert {s.id: shown(s) for s in manifest.samples} == {"00335": (0, 6), "00336": (0, 24)}
    assert [(a.sample.id, a.kind) for a in manifest.absent] == [("00400", "unreadable"), ("00500", "missing")]
    assert (manifest.samples[0].signer, manifest.fps, manifest.total_classes) == ("0", 25, 100)
    for other in (root.parent, root.parent.parent, root / "WLASL_v0.3.json"):
        assert load_manifest("wlasl100", other) == manifest


@pytest.mark.parametrize(
    ("folder", "suffix", "fps"), [("raw_videos", "mkv", 25), ("raw_videos_mp4", "mp4", 50)]
)
def test_sources_are_cut_by_time_whatever_their_rate(root, video, shown, folder, suffix, fps):
    video(root / folder / f"-bcdefghijk.{suffix}", frames=60, fps=fps)
    video(root / folder / "00335.swf")
    samples = by_id(load_manifest("wlasl100", root))
    assert shown(samples["00336"]) == (10 * fps // 25, 10 * fps // 25)
    assert shown(samples["00335"]) == (0, 6)
    assert samples["00336"].footage == samples["00500"].footage != samples["00335"].footage


def test_files_in_the_wrong_folder_are_not_cut_twice_or_left_uncut(root, video, shown):
    video(root / "raw_videos/00336.mp4", frames=10)
    video(root / "videos/00500.mp4", frames=100)
    manifest = load_manifest("wlasl100", root)
    assert [shown(sample) for sample in manifest.samples] == [(0, 10)]
    assert "move it to raw_videos/" in manifest.absent[-1].reason


def test_a_source_shorter_than_its_range_is_unreadable(root, video):
    video(root / "raw_videos/-bcdefghijk.mp4", frames=6)
    with pytest.raises(InputError, match=r"span reaches 0\.8 s, and the video ends at 0\.24 s"):
        load_manifest("wlasl100", root)


def test_the_resized_set_needs_only_nslt_and_the_class_list(tmp_path, video, shown):
    nslt = {
        "00500": {"subset": "test", "action": [1, 3, 5]},
        "335": {"subset": "train", "action": [0, 1, 6]},
        "09999": {"subset": "train", "action": [100, 1, 6]},
    }
    (tmp_path / "nslt_300.json").write_text(json.dumps(nslt))
    with pytest.raises(InputError, match=r"wlasl_class_list\.txt"):
        load_manifest("wlasl100", tmp_path)
    (tmp_path / "wlasl_class_list.txt").write_bytes(b"0\tdon't want\r\n1\tlosear\r\n100\tlater\r\n")
    for name in ("00335", "00500", "09999"):
        video(tmp_path / "WLASL2000" / f"{name}.mp4")
    manifest = load_manifest("wlasl100", tmp_path)
    assert [(s.id, s.label, s.split, shown(s)) for s in manifest.samples] == [
        ("00335", "don't want", "train", (0, 6)),
        ("00500", "lose", "test", (0, 6)),
    ]


@pytest.mark.parametrize("orient", ["columns", "records"])
def test_a_file_saved_by_pandas_gives_the_same_manifest(root, orient):
    before = load_manifest("wlasl100", root, require_videos=False)
    path = root / "WLASL_v0.3.json"
    pd.read_json(path).to_json(path, orient=orient)
    assert load_manifest("wlasl100", root, require_videos=False) == before


@pytest.mark.parametrize("text", ["", "<html>", "[]", "{}", "7", '[{"gloss": "a"}]', json.dumps(GLOSSES * 2)])
def test_a_damaged_annotation_file_is_named(root, text):
    (root / "WLASL_v0.3.json").write_text(text)
    with pytest.raises(InputError, match=r"WLASL_v0\.3\.json .*slr-bench download wlasl"):
        load_manifest("wlasl100", root)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "None of the 4 videos of wlasl100 was found"),
        ({"name": "wlasl"}, "Choose from: .*slovo, .*synthetic, .*custom"),
        ({"name": "slovo"}, "There is no annotations.csv"),
        ({"name": "synthetic"}, "takes no root"),
        ({"root": None}, "dataset.root=PATH"),
        ({"root": "no such folder"}, "does not exist"),
        ({"max_classes": 0}, "max_classes is 0"),
        ({"fold": -1}, "fold is -1"),
        ({"fps": 0}, "fps is 0"),
        ({"protocol": "random", "require_videos": False}, "official, signer_folds, trainval"),
        ({"fold": 1, "require_videos": False}, "leave the fold out"),
        ({"folds": 3, "require_videos": False}, "does not apply"),
    ],
)
def test_bad_input_gets_its_remedy(root, options, message):
    with pytest.raises(InputError, match=message):
        load_manifest(**{"name": "wlasl100", "root": root, **options})


def test_two_copies_under_one_root_are_not_guessed_between(root):
    (root.parent / "other").mkdir()
    (root.parent / "other/WLASL_v0.3.json").write_text(json.dumps(GLOSSES))
    with pytest.raises(InputError, match="several copies"):
        load_manifest("wlasl100", root.parent)


def test_max_classes_keeps_the_first_and_marks_the_subset(root):
    manifest = load_manifest("wlasl100", root, max_classes=2, protocol="trainval", require_videos=False)
    assert (manifest.classes, manifest.total_classes) == (("no", "none"), 100)
    assert [absent.sample.split for absent in manifest.absent] == ["train", "test", "train"]


def test_real_63185_cut_from_its_source_matches_the_ready_cut_copy(real_data, tmp_path):
    (tmp_path / "WLASL_v0.3.json").symlink_to(real_data / "wlasl100/WLASL_v0.3.json")
    (tmp_path / "raw_videos").symlink_to(real_data / "wlasl_originals/raw_videos")
    sample = by_id(load_manifest("wlasl2000", tmp_path))["63185"]
    ours = read_video(sample.path, start_seconds=sample.start_seconds, end_seconds=sample.end_seconds)
    theirs = read_video(real_data / "wlasl_originals/videos/63185.mp4").astype(np.int16)
    assert ours.shape == theirs.shape == (57, 320, 480, 3)
    aligned, early, late = (
        np.abs(ours[1 + shift : 56 + shift] - theirs[1:56]).mean() for shift in (0, -1, 1)
    )
    assert aligned < min(early, late, 3)


def test_real_nslt_and_json_agree(real_data, tmp_path):
    for name in ("nslt_100.json", "wlasl_class_list.txt", "videos"):
        (tmp_path / name).symlink_to(real_data / "wlasl100" / name)
    short, full = (
        load_manifest("wlasl100", root, max_classes=9) for root in (tmp_path, real_data / "wlasl100")
    )
    assert short.classes == full.classes
    assert [(s.id, s.label, s.split) for s in short.samples] == [
        (s.id, s.label, s.split) for s in full.samples
    ]
