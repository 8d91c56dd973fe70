"""Sem-Lex: the ASL-LEX rows of `semlex_metadata.csv`, and `<split>/<video_id>.webm` or `.npy`."""

from pathlib import Path

from slr_bench.adapters import citations
from slr_bench.adapters.listing import SPLIT_NAMES, Listing
from slr_bench.adapters.published import Copy, Release
from slr_bench.adapters.spec import DatasetSpec
from slr_bench.manifest import Sample
from slr_bench.manifest.tables import Row, composed, read_table

RELEASE = Release(
    "Sem-Lex",
    clips={},
    classes=None,
    fps=30.0,  # assumed: the arrays of keypoints state none
    layout="Unpack the archives of videos or of poses into train/, val/ and test/, beside the table.",
)
TABLE = "semlex_metadata.csv"
_HOME = "https://github.com/leekezar/SemLex"


def list_semlex(root: Path, keypoints: Path | None = None) -> Listing:
    copy = Copy("semlex", root)
    rows = read_table(copy.file(TABLE, TABLE), ("video_id", "label_type", "split", "signer_id"), ("label",))
    kept = [row for row in rows if row.cells["label_type"].lower() == "asllex"]
    samples = list({sample.id: sample for sample in map(_sample, kept)}.values())
    notes = [f"{len(rows) - len(kept):,} rows have no ASL-LEX label, and are left out."] * (kept != rows)
    return RELEASE.listing(sorted({s.label for s in samples}), copy.locate(samples, keypoints), *notes)


def _sample(row: Row) -> Sample:
    video, label = row.cells["video_id"], composed(row.cells.get("label", ""))
    if not (split := SPLIT_NAMES.get(row.cells["split"].lower())):
        raise row.error(f"split is {row.cells['split']!r}. Give train, val or test.")
    if not label:
        raise row.error("it has no label. Fill it in, or get the table again.")
    path, signer = row.path.parent.joinpath(split, f"{video}.webm"), row.cells["signer_id"].removesuffix(".0")
    # A video may have several rows. Keypoint files are matched by the id's last part.
    return Sample(f"{split}/{label}/{video}", path, label, signer, split, footage=video, listed_split=split)


SPECS = {
    "semlex": DatasetSpec(
        list_semlex,
        table_columns=("video_id", "label_type", "signer_id"),
        family="semlex",
        licence=f"the terms of the makers' form, reported as CC BY-NC-SA: {_HOME}",
        citation='Kezar et al., "The Sem-Lex Benchmark: Modeling ASL Signs and Their Phonemes", ASSETS 2023, '
        "arXiv 2310.00196",
        bibtex=citations.SEMLEX,
        no_download="Sem-Lex cannot be fetched by this command: its makers ask you to accept their terms in "
        f"a form, which {_HOME} leads to. Put {TABLE} in {{to}}, unpack the videos or the poses there, and "
        "check them with: slr-bench inspect dataset=semlex dataset.root={to}",
    )
}
