from collections import Counter

import pandas as pd
import pytest

from slr_bench.adapters import load_manifest
from slr_bench.errors import InputError

LABELS = ["с", "С", "7:45", "нежный, мягкий", "новый; свежий"]


def write_table(path, rows):
    """Rows are (id, text, length) or (id, text, length, begin, end); ids that end in t are for testing."""
    header = ["attachment_id", "text", "user_id", "train", "length", "begin", "end"][: len(rows[0]) + 2]
    lines = [header, *([i, text, "u" + i[-1], not i.endswith("t"), *rest] for i, text, *rest in rows)]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join("\t".join(map(str, line)) + "\n" for line in lines), encoding="utf-8")


def outcome(manifest, shown):
    return {s.id: shown(s) for s in manifest.samples} | {a.sample.id: a.kind for a in manifest.absent}


def test_the_trimmed_archive_is_used_whole_and_an_untrimmed_file_in_it_is_refused(tmp_path, video, shown):
    root = tmp_path / "downloads/slovo"
    write_table(root / "annotations.csv", [("noa", "no_event", 6.0), ("a", "Я", 20.0), ("bt", "я", 20.0)])
    video(root / "train/a.mp4", frames=20, fps=30)
    video(root / "test/bt.mp4", frames=40, fps=30)
    manifest = load_manifest("slovo", tmp_path)
    assert manifest.classes == ("Я", "я", "no_event")
    assert outcome(manifest, shown) == {"a": (0, 20), "bt": "unreadable", "noa": "missing"}
    assert "40 frames where its row says 20" in manifest.absent[0].reason


@pytest.mark.parametrize("length", [20, 40], ids=["trimmed length", "whole length"])
def test_the_untrimmed_archive_is_cut_and_no_event_comes_from_its_recording(tmp_path, video, shown, length):
    rows = [("a", "Я", length, 12, 32), ("bt", "я", length, 1, 21), ("noa", "no_event", length, 0, 10)]
    write_table(tmp_path / "annotations.tsv", rows)
    for name in ("a", "bt"):
        video(tmp_path / "slovo_full360" / f"{name}.mp4", frames=40, fps=30)
    assert outcome(load_manifest("slovo", tmp_path), shown) == {"a": (12, 20), "bt": (1, 20), "noa": (0, 10)}


def test_begin_and_end_beside_trimmed_files_do_not_trim_them_again(tmp_path, video, shown):
    rows = [
        ("a", "Я", 20, 12, 32),
        ("bt", "я", 40, 12, 31),  # could be either, so it is taken to be like the other
        ("noa", "no_event", 10, 0, 10),  # fits inside a.mp4, which holds the sign and not this
        ("c", "Я", 20, 50, 70),
    ]
    write_table(tmp_path / "annotations.csv", rows)
    for name, frames in (("train/a", 20), ("test/bt", 40), ("train/c", 40)):
        video(tmp_path / f"{name}.mp4", frames=frames, fps=30)
    expected = {"a": (0, 20), "bt": (0, 40), "noa": "missing", "c": "unreadable"}
    assert outcome(load_manifest("slovo", tmp_path), shown) == expected
    (tmp_path / "train/a.mp4").unlink()
    absent = {a.sample.id: a.reason for a in load_manifest("slovo", tmp_path, require_videos=False).absent}
    assert "do not show whether it is already trimmed" in absent["bt"]


def test_spans_come_from_the_second_table_when_both_are_there(tmp_path, video, shown):
    write_table(tmp_path / "annotations.csv", [("a", "Я", 20)])
    write_table(tmp_path / "annotations.tsv", [("a", "Я", 40, 12, 32)])
    video(tmp_path / "a.mp4", frames=40, fps=30)
    assert outcome(load_manifest("slovo", tmp_path), shown) == {"a": (12, 20)}


def as_excel(table, path):
    table = table.assign(train=table.train.map({True: "ИСТИНА", False: "ЛОЖЬ"}))
    table = table.replace({"text": {"7:45": "07:45:00"}})
    table.to_csv(path, sep=";", decimal=",", encoding="cp1251", index=False, lineterminator="\r\n")


SAVERS = {
    "pandas": lambda table, path: table.to_csv(path),
    "csv utf-8": lambda table, path: table.to_csv(path, encoding="utf-8-sig", index=False),
    "unicode text": lambda table, path: table.to_csv(path, sep="\t", encoding="utf-16", index=False),
    "russian excel": as_excel,
}


@pytest.mark.parametrize("save", SAVERS)
def test_a_table_saved_again_gives_the_same_manifest(tmp_path, save):
    path = tmp_path / "annotations.csv"
    write_table(path, [(f"{i}{take}", label, 6.0) for i, label in enumerate(LABELS) for take in "abt"])
    before = load_manifest("slovo", tmp_path, require_videos=False)
    SAVERS[save](pd.read_csv(path, sep="\t"), path)
    assert load_manifest("slovo", tmp_path, require_videos=False) == before
    assert list(before.classes) == LABELS


def test_utf8_is_never_taken_for_the_russian_code_page(tmp_path):
    labels = ["Ё", "А", "Р", "Dage 👨\u200d🔬 ✅"]
    write_table(tmp_path / "annotations.csv", [(f"{i}t", label, 6) for i, label in enumerate(labels)])
    assert list(load_manifest("slovo", tmp_path, require_videos=False).classes) == labels


def test_rows_that_disagree_are_named(tmp_path):
    write_table(tmp_path / "annotations.csv", [("a", "Я", 6), ("a", "я", 6)])
    with pytest.raises(InputError, match="line 3: its attachment_id is also on line 2"):
        load_manifest("slovo", tmp_path)


def test_real_classes_and_validation_clips(real_data):
    manifest = load_manifest("slovo", real_data / "slovo", require_videos=False)
    makers = [
        line.split("\t")[1] for line in (real_data / "slovo/classes.tsv").read_text("utf-8").splitlines()
    ]
    assert list(manifest.classes) == [*makers[:-1], "no_event"]
    samples = {absent.sample.id: absent.sample for absent in manifest.absent}
    assert Counter((s.listed_split, s.split == "test") for s in samples.values()) == {
        ("train", False): 15_300,
        ("test", True): 5_100,
    }
    for split in ("train", "val"):
        assert {s.label for s in samples.values() if s.split == split} == set(manifest.classes)
    assert all(s.split == samples[s.id[2:]].split for s in samples.values() if s.label == "no_event")


@pytest.mark.parametrize("save", SAVERS)
def test_real_table_sorted_and_saved_again_gives_the_same_manifest(real_data, tmp_path, save):
    path = tmp_path / "annotations.csv"
    path.write_bytes((real_data / "slovo/annotations.csv").read_bytes())
    before = load_manifest("slovo", tmp_path, require_videos=False)
    SAVERS[save](pd.read_csv(path, sep="\t").sort_values("text"), path)
    assert load_manifest("slovo", tmp_path, require_videos=False) == before
