"""Bukva: `annotations.tsv` in Slovo's form, and `<id>.mp4` in `trimmed/` or `original/`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from slr_bench.adapters import citations
from slr_bench.adapters.listing import Listing
from slr_bench.adapters.published import Copy, Release
from slr_bench.adapters.slovo import HOST, Frames, split_of, trim_by_length
from slr_bench.adapters.spec import DatasetSpec, Download
from slr_bench.manifest import Absent, Sample
from slr_bench.manifest.slovo_table import TABLE_NAME, frames_of, read_slovo_table, sign_of
from slr_bench.video.probing import VideoInfo

RELEASE = Release(
    "Bukva",
    {"train": 3_097, "test": 660},
    classes=33,
    fps=None,  # the makers state none
    layout="Put them in trimmed/ or original/, beside the annotation file.",
)
_HOME = "https://github.com/ai-forever/bukva"


def list_bukva(root: Path, keypoints: Path | None = None) -> Listing:
    copy = Copy("bukva", root)
    table = copy.file(TABLE_NAME.pattern, "annotations.tsv")
    rows = read_slovo_table(table, ("text", "train", "user_id"))
    samples = []
    for clip_id, row in rows.items():
        path, split = table.parent.joinpath("trimmed", f"{clip_id}.mp4"), split_of(row)
        samples.append(Sample(clip_id, path, sign_of(row), row.cells["user_id"], split, listed_split=split))
    # By code point, Ё comes first, as in the makers' model.
    listing = RELEASE.listing(sorted({sample.label for sample in samples}), copy.locate(samples, keypoints))
    # Unlike Slovo's, `length` is not the trimmed clip's.
    frames = {i: Frames(None, frames_of(row)) for i, row in rows.items()}
    return replace(listing, trim=partial(_trim, frames), counts_frames=True)


def _trim(
    frames: Mapping[str, Frames], clips: Sequence[tuple[Sample, VideoInfo]]
) -> tuple[list[Sample | Absent], list[str]]:
    """A file in trimmed/ is used whole. Elsewhere its length tells."""
    whole = {sample.id: sample for sample, _ in clips if sample.path.parent.name == "trimmed"}
    results, notes = trim_by_length(frames, [clip for clip in clips if clip[0].id not in whole])
    return [*whole.values(), *results], notes


SPECS = {
    "bukva": DatasetSpec(
        list_bukva,
        family="bukva",
        licence=f"a variant of CC BY-SA 4.0: {_HOME}, in license/en_us.pdf",
        citation='Kvanchiani et al., "Bukva: Russian Sign Language Alphabet", 2024, arXiv 2410.08675',
        bibtex=citations.BUKVA,
        downloads={"bukva": Download(f"{HOST}/bukva/bukva.zip", "bukva.zip", _HOME)},
    )
}
