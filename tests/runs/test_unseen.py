"""Which clips a model is scored on, given what it has met. The runs here have no weights."""

import json
import shutil
import tarfile
from collections import Counter
from contextlib import nullcontext
from dataclasses import replace
from itertools import product
from pathlib import Path

import av
import numpy as np
import pytest

from slr_bench.card import ModelCard, write_card
from slr_bench.config.dataset import DatasetSettings
from slr_bench.errors import InputError
from slr_bench.manifest import Manifest, Sample
from slr_bench.results.describe import describe_clips, describe_data
from slr_bench.results.record import Record, write_record
from slr_bench.runs.leakage import SEEN_FILE, Seen, record_of, remember_clips
from slr_bench.runs.unseen import data_for
from slr_bench.video.writing import write_video

LEAK = "was trained or selected on"
DEFAULTS = {"protocol": None, "fold": 0, "folds": None, "split_seed": 0, "max_classes": None, "fps": None}


def write_clips(root, seed, takes=range(10), quality=0):
    for (index, label), take in product(enumerate("ab"), takes):
        frames = np.random.default_rng([seed, index, take]).integers(0, 200, (6 + 3 * take + seed, 16, 16, 3))
        (root / label).mkdir(parents=True, exist_ok=True)
        write_video(root / label / f"{take}.mp4", (frames + quality).astype(np.uint8), fps=25)
    return root


def remux(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(source)) as old, av.open(str(target), "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in old.demux(video=0):
            if packet.size:
                packet.stream = stream
                new.mux(packet)


def copy(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target)


def table(path, rows, header="path,label,signer,split"):
    path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]))
    return path


def settings(root, **fields):
    name = "csv" if root.suffix == ".csv" else "folder"
    return DatasetSettings(**DEFAULTS | {"name": name, "root": root} | fields)


def train(folder, root, source=None, **fields):
    dataset = settings(root, **fields)
    manifest = data_for(dataset, source, evaluate=False)
    folder.mkdir()
    used = dataset.model_dump() | {
        "protocol": manifest.protocol,
        "folds": manifest.folds,
        "fps": manifest.fps,
    }
    data = describe_data(manifest, padding=0)
    write_record(
        folder, Record(name="run", status="finished", config={"dataset": used}, command="", data=data)
    )
    write_card(folder, ModelCard("net", 1, 1, list(manifest.classes), (0, 0, 0), (1, 1, 1), {}))
    remember_clips(folder, manifest, source)
    return manifest


def evaluate(run, root, split_given=False, **fields):
    """The run's settings go along, unless the data has another adapter."""
    own, fresh = record_of(run).config["dataset"], settings(root, **fields)
    dataset = settings(root, **own | fields) if own["name"] == fresh.name else fresh
    return data_for(dataset, run, evaluate=True, split_given=split_given)


def splits(manifest):
    return {sample.id: sample.split for sample in manifest.samples}


def column(manifest, name):
    return {row["id"]: row[name] for row in describe_clips(manifest, manifest.split("test"))}


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    """Two folders with the same 20 file names, and other pictures and lengths."""
    return [write_clips(tmp_path_factory.mktemp("clips"), seed) for seed in (0, 5)]


@pytest.fixture
def run(tmp_path):
    return tmp_path / "run"


def by_signer(path, folder, signers, split=lambda signer: ""):
    rows = [(folder / label / f"{n}.mp4", label, f"s{n}", split(n)) for n in signers for label in "ab"]
    return table(path, rows)


def test_own_data_keeps_its_split_and_other_data_is_scored_whole(clips, run):
    trained = train(run, clips[0])
    assert evaluate(run, clips[0]) == trained
    other = evaluate(run, clips[1])
    assert (other.protocol, Counter(splits(other).values())) == ("whole", {"test": 20})
    drawn = evaluate(run, clips[1], split_given=True)
    assert (drawn.protocol, len(drawn.split("test"))) == ("random", 4)


def test_other_data_is_scored_on_its_listed_test_split(clips, run, tmp_path):
    train(run, by_signer(tmp_path / "old.csv", clips[0], range(10)))
    new = by_signer(tmp_path / "new.csv", clips[1], range(10), lambda n: "test" if n < 3 else "train")
    other = evaluate(run, new)
    assert (other.protocol, Counter(splits(other).values())) == ("official", {"test": 6, "train": 14})


@pytest.mark.parametrize("how", ["renamed", "remuxed", "listed", "span", "among new clips"])
def test_training_clips_are_known_under_any_name(clips, run, tmp_path, how):
    learnt, root = train(run, clips[0]).split("train"), tmp_path / "copy"
    if how in ("listed", "span"):
        end = (lambda s: round(s.seconds - 0.04, 2)) if how == "span" else (lambda s: "")
        root = table(
            tmp_path / "t.csv",
            [(s.path, s.label, "test", end(s)) for s in learnt],
            "path,label,split,end,start",
        )
    else:
        if how == "among new clips":
            shutil.copytree(clips[1], root / "test")
        for number, s in enumerate(learnt):
            target = root / "test" / s.label / f"x{number}"
            remux(s.path, target.with_suffix(".mov")) if how == "remuxed" else copy(
                s.path, target.with_suffix(".mp4")
            )
    with pytest.raises(InputError, match=f"{LEAK} {len(learnt)} of these test clips"):
        evaluate(run, root)
    with pytest.raises(InputError, match=LEAK):
        data_for(settings(root), run, evaluate=False)


def test_other_spans_of_a_training_file_are_new(clips, run, tmp_path):
    def spans(name, *rows):
        listed = [(clips[0] / label / "9.mp4", label, *row) for label in "ab" for row in rows]
        return table(tmp_path / name, listed, "path,label,split,start,end")

    train(run, spans("old.csv", ("train", 0, 0.4), ("test", 0.4, 0.8)))
    assert set(column(evaluate(run, spans("new.csv", ("test", 0.8, 1.2))), "repeats_train").values()) == {
        False
    }


def test_a_renamed_or_re_encoded_copy_of_all_the_data_keeps_the_split(clips, run, tmp_path):
    trained = train(run, clips[0])
    for s in trained.samples:
        copy(s.path, tmp_path / "renamed" / s.label / f"was-{s.split}-{s.path.name}")
    renamed = evaluate(run, tmp_path / "renamed")
    assert all(f"was-{split}" in clip for clip, split in splits(renamed).items())
    re_encoded = evaluate(run, write_clips(tmp_path / "lighter", 0, quality=9))
    assert splits(re_encoded) == splits(trained)


def test_clips_added_to_a_folder(clips, run, tmp_path):
    root = shutil.copytree(clips[0], tmp_path / "data")
    before = splits(train(run, root))
    for label, take in product("ab", range(10)):
        copy(clips[1] / label / f"{take}.mp4", root / label / f"new{take}.mp4")
    assert not before.items() <= splits(settings(root).load()).items()

    scored = splits(evaluate(run, root))
    assert scored == dict.fromkeys(scored, "test") | before
    tuned = train(tmp_path / "tuned", root, run)
    assert before.items() <= splits(tuned).items()
    assert {"train", "test"} <= {split for clip, split in splits(tuned).items() if clip not in before}
    assert splits(evaluate(tmp_path / "tuned", root)) == splits(tuned)
    for other in ({"split_seed": 1}, {"folds": 5, "fold": 1}, {"protocol": "whole"}):
        with pytest.raises(InputError, match=LEAK):
            data_for(settings(root, **other), run, evaluate=False)
        with pytest.raises(InputError, match=LEAK):
            evaluate(run, root, **other)


@pytest.mark.parametrize(("protocol", "seed"), list(product(["signer_holdout", "signer_folds"], range(3))))
def test_new_clips_of_earlier_signers_stay_with_their_signers(clips, run, tmp_path, protocol, seed):
    rows = [
        (folder / label / f"{n}.mp4", label, f"s{n}", "")
        for folder in clips
        for n in range(10)
        for label in "ab"
    ]
    options = {"protocol": protocol, "split_seed": seed}
    before = train(run, table(tmp_path / "t.csv", rows[:12]), **options)
    after = train(tmp_path / "tuned", table(tmp_path / "t.csv", rows), run, **options)
    assert {(s.path, s.split) for s in before.samples} <= {(s.path, s.split) for s in after.samples}
    assert len({(s.signer, s.split) for s in after.samples}) == 10


def test_what_an_earlier_run_met_is_remembered_and_its_test_clips_may_be_learnt(clips, run, tmp_path):
    first = train(run, clips[0])
    train(tmp_path / "second", clips[1], run)
    only = {
        name: table(tmp_path / f"{name}.csv", [(s.path, s.label) for s in first.split(name)], "path,label")
        for name in ("train", "test")
    }
    with pytest.raises(InputError, match=LEAK):
        evaluate(tmp_path / "second", only["train"])
    assert len(evaluate(tmp_path / "second", only["test"]).split("test")) == 4
    train(
        tmp_path / "third",
        table(
            tmp_path / "t.csv",
            [(s.path, s.label, "", "train") for s in first.split("test")]
            + [(clips[1] / "a/0.mp4", "a", "", "test")],
        ),
        run,
    )
    with pytest.raises(InputError, match=LEAK):
        evaluate(tmp_path / "third", only["test"])


def test_listed_repeats_are_marked_and_the_run_accepts_its_own_data(clips, run, tmp_path):
    root = tmp_path / "data"
    shutil.copytree(clips[0], root / "train")
    remux(clips[0] / "a/0.mp4", root / "test/a/remux.mkv")
    copy(clips[0] / "b/0.mp4", root / "test/b/copy.mp4")
    copy(clips[1] / "b/0.mp4", root / "test/b/new.mp4")
    trained = train(run, root)
    expected = {"test/a/remux.mkv": True, "test/b/copy.mp4": True, "test/b/new.mp4": False}
    for manifest in (trained, evaluate(run, root), train(tmp_path / "tuned", root, run)):
        assert (column(manifest, "repeats_train"), manifest.fingerprint) == (expected, trained.fingerprint)
    assert list(column(evaluate(run, root / "test"), "repeats_train").values()) == [True, True, False]


def test_a_repeat_that_its_bytes_do_not_show_changes_the_fingerprint(clips, tmp_path):
    """So a stored run that missed it is not taken for this one."""
    remux(clips[0] / "a/9.mp4", tmp_path / "remux.mov")
    learnt = [(clips[0] / "a" / f"{n}.mp4", "a", split, "") for n, split in ((9, "train"), (8, "val"))]
    for path, end, near in [("remux.mov", "", True), (learnt[0][0], 1, True), (learnt[0][0], "", False)]:
        root = table(tmp_path / "t.csv", [*learnt, (path, "a", "test", end)], "path,label,split,end,start")
        manifest = settings(root).load()
        assert list(column(manifest, "repeats_train").values()) == [True]
        assert (manifest.fingerprint != replace(manifest, near_repeats=()).fingerprint) == near


def test_a_remux_is_drawn_with_its_original(clips, tmp_path):
    root = shutil.copytree(clips[0], tmp_path / "data")
    for path in list(root.glob("*/*.mp4")):
        remux(path, path.with_suffix(".mov"))
    for seed in range(5):
        manifest = settings(root, split_seed=seed).load()
        assert len({(s.path.with_suffix(""), s.split) for s in manifest.samples}) == 20
        assert manifest.split("test")


def test_signers_are_judged_by_what_the_model_was_trained_on(clips, run, tmp_path):
    train(
        run,
        by_signer(tmp_path / "old.csv", clips[0], range(4), lambda n: ["train", "train", "val", "test"][n]),
    )
    rows = [(clips[1] / "a/0.mp4", "a", "S01", "test"), (clips[1] / "b/0.mp4", "b", "s7", "test")]
    new = table(tmp_path / "new.csv", [*rows, (clips[1] / "b/1.mp4", "b", "s7", "train")])
    assert list(column(evaluate(run, new), "seen_signer").values()) == [True, False]
    assert list(column(train(tmp_path / "tuned", new, run), "seen_signer").values()) == [True, True]
    train(tmp_path / "nameless", clips[0])
    assert list(column(evaluate(tmp_path / "nameless", new), "seen_signer").values()) == [None, None]


def test_without_its_list_a_run_is_scored_only_on_its_own_data(clips, run):
    trained = train(run, clips[0])
    (run / SEEN_FILE).unlink()
    assert evaluate(run, clips[0]) == trained
    for other in (lambda: evaluate(run, clips[1]), lambda: evaluate(run, clips[0], split_seed=1)):
        with pytest.raises(InputError, match=f"has no {SEEN_FILE}"):
            other()
    (run / "result.json").unlink()  # as for a model from someone's own loop
    assert "Nothing can check" in data_for(settings(clips[1]), run, evaluate=True).notes[-1]


def test_fewer_classes_are_matched_and_a_damaged_list_is_refused(clips, run):
    train(run, clips[0])
    assert evaluate(run, clips[1], max_classes=1).overlap.shared == 1
    (run / SEEN_FILE).write_text((run / SEEN_FILE).read_text().replace("0.0,", "[],"))
    with pytest.raises(InputError, match="is damaged"):
        evaluate(run, clips[1])


@pytest.mark.parametrize("family", ["wlasl", ""])
def test_a_published_clip_is_recognised_in_a_copy_with_other_bytes(family):
    clip = Sample("00335", None, "book", None, "train", digest="of its keypoints")
    first = Manifest("first", ("book",), (clip,), 25, "official", family=family)
    second = replace(first, name="second", samples=(clip._replace(split="test", digest="of its video"),))
    with pytest.raises(InputError, match="1 of these test clips") if family else nullcontext():
        Seen().after(first).refuse_overlap(second, run="run")


@pytest.fixture(params=["run", "export"])
def old(request, tmp_path):
    """(a model of version 0.2.1, its data)"""
    with tarfile.open(Path(__file__).parents[1] / "released/0.2.1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    name = json.loads((tmp_path / "expected.json").read_bytes())["runs"]["rgb"]
    return tmp_path / (name if request.param == "run" else "exports/rgb"), tmp_path / "videos/clips.csv"


def test_the_list_of_0_2_1_catches_clips_under_another_adapter(old, tmp_path):
    model, root = old
    own = evaluate(model, root)
    assert own.fingerprint == record_of(model).data.fingerprint
    for s in own.split("train"):
        copy(s.path, tmp_path / "sorted" / s.label / s.path.name)
    with pytest.raises(InputError, match=f"{LEAK} 16 of"):
        evaluate(model, tmp_path / "sorted")
    train(tmp_path / "tuned", root, model)
    for s in own.split("train"):
        copy(s.path, tmp_path / "renamed" / s.label / f"x{s.path.name}")
    assert "under another file name is not recognised" in evaluate(model, tmp_path / "renamed").notes[-1]
    with pytest.raises(InputError, match=f"{LEAK} 16 of"):
        evaluate(tmp_path / "tuned", tmp_path / "renamed")


def test_real_wlasl100_with_its_own_repeats_and_with_only_its_test_videos(real_data, run, tmp_path):
    root, wlasl = real_data / "wlasl100_complete", {"name": "wlasl100"}
    trained = train(run, root, **wlasl)
    assert any(column(trained, "repeats_train").values())
    assert evaluate(run, root, **wlasl) == trained
    assert train(tmp_path / "larger", root, run, name="wlasl300").protocol == "official"
    (tmp_path / "part/videos").mkdir(parents=True)
    (tmp_path / "part/WLASL_v0.3.json").symlink_to(root / "WLASL_v0.3.json")
    for sample in trained.split("test"):
        (tmp_path / "part/videos" / sample.path.name).symlink_to(sample.path)
    part = evaluate(run, tmp_path / "part", **wlasl)
    assert Counter(column(part, "seen_signer").values()) == {True: 253, False: 5}
    assert column(part, "repeats_train") == column(trained, "repeats_train")
    with pytest.raises(InputError, match=LEAK):
        evaluate(run, root, **wlasl, protocol="signer_folds", folds=None)
