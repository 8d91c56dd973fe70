import csv
import sys
from pathlib import Path

import pytest
from omegaconf import OmegaConf

from slr_bench.adapters import load_manifest
from slr_bench.adapters.catalog import all_specs
from slr_bench.adapters.listing import Listing
from slr_bench.cli.composing import compose
from slr_bench.config.dataset import DatasetSettings
from slr_bench.config.validation import validated
from slr_bench.errors import InputError
from slr_bench.manifest import Sample, protocols

ROOT = Path(__file__).parents[2]
LAB = """
import csv

def list_clips(root, leave_out=()):
    with (root / "clips.csv").open() as file:
        yield from (row for row in csv.DictReader(file) if row["label"] not in leave_out)
"""
CLIP = Sample("a", Path("a.mp4"), "x", None, "train")


def rows_of(root):
    with (root / "clips.csv").open() as file:
        return list(csv.DictReader(file))


def listing(*samples, classes=("x",)):
    return Listing(classes, samples, {"official": protocols.official}, "")


@pytest.mark.parametrize("protocol", [None, "random", "signer_folds"])
def test_a_function_gives_what_its_table_gives(small_table, protocol):
    table = load_manifest("csv", small_table, protocol=protocol)

    def samples():
        return [s._replace(split=s.listed_split) for s in reversed(table.samples)]

    for function in (rows_of, samples):
        custom = load_manifest(function, small_table.parent, protocol=protocol)
        assert (custom.name, custom.samples, custom.protocol) == ("custom", table.samples, table.protocol)


def test_from_the_command_line_with_arguments(small_table, tmp_path, monkeypatch):
    (tmp_path / "clips_lab.py").write_text(LAB)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    words = f"dataset=custom dataset._target_=clips_lab.list_clips dataset.root={small_table.parent}"

    def settings(more):
        (job,) = compose(f"{words} {more}".split())
        return validated(DatasetSettings, job.config["dataset"])

    red, blue = (settings(f"dataset.name=lab +dataset.leave_out=[{label}]") for label in ("red", "blue"))
    assert len({red, blue, red.model_copy()}) == 2
    manifest = red.load()
    assert (manifest.name, manifest.classes, manifest.family) == ("lab", ("blue", "green"), "")
    for more, message in {
        "dataset._target_=null": "needs the function that lists it",
        "dataset.root=null": "Give dataset.root",
        "+dataset.leaveout=1": "unexpected keyword argument 'leaveout'",
        "+dataset.leave_out=1": r"list_clips failed \(TypeError.*clips_lab.py:6",
        "dataset.name=wlasl100": "cannot be called 'wlasl100'",
        "dataset.name=../up": "cannot be called",
    }.items():
        with pytest.raises(InputError, match=message):
            settings(more).load()


def test_numbers_lists_and_empty_cells_as_python_has_them(small_table):
    clips = [
        {
            "path": Path("red0.mp4"),
            "glosses": ["I", "GO"],
            "signer": 1,
            "split": "train",
            "end": float("nan"),
        },
        {"path": "red1.mp4", "glosses": "GO", "signer": None, "split": "test", "start": 0.1, "end": 0.4},
    ]
    manifest = load_manifest("lab", small_table, _target_=lambda count: clips[:count], count=2)
    assert [(s.id, s.label, s.signer) for s in manifest.samples] == [
        ("red0.mp4", "I GO", "1"),
        ("red1.mp4#0.1-0.4", "GO", None),
    ]


def test_a_listing_keeps_its_order_of_classes_and_its_splits(small_table):
    table = load_manifest("csv", small_table)
    samples = [Sample(s.id, s.path, s.label, s.signer, s.split) for s in table.samples]
    manifest = load_manifest(lambda: listing(*samples, classes=("red", "green", "blue")))
    assert manifest.classes == ("red", "green", "blue")
    assert {s.id: s.split for s in manifest.samples} == {s.id: s.split for s in samples}


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        (None, "returned None, which is no list of clips"),
        ({"path": "a.mp4", "label": "x"}, "no list of clips"),
        ([], "returned no clip"),
        ([("a.mp4", "x")], r"clip 1: it is \('a.mp4', 'x'\)"),
        ([{"video": "a.mp4", "label": "x"}], "clip 1: it has no path, only video, label"),
        ([{"path": "a.mp4", "class": "x"}], "gives no clip a label"),
        ([{"path": "a.mp4", "label": "x"}, {"path": "b.mp4"}], "clip 2: label is empty"),
        ([{"path": "a.mp4", "label": ["x"]}], "label is .*. Give text or a number"),
        ([{"path": "a.mp4", "label": "x", "start": -1}], "clip 1: start is '-1'"),
        ([{"path": "a.mp4", "label": "x", "split": "eval"}], "split is 'eval'"),
        (listing(), "needs samples"),
        (listing(CLIP, CLIP), "names a twice"),
        (listing(CLIP._replace(path="a.mp4")), "each with a Path"),
        (listing(CLIP._replace(label="y")), "the label 'y'"),
    ],
)
def test_a_wrong_return_names_the_cause(returned, message):
    with pytest.raises(InputError, match=message):
        load_manifest(lambda: returned)


@pytest.mark.parametrize(
    ("key", "names"),
    [
        ("signer", ["1", "01", "1.0"]),
        ("signer", ["s1", "S01"]),
        ("signer", ["ann", "ann\u200b"]),
        ("label", ["Hello", "hello"]),
        ("label", ["С", "с"]),
        ("label", ["thank you", "thank  you", "thank\u2009you"]),
        ("label", ["hello", "\ufeffhello", "hel\u00adlo"]),
        ("label", ["7", "7.0"]),
        ("label", ["ok", "\uff4f\uff4b"]),
    ],
)
def test_names_that_may_be_one_are_refused_unless_they_are_said_to_differ(tmp_path, key, names):
    clips = [{"path": f"{n}.mp4", "label": "x", key: name} for n, name in enumerate(names)]
    with pytest.raises(InputError, match=f"dataset.distinct_{key}s=true") as error:
        load_manifest(lambda: clips, require_videos=False)
    assert all(repr(name) in str(error.value) for name in names)
    manifest = load_manifest(lambda: clips, require_videos=False, **{f"distinct_{key}s": True})
    assert {getattr(sample, key) for sample in manifest.listed} == set(names)


def test_names_that_only_look_alike_are_not_refused():
    names = ["1", "10", "1.5", "1.05", "101", "11", "Maße", "Masse", "ice cream", "icecream", "все", "всё"]
    clips = [{"path": f"{n}.mp4", "label": name, "signer": name} for n, name in enumerate(names)]
    assert len(load_manifest(lambda: clips, require_videos=False).classes) == len(names)


def test_folders_that_differ_by_a_space_are_refused(video, tmp_path):
    for label in ("hello", "hello "):
        video(tmp_path / label / "a.mp4")
    with pytest.raises(InputError, match="'hello' and 'hello '"):
        load_manifest("folder", tmp_path)


def test_every_config_has_a_spec_and_every_published_dataset_its_terms():
    specs = dict(all_specs())
    assert {OmegaConf.load(path).name for path in ROOT.glob("conf/dataset/*.yaml")} == {*specs, "custom"}
    for name, spec in specs.items():
        assert bool(spec.licence) == bool(spec.family), name
        if spec.family and not spec.synthetic:
            assert spec.citation, name
            assert spec.downloads or spec.no_download, name
