import csv
import shutil
import unicodedata

import pytest

from slr_bench.adapters import files, load_manifest
from slr_bench.errors import InputError
from slr_bench.manifest import SPLITS

LABELS = ["00335", "7:45", "None", "no", "С", "нежный, мягкий", "с"]
CLEAN = 'path,label,signer,split,start,end\na.mp4,"x, y",01,train,,\nb.mp4,None,02,test,0.5,61.25\n'


def table(folder, text, encoding="utf-8", **options):
    (folder / "clips.csv").write_bytes(text.encode(encoding))
    return load_manifest("csv", folder / "clips.csv", **{"require_videos": False, **options})


def listed(manifest):
    return [*manifest.samples, *(absent.sample for absent in manifest.absent)]


def test_class_folders_without_a_split(tmp_path, video):
    root = tmp_path / "unpacked/signs"
    for label in ("test", "train", unicodedata.normalize("NFD", "мой")):
        for take in range(5):
            video(root / label / f"{take}.MP4", fps=30 if take else 25)
    shutil.copy(root / "test/0.MP4", root / "test/0 copy.mp4")
    for stray in (".DS_Store", "test/._0.MP4", "test/notes.txt", "__MACOSX/test/0.mp4", ".git/a/0.mp4"):
        (root / stray).parent.mkdir(parents=True, exist_ok=True)
        (root / stray).write_text("stray")
    (root / "train/loop").symlink_to(root)
    manifest = load_manifest("folder", root)
    assert (manifest.classes, manifest.fps, manifest.absent) == (("test", "train", "мой"), 30, ())
    assert (manifest.protocol, manifest.fold, len(manifest.samples)) == ("random", None, 16)
    assert {sample.label for sample in manifest.split("train")} == set(manifest.classes)
    assert all(manifest.split(split) for split in SPLITS)
    assert len({sample.split for sample in manifest.samples if sample.id.startswith("test/0")}) == 1
    assert load_manifest("folder", root, split_seed=1).fingerprint != manifest.fingerprint
    (root / "train/loop").unlink()
    root.parent.rename(tmp_path / "moved")
    assert load_manifest("folder", tmp_path).fingerprint == manifest.fingerprint


def test_split_folders_and_the_rate_of_the_training_clips(tmp_path, video):
    for name, fps in {"Train/a/1": 50, "valid/a/1": 25, "test/b/1": 25, "test/loose": 25}.items():
        video(tmp_path / f"{name}.mp4", fps=fps)
    manifest = load_manifest("folder", tmp_path)
    assert [(s.label, s.split) for s in manifest.samples] == [("a", "train"), ("a", "val"), ("b", "test")]
    assert (manifest.protocol, manifest.fps) == ("official", 50)
    assert "test/loose.mp4" in manifest.notes[0]
    assert "no training clip: b" in manifest.notes[1]
    assert load_manifest("folder", tmp_path, fps=12).fps == 12
    assert load_manifest("folder", tmp_path, protocol="trainval").split("val") == []
    video(tmp_path / "extra/1.mp4")
    with pytest.raises(InputError, match="'extra', which is not one"):
        load_manifest("folder", tmp_path)


def test_folders_with_too_little_or_too_much(tmp_path, video, monkeypatch):
    video(tmp_path / "loose.mp4")
    with pytest.raises(InputError, match="no clip inside a class folder"):
        load_manifest("folder", tmp_path)
    video(tmp_path / "a/1.mp4")
    with pytest.raises(InputError, match="too few separate clips"):
        load_manifest("folder", tmp_path)
    monkeypatch.setattr(files, "MAX_ENTRIES", 2)
    with pytest.raises(InputError, match="holds over 2 files"):
        load_manifest("folder", tmp_path)


def test_labels_stay_exact_and_signers_stay_apart(tmp_path, video):
    rows = [(f"clips/{i}-{signer}.mp4", label, signer) for i, label in enumerate(LABELS) for signer in "abcd"]
    for path, *_ in rows:
        video(tmp_path / path)

    def load(rows):
        with (tmp_path / "clips.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("path", "label", "signer"), *rows])
        return load_manifest("csv", tmp_path / "clips.csv", distinct_labels=True)

    manifest = load(rows)
    assert (list(manifest.classes), manifest.protocol) == (LABELS, "signer_holdout")
    assert [len({sample.signer for sample in manifest.split(split)}) for split in SPLITS] == [2, 1, 1]
    assert load([(tmp_path / path, *rest) for path, *rest in reversed(rows)]) == manifest
    manifest.split("test")[0].path.unlink()
    assert {s.id: s.split for s in listed(load(rows))} == {s.id: s.split for s in manifest.samples}


def test_spans_and_files_that_cannot_be_used(tmp_path, video, shown):
    video(tmp_path / unicodedata.normalize("NFD", "мой.mp4"), frames=50)
    (tmp_path / "empty.mp4").touch()
    rows = ["мой.mp4,a,test,0.4,0.8", "мой.mp4,b,test,1.6,", "мой.mp4,c,test,10,20"]
    rows += ["gone.mp4,d,test,,", "empty.mp4,e,test,,", 'мой.mp4,f,test,"1,199","1,201"']
    manifest = table(tmp_path, "\n".join(["path,label,split,start,end", *rows]))
    assert [shown(sample) for sample in manifest.samples] == [(10, 10), (40, 10)]
    assert [absent.kind for absent in manifest.absent] == [
        "unreadable",
        "missing",
        "unreadable",
        "unreadable",
    ]


def test_spans_of_one_recording_share_a_split(tmp_path):
    rows = [f"{take}.mp4,{label},{i},{i + 1}" for take in range(6) for i, label in enumerate("abc")]
    samples = listed(table(tmp_path, "\n".join(["path,label,start,end", *rows])))
    assert len({(sample.path, sample.split) for sample in samples}) == 6
    assert {sample.split for sample in samples} == set(SPLITS)


def test_repeated_rows_count_once_unless_they_disagree(tmp_path):
    samples = listed(table(tmp_path, "path,label,split\na.mp4,x,train\na.mp4,x,train\na.mp4,x,test\n"))
    assert sorted(sample.split for sample in samples) == ["test", "train"]
    assert len({sample.id for sample in samples}) == 2
    assert samples[0].footage == samples[1].footage


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN.replace("\n", "\r"), "utf-8-sig"),
        (CLEAN.replace("x, y", "x,\xa0y"), "utf-8"),
        (CLEAN.replace("\n", "\r\n"), "utf-16"),
        ("My clips,,\n\n" + CLEAN.replace("\n", ",,\n,,,\n") + CLEAN, "utf-8"),
        (
            "sep=;\n;Label;PATH ;Signer;Split;Start;End\n"
            "0;x, y;.\\a.mp4;01;Training;0\n1; None ;./b.mp4;02;TEST;0,5;0:01:01,25\n",
            "utf-8",
        ),
    ],
)
def test_a_table_as_people_save_it(tmp_path, text, encoding):
    assert listed(table(tmp_path, text, encoding)) == listed(table(tmp_path, CLEAN))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header with a column for the path"),
        ("path,meaning\na.mp4,x", "no label, sentence or glosses column"),
        ("archivo,gloss\na.mp4,x", "it begins 'archivo, gloss'"),
        ("path,label\n", "no rows"),
        ("path,label,label\na.mp4,x,y", "two columns named label"),
        ("path,label\n\na.mp4,x, y", "line 3: it has more cells"),
        ('path,label\na.mp4,"x\nb.mp4,y', "line 2: .*Check the quotes"),
        ("path,label\na.mp4,", "line 2: label is empty"),
        ("path,label,split\na.mp4,x,train\nb.mp4,x,", "line 3: split is ''"),
        ("path,label,start,end\na.mp4,x,1:30,", "start is '1:30'"),
        ("path,label,start,end\na.mp4,x,nan,", "start is 'nan'"),
        ("path,label,start,end\na.mp4,x,2,1", "not after start"),
        ("path,label,signer\na.mp4,x,1\nb.mp4,x,2\nc.mp4,x,", "1 have none, such as 'c.mp4'"),
        ("path,label,signer\na.mp4,x,Ann\nb.mp4,x,ann", "signers that may be one.*'Ann' and 'ann'"),
        ("path,label\na.mp4,año", "CSV UTF-8"),
        ("path,label\na\0.mp4,x", "CSV UTF-8"),
    ],
)
def test_a_table_that_is_wrong_or_ambiguous_names_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        table(tmp_path, text, "cp1252")


def test_the_synthetic_dataset_has_unseen_test_signers_under_each_protocol():
    for protocol in (None, "trainval", "signer_folds"):
        manifest = load_manifest("synthetic", protocol=protocol)
        assert (manifest.name, manifest.synthetic, manifest.fps) == ("synthetic", True, 25)
        assert (manifest.protocol, manifest.absent) == (protocol or "official", ())
        assert bool(manifest.split("val")) == (protocol != "trainval")
        train, test = ({sample.signer for sample in manifest.split(split)} for split in ("train", "test"))
        assert test
        assert not train & test
