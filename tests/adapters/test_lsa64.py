from collections import Counter

import pytest

from slr_bench.adapters import load_manifest
from slr_bench.errors import InputError


def listed(root, **options):
    return [absent.sample for absent in load_manifest("lsa64", root, require_videos=False, **options).absent]


def signers(samples, split):
    return {int(sample.signer) for sample in samples if sample.split == split}


@pytest.mark.parametrize(
    ("folders", "version"),
    [("all", "the raw version"), ("a/b/all_cut", "the cut version"), ("LSA64/{sign}", "does not say")],
)
def test_layouts(tmp_path, video, folders, version):
    for name in ("001_001_001", "038_010_005"):
        video(tmp_path / folders.format(sign=name[:3]) / f"{name}.mp4")
    manifest = load_manifest("lsa64", tmp_path)
    assert [(s.id, s.label, s.signer, s.split) for s in manifest.samples] == [
        ("001_001_001", "Opaque", "1", "train"),
        ("038_010_005", "None", "10", "test"),
    ]
    assert len(manifest.absent) == 3_198
    assert version in manifest.notes[0]


def test_copies_are_never_mixed(tmp_path, video):
    for name in ("all/001_001_001", "all/001_001_002", "all_cut/001_001_001"):
        video(tmp_path / f"{name}.mp4")
    assert [s.path for s in load_manifest("lsa64", tmp_path).samples] == [
        tmp_path / "all_cut/001_001_001.mp4"
    ]
    (tmp_path / "all_cut").rename(tmp_path / "second")
    with pytest.raises(InputError, match="several copies"):
        load_manifest("lsa64", tmp_path)


def test_protocols(tmp_path):
    default = listed(tmp_path)
    assert [signers(default, split) for split in ("train", "val", "test")] == [set(range(1, 9)), {9}, {10}]
    assert signers(listed(tmp_path, protocol="trainval"), "train") == set(range(1, 10))
    folds = [listed(tmp_path, protocol="leave_one_signer_out", fold=fold) for fold in range(10)]
    assert [signers(fold, "test") for fold in folds] == [{signer} for signer in range(1, 11)]
    first, last = (listed(tmp_path, protocol="random", fold=fold) for fold in (0, 29))
    assert first != last
    assert set(Counter(s.label for s in last if s.split == "test").values()) == {10}
    with pytest.raises(InputError, match="Give 0 to 29"):
        listed(tmp_path, protocol="random", fold=30)


def test_real_names_and_clip(real_data):
    manifest = load_manifest("lsa64", real_data / "lsa64")
    names = [line.split("|")[1] for line in (real_data / "lsa64/signs.txt").read_text().splitlines()]
    assert list(manifest.classes) == names
    assert [sample.id for sample in manifest.samples] == ["001_001_001"]
