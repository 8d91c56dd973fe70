import random
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components

from slr_bench.adapters import load_manifest
from slr_bench.errors import InputError
from slr_bench.manifest import SPLITS, Sample, protocols, repeats
from slr_bench.manifest.protocols import Request

quick = settings(max_examples=60, deadline=None, derandomize=True, database=None)


@st.composite
def datasets(draw):
    """Unequal signers and classes, with a few repeats and shared recordings, also across signers."""
    rng = random.Random(draw(st.integers(0, 10**6)))
    count, signers, classes = draw(st.integers(8, 120)), draw(st.integers(3, 12)), draw(st.integers(1, 8))

    def rarely(name):
        return f"{name}{rng.randrange(3)}" if rng.random() < 0.04 else ""

    return [
        Sample(
            f"clip{i}",
            Path(f"{i}.mp4"),
            str(rng.randrange(classes)),
            str(int(signers * rng.random() ** 2)),
            "train",
            digest=rarely("bytes") or f"own{i}",
            footage=rarely("footage"),
            recording=rarely("recording"),
        )
        for i in range(count)
    ]


def apart(samples, splits, *fields):
    """No value of these fields occurs in two splits."""
    seen = {(name, getattr(s, name), splits[s.id]) for s in samples for name in fields if getattr(s, name)}
    return len(seen) == len({(name, value) for name, value, _ in seen})


@quick
@given(datasets())
def test_repeats_are_the_connected_components(samples):
    edges = [[a.digest == b.digest or "" != a.footage == b.footage for b in samples] for a in samples]
    count, components = connected_components(np.array(edges))
    numbers = repeats(samples)
    assert len({(numbers[s.id], c) for s, c in zip(samples, components, strict=True)}) == count
    assert len(set(numbers.values())) == count


def test_other_spans_of_the_same_bytes_are_not_repeats():
    first = Sample("a", Path("a"), "x", None, "train", 0.0, 1.0, digest="d")
    numbers = repeats([first, first._replace(id="b"), first._replace(id="c", start_seconds=0.5)])
    assert numbers["a"] == numbers["b"] != numbers["c"]


@quick
@given(datasets())
def test_folds_test_each_clip_once_and_keep_signers_and_repeats_apart(samples):
    try:
        folds = protocols.signer_folds(samples, Request(0, None, 0)).folds
    except InputError:
        assume(False)
    tested = Counter()
    for fold in range(folds):
        splits = protocols.signer_folds(samples, Request(fold, None, 0)).splits
        assert apart(samples, splits, "signer", "digest", "footage", "recording")
        assert set(splits.values()) == set(SPLITS)
        tested.update(clip_id for clip_id, split in splits.items() if split == "test")
    assert tested == Counter(sample.id for sample in samples)


@quick
@given(datasets(), st.integers(0, 9))
def test_random_splits_keep_repeats_together_and_every_class_in_train(samples, seed):
    splits = protocols.random(samples, Request(0, None, seed)).splits
    assert apart(samples, splits, "digest", "footage", "recording")
    assert {s.label for s in samples if splits[s.id] == "train"} == {s.label for s in samples}
    assert protocols.random(samples[::-1], Request(0, None, seed)).splits == splits


@quick
@given(datasets())
def test_holdout_signers_are_unseen(samples):
    try:
        splits = protocols.signer_holdout(samples, Request(0, None, 0)).splits
    except InputError:
        assume(False)
    assert {"train", "test"} <= set(splits.values())
    assert apart(samples, {i: split == "test" for i, split in splits.items()}, "signer")
    assert apart(samples, splits, "digest", "footage", "recording")


@quick
@given(datasets(), st.sampled_from([protocols.official, protocols.official_by_signer]))
def test_val_comes_out_of_train_and_repeats_no_other_clip(samples, protocol):
    samples = [s._replace(listed_split="train" if i % 4 else "test") for i, s in enumerate(samples)]
    splits = protocol(samples, Request(0, None, 0)).splits
    assert all((splits[s.id] == "test") == (s.listed_split == "test") for s in samples)
    assert apart(
        samples, {i: split == "val" for i, split in splits.items()}, "digest", "footage", "recording"
    )


def test_finding_two_identical_files_moves_one_clip_at_most():
    samples = [Sample(f"{i:03}", Path(), str(i % 5), None, "train") for i in range(200)]
    before = protocols.random(samples, Request(0, None, 0)).splits
    for split in ("val", "test"):
        twins = [min(i for i in before if before[i] == name) for name in ("train", split)]
        probed = [s._replace(digest="same") if s.id in twins else s for s in samples]
        after = protocols.random(probed, Request(0, None, 0)).splits
        assert after[twins[0]] == after[twins[1]]
        assert {i for i in before if before[i] != after[i]} < set(twins)


def test_a_drawn_split_is_the_same_in_every_release():
    samples = [Sample(str(i), Path(), "x", None, "train") for i in range(10)]
    splits = protocols.random(samples, Request(0, None, 0)).splits
    assert {i: split for i, split in splits.items() if split != "train"} == {
        "1": "test",
        "5": "test",
        "6": "val",
    }


@pytest.mark.parametrize(("name", "folder"), [("slovo", "slovo"), ("wlasl2000", None)])
def test_real_signer_folds(real_data, tmp_path, name, folder):
    (tmp_path / "WLASL_v0.3.json").symlink_to(real_data / "wlasl100/WLASL_v0.3.json")
    tested = Counter()
    for fold in range(5):
        root = real_data / folder if folder else tmp_path
        manifest = load_manifest(name, root, protocol="signer_folds", fold=fold, require_videos=False)
        samples = [absent.sample for absent in manifest.absent]
        assert apart(samples, {s.id: s.split for s in samples}, "signer", "footage", "recording")
        assert manifest.coverage("test").expected == pytest.approx(len(samples) / 5, rel=0.02)
        tested.update(s.id for s in samples if s.split == "test")
    assert tested == Counter(s.id for s in samples)
