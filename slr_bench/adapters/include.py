"""INCLUDE and INCLUDE-50: the makers' lists of paths, and `<Category>/<n>. <Word>/MVI_<nnnn>.MOV`."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from slr_bench.adapters import citations
from slr_bench.adapters.listing import Listing
from slr_bench.adapters.published import SPLIT, Copy, Release, distinct, read_lines
from slr_bench.adapters.spec import DatasetSpec, Download
from slr_bench.manifest import SPLITS, Sample, Split
from slr_bench.manifest.tables import Row, read_table

_LAYOUT = "Unpack all of Zenodo's archives into one folder, which then has Adjectives/1. loud/MVI_9289.MOV."
RELEASES = {
    "include": Release("INCLUDE", {"train": 3_127, "val": 348, "test": 817}, 263, 25.0, _LAYOUT),
    "include50": Release("INCLUDE-50", {"train": 689, "val": 77, "test": 192}, 50, 25.0, _LAYOUT),
}
_PATH = r"[^/\\]+[/\\][^/\\]+[/\\](?:[Ee]xtra[/\\])?MVI[^/\\]+\.\w+"
_EXAMPLE = "Adjectives/1. loud/MVI_9289.MOV"


def list_include(root: Path, name: str, keypoints: Path | None = None) -> Listing:
    copy = Copy(name, root)
    samples = distinct((row, _sample(row, split, copy.root)) for split, row in _rows(copy, name))
    return RELEASES[name].listing(sorted({s.label for s in samples}), copy.locate(samples, keypoints, _id))


def _rows(copy: Copy, name: str) -> Iterator[tuple[Split, Row]]:
    """From the lists, which have a val split, or else from the tables, which do not."""
    lists, tables = rf"{name}_{SPLIT}\.txt", rf"{SPLIT}_{name}\.csv"
    listed = copy.find(lists) or not copy.find(tables)
    for split, path in copy.split_files(lists if listed else tables, f"{name}_train.txt").items():
        if listed:
            rows = read_lines(path, f"(?P<filepath>{_PATH})", _EXAMPLE)
        else:
            rows = read_table(path, ("filepath",), ())
        yield from ((split, row) for row in rows)


def _sample(row: Row, split: Split, root: Path) -> Sample:
    if not re.fullmatch(_PATH, written := row.cells["filepath"]):
        raise row.error(f"FilePath is {written!r}. Give a path such as {_EXAMPLE}.")
    path = root / written.replace("\\", "/")
    return Sample(_id(path), path, _word(path), None, split, listed_split=split)


def _word(path: Path) -> str:
    """The makers' class name: `83. big large` gives biglarge."""
    folder = path.parent.parent if path.parent.name.lower() == "extra" else path.parent
    return re.sub("[^a-z]", "", folder.name.lower())


def _id(path: Path) -> str:
    """File names repeat. With the word before them, as the makers name their keypoints, they do not."""
    return f"{_word(path)}_{path.stem}" if path.stem.startswith("MVI") else path.stem


def _list_fault(path: Path) -> str | None:
    return (
        None if re.match(_PATH, path.read_text("utf-8", "replace")) else "is not a list of INCLUDE's videos"
    )


_GITHUB, _ZENODO = "https://github.com/AI4Bharat/INCLUDE", "https://zenodo.org/records/4010759"
_RAW = "https://raw.githubusercontent.com/AI4Bharat/INCLUDE/master/train_test_paths"
_PARTS = {  # how many archives each category has
    **{"Adjectives": 8, "Animals": 2, "Clothes": 2, "Colours": 2, "Days_and_Time": 3, "Electronics": 2},
    **{"Greetings": 2, "Home": 4, "Jobs": 2, "Means_of_Transportation": 2, "People": 5, "Places": 4},
    **{"Pronouns": 2, "Seasons": 1, "Society": 3},
}
_FIRST, *_LISTS = (
    Download(f"{_RAW}/{file}", file, f"{_GITHUB}, in train_test_paths/", check=_list_fault)
    for file in (f"{name}_{split}.txt" for name in RELEASES for split in SPLITS)
)
_ARCHIVES = [
    Download(f"{_ZENODO}/files/{file}", file, _ZENODO)
    for file in (f"{name}_{n + 1}of{parts}.zip" for name, parts in _PARTS.items() for n in range(parts))
]
SPECS = {
    name: DatasetSpec(
        partial(list_include, name=name),
        family="include",  # most of INCLUDE-50's test clips are in INCLUDE's train
        licence=f"CC BY 4.0: {_ZENODO}",
        citation='Sridhar, Ganesan, Kumar and Khapra, "INCLUDE: A Large Scale Dataset for Indian Sign '
        'Language Recognition", ACM Multimedia 2020',
        bibtex=citations.INCLUDE,
        downloads={
            name: _FIRST._replace(more=(*_LISTS, *_ARCHIVES)),
            "include_lists": _FIRST._replace(more=_LISTS),
        },
    )
    for name in RELEASES
}
