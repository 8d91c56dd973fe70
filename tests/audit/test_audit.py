import json
import shutil

import numpy as np
import pytest
from matplotlib.image import imread

from slr_bench.adapters import load_manifest
from slr_bench.audit import audit_dataset
from slr_bench.video.streams import UnreadableVideo
from slr_bench.video.writing import write_video

MAGENTA = np.full((4, 16, 16, 3), (255, 0, 255), np.uint8)
ODD_LABEL = "$\\oops$ [red]\x1b[2J手"


def audit(manifest, out, render_clip=lambda sample: MAGENTA):
    audit_dataset(manifest, out, samplings=[(10, 1), (20, 2)], render_clip=render_clip)
    return json.loads((out / "audit.json").read_text("utf-8"))


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    root = tmp_path_factory.mktemp("clips")
    for name, frames in (("a", 20), ("b", 40)):
        write_video(root / f"{name}.mp4", np.zeros((frames, 32, 16, 3), np.uint8), fps=25)
    shutil.copy(root / "a.mp4", root / "copy.mp4")
    (root / "empty.mp4").touch()
    rows = [
        "path,label,signer,split,start,end",
        "a.mp4,None,ann,train,",
        "b.mp4,None,bo,val,0.8",
        f"copy.mp4,{ODD_LABEL},cy,test,",
        "empty.mp4,None,ann,test,",
        "gone.mp4,None,bo,test,",
    ]
    (root / "clips.csv").write_text("\n".join(rows), encoding="utf-8")
    return load_manifest("csv", root / "clips.csv")


def test_findings_pictures_and_summary(manifest, tmp_path, capsys):
    found = audit(manifest, tmp_path)
    assert found["coverage"]["test"] == {"expected": 3, "present": 2, "readable": 1}
    assert [found[view]["signers"]["shared_with_test"] for view in ("annotated", "usable")] == [2, 0]
    repeats = found["usable"]["repeats"]
    assert [[clip["id"] for clip in group] for group in repeats["groups"]] == [["a.mp4", "copy.mp4"]]
    assert (repeats["test_clips_repeating_train_or_val"], repeats["groups_across_labels"]) == (1, 1)
    assert found["usable"]["balance"]["train"]["classes_without_clips"] == [ODD_LABEL]
    assert (found["videos"]["resolutions"], found["videos"]["portrait"]) == ({"16x32": 3}, 3)
    # Each clip has 20 frames: the second only once its span is applied.
    assert [(row["padding"], row["covered"]) for row in found["sampling"]] == [(0, 0.5), (0.5, 1)]
    assert len(list(tmp_path.glob("*.png"))) == 4
    assert (imread(tmp_path / "contact_sheet.png")[..., :3] == (1, 0, 1)).all(-1).mean() > 0.3
    printed = capsys.readouterr().out
    assert "3 of 5 clips usable" in printed
    assert "gone.mp4: no such file" in printed
    assert "[red]\\x1b[2J" in printed


def test_clips_that_fail_to_decode_are_counted_and_leave_no_old_picture(manifest, tmp_path):
    def fail(sample):
        raise UnreadableVideo(sample.path, "it is damaged")

    (tmp_path / "contact_sheet.png").touch()
    found = audit(manifest, tmp_path, fail)
    assert [clip["reason"] for clip in found["absent"]].count("it is damaged") == 3
    assert [path.name for path in tmp_path.glob("*.png")] == ["balance.png"]


def test_real_slovo_annotations(real_data, tmp_path):
    found = audit(load_manifest("slovo", real_data / "slovo", require_videos=False), tmp_path)
    assert (found["listed_splits"], len(found["classes"])) == ({"train": 15_300, "test": 5_100}, 1_001)
    signers = found["annotated"]["signers"]
    assert (signers["shared_with_test"], signers["test_clips_of_shared_signers"]) == (92, 3_448)


@pytest.mark.parametrize(("size", "repeated"), [(300, 17), (1000, 70), (2000, 189)])
def test_real_wlasl_annotations(real_data, tmp_path, size, repeated):
    (tmp_path / "WLASL_v0.3.json").symlink_to(real_data / "wlasl100/WLASL_v0.3.json")
    found = audit(load_manifest(f"wlasl{size}", tmp_path, require_videos=False), tmp_path)
    assert found["annotated"]["repeats"]["test_clips_repeating_train_or_val"] == repeated
    assert found["notes"] == []


def test_real_wlasl100_videos(real_data, tmp_path, capsys):
    audit(load_manifest("wlasl100", real_data / "wlasl100"), tmp_path)
    printed = capsys.readouterr().out
    assert "880 of 2,038" in printed
    assert "24960 (test, go) = 24961 (train, go)" in printed.split("In the usable clips")[1]
