"""AUTSL: `<split>_labels.csv` without a header, and `signer<N>_sample<M>_color.mp4` in any folder."""

from collections.abc import Sequence
from pathlib import Path

from slr_bench.adapters import citations
from slr_bench.adapters.listing import Listing
from slr_bench.adapters.published import SPLIT, Copy, Release, distinct, read_lines
from slr_bench.adapters.spec import DatasetSpec
from slr_bench.errors import InputError
from slr_bench.manifest import Sample, Split
from slr_bench.manifest.tables import Row, composed, read_table

CLASSES = 226
RELEASE = Release(
    "AUTSL",
    {"train": 28_142, "val": 4_418, "test": 3_742},
    CLASSES,
    fps=30.0,
    layout="Put the signer<N>_sample<M>_color.mp4 files in train/, val/ and test/, beside the labels.",
)
SIGN_LIST = "SignList_ClassId_TR_EN.csv"
_LINE = r'(?P<id>signer(?P<signer>\d+)_sample\d+)(?:_color)?(?:\.mp4)?["\s,;]+(?P<class>\d+)(?:\.0)?'
_HOME = "https://cvml.ankara.edu.tr/datasets/"


def list_autsl(root: Path, keypoints: Path | None = None) -> Listing:
    copy = Copy("autsl", root)
    tables = copy.split_files(rf"{SPLIT}_(labels|gt)\.csv", "train_labels.csv")
    if copy.find(SIGN_LIST):
        classes, notes = _names(copy.file(SIGN_LIST, SIGN_LIST)), []
    else:
        classes, notes = (
            list(map(str, range(CLASSES))),
            [f"Without {SIGN_LIST}, classes go by their numbers."],
        )
    samples = distinct(
        (row, _sample(row, split, classes))
        for split, table in tables.items()
        for row in read_lines(table, _LINE, "signer0_sample1,41")
    )
    # The depth videos, which end in _depth, match no clip.
    located = copy.locate(samples, keypoints, lambda path: path.stem.removesuffix("_color"))
    return RELEASE.listing(classes, located, *notes)


def _names(path: Path) -> list[str]:
    """In Turkish, as two classes have one name in English."""
    names = {
        row.number("classid"): composed(row.cells["tr"]) for row in read_table(path, ("classid", "tr"), ())
    }
    if set(names) != set(range(CLASSES)) or len(set(names.values())) < CLASSES:
        raise InputError(
            f"{path} does not give each class from 0 to {CLASSES - 1} a name of its own. "
            "Get the file again, or remove it."
        )
    return [names[number] for number in range(CLASSES)]


def _sample(row: Row, split: Split, classes: Sequence[str]) -> Sample:
    if (number := int(row.cells["class"])) >= CLASSES:
        raise row.error(f"its class is {number}, and AUTSL's are 0 to {CLASSES - 1}. Get the file again.")
    path = row.path.parent.joinpath(split, f"{row.cells['id']}_color.mp4")
    return Sample(row.cells["id"], path, classes[number], row.cells["signer"], split, listed_split=split)


SPECS = {
    "autsl": DatasetSpec(
        list_autsl,
        family="autsl",
        licence=f"the makers' terms: {_HOME}",
        citation='Sincan and Keles, "AUTSL: A Large Scale Multi-Modal Turkish Sign Language Dataset and '
        'Baseline Methods", IEEE Access 2020, arXiv 2008.00932',
        bibtex=citations.AUTSL,
        no_download="AUTSL cannot be fetched by this command: its archives are encrypted. Get them, their "
        f"keys and the labels from {_HOME} or ChaLearn LAP's dataset 40. Unpack them below {{to}}, name the "
        "labels train_labels.csv, validation_labels.csv and test_labels.csv, and check them with: "
        "slr-bench inspect dataset=autsl dataset.root={to}",
    )
}
