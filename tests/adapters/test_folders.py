import shutil

import pytest

from slr_bench import evaluate, train
from slr_bench.adapters import load_manifest
from slr_bench.adapters.own_data import list_folder
from slr_bench.audit.findings import collect, measure_clips
from slr_bench.audit.summary import summarise
from slr_bench.cli.composing import compose
from slr_bench.errors import InputError
from slr_bench.manifest import SPLITS
from slr_bench.results.record import read_record
from slr_bench.video.forms import clip_form

SIGNS = ("hello", "thank_you")


def sizes(manifest):
    return [len(manifest.split(split)) for split in SPLITS]


def tree(root, form):
    """path -> (label, signer, split) of empty files that are laid out as `form`."""
    truth = {}
    for label, kind in zip(SIGNS, ("Greetings", "Manners"), strict=True):
        for number, (name, split) in enumerate(zip(("ann", "bob", "eve"), SPLITS, strict=True)):
            for take in range(2):
                fields = {"n": number, "take": take, "i": 2 * number + take, "kind": kind, "name": name}
                path = root / f"{form.format(label=label, split=split, **fields)}.mp4"
                path.parent.mkdir(parents=True, exist_ok=True)
                path.touch()
                truth[path] = label, name, split
    return truth


def test_split_folders_under_other_names(inputs, advice):
    nested = load_manifest("folder", inputs / "folder_split_names/nested")
    _, offers = advice("folder", inputs / "folder_split_names/flat")
    assert offers[0] == {"pattern": "{split}_data/{label}_*"}
    for manifest in (nested, load_manifest("folder", inputs / "folder_split_names/flat", **offers[0])):
        assert (manifest.classes, sizes(manifest)) == (("hello", "thanks"), [4, 4, 4])
        assert all(f"{s.split}_data/{s.label}" in s.id for s in manifest.samples)


def test_a_level_of_categories_offers_both_readings(inputs, advice):
    root = inputs / "folder_category_level/signs"
    message, offers = advice("folder", root)
    readings = [load_manifest("folder", root, **offer).classes for offer in offers]
    assert readings == [("1. Dog", "2. Cat", "3. Red", "4. Blue"), ("Animals", "Colours")]
    assert all(repr(name) in message for classes in readings for name in classes)


@pytest.mark.parametrize(
    "form",
    [
        *("{label}/{i}", "{label}/{label}_{name}_{take}", "{label}/IMG_{i}", "{label}/signer{n}_take{take}"),
        *("{label}/take{take}/{n}", "{label}/signer{n}/{take}", "zip/{split}/{label}/{take}"),
        *("{label}/{split}/{take}", "my-{split}set/{label}/{take}", "{split}/{label}/cam{take}/a"),
    ],
)
def test_a_plain_tree_needs_no_pattern(tmp_path, form):
    truth = tree(tmp_path, form)
    found = {s.path: (s.label, s.listed_split) for s in list_folder(tmp_path).samples}
    assert found == {p: (label, split if "split" in form else None) for p, (label, _, split) in truth.items()}


@pytest.mark.parametrize(
    "form",
    [
        *("{name}/{label}/{take}", "signer{n}/{label}/{take}", "{name}/{label}_{take}", "P{n}/{label}{take}"),
        *("{split}/{label}_{take}", "{split}/{name}/{label}/{take}", "{label}-{i}", "videos/{label}_{i}"),
        *("zip/day{take}/{name}/{label}", "{label}/{name}/{take}", "session{n}/{label}/{take}"),
        "all/{label}_s{n}_{take}",
    ],
)
def test_any_other_tree_is_refused_with_the_pattern_that_reads_it(tmp_path, advice, form):
    truth = tree(tmp_path, form)
    listings = [list_folder(tmp_path, **offer) for offer in advice("folder", tmp_path)[1]]
    right = next(listing for listing in listings if tuple(listing.classes) == SIGNS)
    assert {s.path: s.label for s in right.samples} == {path: facts[0] for path, facts in truth.items()}
    if "split" in form:
        assert all(s.split == truth[s.path][2] for s in right.samples)
    if "{name}/{label}" in form and "day" not in form:
        assert all(s.signer == truth[s.path][1] for s in right.samples)


def test_a_category_or_an_unknown_split_among_the_rest(tmp_path, advice):
    tree(tmp_path / "a", "{label}/{i}")
    tree(tmp_path / "a", "Greetings/{label}s/{take}")
    assert len(list_folder(tmp_path / "a", **advice("folder", tmp_path / "a")[1][0]).classes) == 4
    tree(tmp_path / "b", "{split}_data/{label}/{take}")
    (tmp_path / "b/val_data").rename(tmp_path / "b/eval_data")
    message, offers = advice("folder", tmp_path / "b")
    assert "'eval_data', which is not one" in message
    assert {s.listed_split for s in list_folder(tmp_path / "b", **offers[0]).samples} == {"train", "test"}


def test_what_a_pattern_leaves_out_is_counted(tmp_path, advice):
    tree(tmp_path, "zip/{name}/{label}_{take}")
    for stray in (
        "zip/ann/intro.mp4",
        "zip/ann/a.txt",
        "zip/b.txt",
        "zip/ann/hello_0.npz",
        "zip/bob/hello_0.npz",
    ):
        (tmp_path / stray).touch()
    listing = list_folder(tmp_path, "{signer}/{label}_#")
    assert (len(listing.samples), listing.samples[0].id) == (12, "ann/hello_0.mp4")
    assert listing.notes == [
        "1 clips do not fit dataset.pattern and are not used: ann/intro.mp4",
        "2 clips in another form are not used: 2 .npz.",
        "2 files are not clips and are skipped: 2 .txt.",
    ]
    assert [s.id for s in list_folder(tmp_path, "*/{label}_*.npz").samples] == [
        "ann/hello_0.npz",
        "bob/hello_0.npz",
    ]
    for pattern, cause in {
        "*/*": "has no {label}",
        "{sign}/{label}": "holds {sign}",
        "x/{label}": "No clip",
    }.items():
        assert cause in advice("folder", tmp_path, pattern=pattern)[0]
    assert "csv has no patterns" in advice("csv", tmp_path, pattern="{label}/*")[0]


@pytest.mark.parametrize(
    ("folder", "clips", "keypoints"),
    [
        ("frames_jpeg", 4, False),
        ("folder_of_gifs", 4, False),
        ("mediapipe_npy", 4, True),
        ("folder_of_pose", 6, True),
    ],
)
def test_clips_in_other_forms(inputs, folder, clips, keypoints):
    manifest = load_manifest("folder", inputs / folder / "signs")
    assert (len(manifest.samples), len(manifest.classes), manifest.absent) == (clips, 2, ())
    assert {(s.label == s.path.parent.name, clip_form(s.path).is_keypoints) for s in manifest.samples} == {
        (True, keypoints)
    }


def test_lsa64_in_split_folders_is_one_copy(inputs):
    assert sizes(load_manifest("lsa64", inputs / "lsa64_split_folders/data")) == [2, 2, 2]


def test_one_class_is_named_and_not_trained_on(inputs, tmp_path):
    root = inputs / "folder_one_class/project"
    with pytest.raises(InputError, match="one class, 'assets'"):
        train("dataset=folder", f"dataset.root={root}", f"output={tmp_path}")
    manifest = load_manifest("folder", root)
    assert "1 class: 'assets'" in summarise(collect(manifest, measure_clips(manifest.samples, None), []))


def test_patterns_and_columns_need_no_quotes():
    typed = ["dataset.pattern={split}_data/**/{label} (#)", "dataset.columns.path=видео/{id}.mp4"]
    dataset = compose([*typed, "dataset.tiers=A 1,B*", "dataset.columns.label=2"])[0].settings().dataset
    assert (dataset.pattern, dataset.tiers) == ("{split}_data/**/{label} (#)", "A 1,B*")
    assert dataset.model_dump()["columns"] == {"path": "видео/{id}.mp4", "label": "2"}


def test_evaluate_reads_data_as_its_run_did(tiny, small_table, tmp_path, capsys):
    root, other = tmp_path / "mine", tmp_path / "other"
    for sample in load_manifest("csv", small_table).samples:
        (root / sample.split).mkdir(parents=True, exist_ok=True)
        shutil.copy(sample.path, root / sample.split)
    (done,) = train(*tiny, "dataset=folder", f"dataset.root={root}", "dataset.pattern={split}/{label}#")
    assert "3 classes: 'blue', 'green', 'red'" in "".join(capsys.readouterr())
    assert (
        train(*tiny, "dataset=folder", f"dataset.root={root}", "dataset.pattern={split}*/{label}#")[0].folder
        == done.folder
    )
    shutil.copytree(root / "test", other / "test")
    for place in (root, other):
        (again,) = evaluate(done.folder, f"dataset.root={place}", f"output={tmp_path / 'again'}")
        assert read_record(again.folder).metrics["test"] == read_record(done.folder).metrics["test"]
