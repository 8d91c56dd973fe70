"""ASL Citizen: `splits/{train,val,test}.csv`, and the files that they name in `videos/`."""

from pathlib import Path

from slr_bench.adapters import citations
from slr_bench.adapters.listing import Listing
from slr_bench.adapters.published import SPLIT, Copy, Release, distinct
from slr_bench.adapters.spec import DatasetSpec, Download
from slr_bench.manifest import Sample, Split
from slr_bench.manifest.tables import Row, read_table

RELEASE = Release(
    "ASL Citizen",
    {"train": 40_154, "val": 10_304, "test": 32_941},
    classes=2_731,
    fps=30.0,  # the webcams' rates differ, up to about this
    layout="Put them in videos/, beside splits/.",
)
_HOME = "https://www.microsoft.com/en-us/research/project/asl-citizen/"


def list_asl_citizen(root: Path, keypoints: Path | None = None) -> Listing:
    copy = Copy("asl_citizen", root)
    samples = distinct(
        (row, _sample(row, split))
        for split, table in copy.split_files(rf"{SPLIT}\.csv", "splits/train.csv").items()
        for row in read_table(table, ("video_file", "gloss", "participant_id"), ())
    )
    # By code point, as the makers' checkpoints have them.
    return RELEASE.listing(sorted({sample.label for sample in samples}), copy.locate(samples, keypoints))


def _sample(row: Row, split: Split) -> Sample:
    path = row.path.parent.parent.joinpath("videos", row.cells["video_file"])
    return Sample(path.stem, path, row.cells["gloss"], row.cells["participant_id"], split, listed_split=split)


SPECS = {
    "asl_citizen": DatasetSpec(
        list_asl_citizen,
        table_columns=("video_file", "gloss", "participant_id", "asl_lex_code"),
        family="asl_citizen",
        licence=f"Microsoft Research's own terms, in the archive's use.txt: {_HOME}",
        citation='Desai et al., "ASL Citizen: A Community-Sourced Dataset for Advancing Isolated Sign '
        'Language Recognition", 2023, arXiv 2304.05934',
        bibtex=citations.ASL_CITIZEN,
        downloads={
            "asl_citizen": Download(
                "https://download.microsoft.com/download/b/8/8/b88c0bae-e6c1-43e1-8726-98cf5af36ca4/"
                "ASL_Citizen.zip",
                "ASL_Citizen.zip",
                _HOME,
            )
        },
    )
}
