"""PHOENIX-2014T: `PHOENIX-2014-T.<split>.corpus.csv`, and a folder of frames for each sentence."""

import re
from dataclasses import replace
from pathlib import Path

from slr_bench.adapters import citations
from slr_bench.adapters.listing import Listing
from slr_bench.adapters.published import SPLIT, Copy, Release, distinct
from slr_bench.adapters.spec import DatasetSpec, Download
from slr_bench.manifest import Sample, Split
from slr_bench.manifest.tables import Row, composed, read_table

FRAMES = "fullFrame-210x260px"
RELEASE = Release(
    "PHOENIX-2014T",
    {"train": 7_096, "val": 519, "test": 642},
    classes=None,
    fps=25.0,
    layout=f"Put each sentence's frames in features/{FRAMES}/<train|dev|test>/<name>/, beside annotations/.",
)
_NAME = re.compile(r"(\d\d[A-Z][a-z]+_\d{4}_.+)-\d+")  # <broadcast>-<number>
_HOME = "https://www-i6.informatik.rwth-aachen.de/~koller/RWTH-PHOENIX-2014-T/"


def list_phoenix(root: Path, keypoints: Path | None = None) -> Listing:
    copy = Copy("phoenix2014t", root)
    tables = copy.split_files(rf"PHOENIX-2014-T\.{SPLIT}\.corpus\.csv", "PHOENIX-2014-T.train.corpus.csv")
    listed = [
        (row, _sample(row, split))
        for split, table in tables.items()
        for row in read_table(table, ("name", "speaker", "orth", "translation"), (), code_pages=["cp1252"])
    ]
    return replace(
        RELEASE.listing((), copy.locate(distinct(listed), keypoints)),
        sentences={sample.id: composed(row.cells["translation"]) for row, sample in listed},
        glosses={sample.id: row.cells["orth"] for row, sample in listed},
        gloss_tokens=str.split,  # the makers' WER tells loc-NORD from NORD by the letter case
        id_column="name",
    )


def _sample(row: Row, split: Split) -> Sample:
    if not (named := _NAME.fullmatch(name := row.cells["name"])):
        raise row.error(f"name is {name!r}, which is not one of PHOENIX-2014T's. Get the table again.")
    top = row.path.parents[2] if row.path.parent.name == "manual" else row.path.parent
    # The table's own column says <name>/1/, which does not exist.
    path = top.joinpath("features", FRAMES, "dev" if split == "val" else split, name)
    return Sample(name, path, "", row.cells["speaker"], split, recording=named[1], listed_split=split)


SPECS = {
    "phoenix2014t": DatasetSpec(
        list_phoenix,
        family="phoenix2014t",
        licence=f"the makers' terms: {_HOME}",
        citation='Camgöz, Hadfield, Koller, Ney and Bowden, "Neural Sign Language Translation", CVPR 2018',
        bibtex=citations.PHOENIX2014T,
        downloads={
            "phoenix2014t": Download(
                "https://www-i6.informatik.rwth-aachen.de/ftp/pub/rwth-phoenix/2016/phoenix-2014-T.v3.tar.gz",
                "phoenix-2014-T.v3.tar.gz",
                _HOME,
            )
        },
        table_columns=("name", "video", "speaker", "orth"),
        wer_rules="phoenix2014t",
    )
}
