"""Google ISLR (Kaggle's asl-signs): `train.csv`, and the Parquet files of keypoints that it names."""

from pathlib import Path

from slr_bench.adapters import citations
from slr_bench.adapters.listing import Listing
from slr_bench.adapters.published import Copy, Release, distinct
from slr_bench.adapters.spec import DatasetSpec
from slr_bench.manifest import Sample, protocols
from slr_bench.manifest.tables import Row, read_table

RELEASE = Release(
    "Google ISLR",
    {"train": 94_477},
    classes=250,
    fps=30.0,  # assumed: the makers state none
    layout="Put train_landmark_files/ beside train.csv.",
    # The competition's test set is hidden.
    protocols={"signer_folds": protocols.signer_folds, "signer_holdout": protocols.signer_holdout},
)
_HOME = "https://www.kaggle.com/competitions/asl-signs"


def list_google_islr(root: Path, keypoints: Path | None = None) -> Listing:
    copy = Copy("google_islr", root)
    rows = read_table(copy.file(r"train\.csv", "train.csv"), ("path", "participant_id", "sign"), ())
    samples = distinct((row, _sample(row, with_points=not keypoints)) for row in rows)
    # By code point, as in sign_to_prediction_index_map.json.
    return RELEASE.listing(sorted({sample.label for sample in samples}), copy.locate(samples, keypoints))


def _sample(row: Row, *, with_points: bool) -> Sample:
    path = row.path.parent / row.cells["path"].replace("\\", "/")
    # A clip that is itself a file of keypoints would be read in place of dataset.keypoints.
    clip = path if with_points else path.with_suffix(".mp4")
    signer = row.cells["participant_id"].removesuffix(".0")
    return Sample(path.stem, clip, row.cells["sign"], signer, "train")


SPECS = {
    "google_islr": DatasetSpec(
        list_google_islr,
        family="google_islr",
        licence=f"the competition's rules: {_HOME}",
        citation='Chow et al., "Google - Isolated Sign Language Recognition", Kaggle 2023',
        bibtex=citations.GOOGLE_ISLR,
        no_download="Google ISLR cannot be fetched by this command: Kaggle asks you to sign in and accept "
        f"the competition's rules. Get it from {_HOME}, unpack it in {{to}}, and check it with: "
        "slr-bench inspect dataset=google_islr dataset.root={to}",
    )
}
