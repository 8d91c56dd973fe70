import math
from dataclasses import replace
from pathlib import Path

from slr_bench.manifest import Absent, Manifest, Sample
from slr_bench.results.describe import describe_data, label_predictions
from slr_bench.results.record import Epoch, Record, read_record, write_record


def sample(name, split, signer, digest):
    return Sample(name, Path(name), "a", signer, split, digest=digest)


MANIFEST = Manifest(
    name="signs",
    classes=("a", "b"),
    samples=(
        sample("train", "train", "1", "x"),
        sample("val", "val", "2", "y"),
        sample("val as train", "val", "1", "x"),
        sample("as train", "test", "1", "x"),
        sample("as val", "test", "2", "y"),
        sample("twin 1", "test", None, "z"),
        sample("twin 2", "test", "3", "z"),
    ),
    fps=25,
    protocol="official",
)


def changed(index, **fields):
    samples = list(MANIFEST.samples)
    samples[index] = samples[index]._replace(**fields)
    return describe_data(replace(MANIFEST, samples=tuple(samples)), padding=0)


def test_seen_signers_and_repeats():
    samples = MANIFEST.samples[1:]
    rows = label_predictions(MANIFEST, samples, predicted=["a"] * 6, ranks=[1] * 6, scores=[0.5] * 6)
    assert {row.id: (row.signer, row.seen_signer, row.repeats_train) for row in rows} == {
        "val": ("2", False, False),
        "val as train": ("1", True, True),
        "as train": ("1", True, True),
        "as val": ("2", False, True),
        "twin 1": ("", None, False),
        "twin 2": ("3", False, False),
    }


def test_digests_tell_copies_and_test_sets_apart():
    data = describe_data(MANIFEST, padding=0)
    assert changed(3, path=Path("elsewhere")) == data
    assert changed(3, digest="other").test_digest != data.test_digest
    assert changed(0, digest="other").test_digest == data.test_digest
    assert changed(0, digest="other").clips_digest != data.clips_digest
    assert changed(0, split="test").clips_digest == data.clips_digest


def test_absent_clips_and_class_subsets_are_partial():
    assert not describe_data(MANIFEST, padding=0).partial
    assert describe_data(replace(MANIFEST, total_classes=100), padding=0).partial
    gone = Absent(sample("gone", "test", "1", ""), "missing", "")
    data = describe_data(replace(MANIFEST, absent=(gone,)), padding=0)
    assert data.partial
    assert data.coverage["test"].model_dump() == {"expected": 5, "present": 4, "readable": 4}


def test_a_diverged_run_has_a_readable_record(tmp_path):
    epoch = Epoch(epoch=1, train_loss=math.nan, lr=1, val_top1=0, val_loss=math.inf, seconds=1)
    data = describe_data(MANIFEST, padding=0)
    write_record(
        tmp_path, Record(name="a", status="failed", config={}, command="", data=data, history=[epoch])
    )
    assert "NaN," not in (tmp_path / "result.json").read_text()  # a bare NaN is not JSON
    (read,) = read_record(tmp_path).history
    assert math.isnan(read.train_loss)
    assert read.val_loss == math.inf
