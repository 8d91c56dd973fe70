"""MS-ASL K: the rows of `MSASL_<split>.json` whose label is below K, each a span of a YouTube video."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from slr_bench.adapters import citations
from slr_bench.adapters.listing import SPLIT_NAMES, Listing
from slr_bench.adapters.published import SPLIT, Copy, Release
from slr_bench.adapters.spec import DatasetSpec, Download
from slr_bench.errors import InputError
from slr_bench.manifest import SPLITS, Absent, Sample, Split
from slr_bench.manifest.tables import read_annotations
from slr_bench.video.probing import VideoInfo

CLIPS = {
    100: (3_789, 1_190, 757),
    200: (6_319, 2_041, 1_359),
    500: (11_401, 3_702, 2_720),
    1000: (16_054, 5_287, 4_172),
}
FPS = 30.0  # the videos' rates differ, up to about this
SLACK_SECONDS = 0.2
_LAYOUT = "Fetch each row's whole video from YouTube, as videos/<YouTube id>.mp4 beside the annotations."
_HOME = "https://www.microsoft.com/en-us/research/project/ms-asl/"


def list_msasl(root: Path, size: int, keypoints: Path | None = None) -> Listing:
    copy = Copy(f"msasl{size}", root)
    tables = copy.split_files(rf"MSASL_{SPLIT}\.json", "MSASL_train.json")
    with _document(copy.file(r"MSASL_classes\.json", "MSASL_classes.json")) as names:
        classes = [name.strip() for name in names[:size]]
    # Clips that were cut beforehand go by their id, or by <split's folder>/<text>/<text><row's number>.
    ready_cut = {_row_name(path) or path.stem: path for path in copy.videos()}
    samples, cut, seen = [], {}, Counter[str]()
    for split, table in tables.items():
        with _document(table) as rows:
            for number, row in enumerate(rows):
                sample = _sample(row, split, table.parent, seen)
                if (label := int(row["label"])) not in range(size):
                    continue
                samples.append(sample._replace(label=classes[label]))
                if path := ready_cut.get(sample.id) or ready_cut.get(f"{split}/{row['clean_text']}{number}"):
                    cut[sample.id] = path
    samples = copy.locate(samples, keypoints, lambda path: path.stem.partition("&")[0], any_copy=True)
    lengths = {s.id: (s.end_seconds or 0) - s.start_seconds for s in samples}
    samples = [
        s._replace(path=cut[s.id], start_seconds=0.0, end_seconds=None)
        if s.id in cut and not s.path.exists()
        else s
        for s in samples
    ]
    release = Release(f"MS-ASL{size}", dict(zip(SPLITS, CLIPS[size], strict=True)), size, FPS, _LAYOUT)
    return replace(release.listing(classes, samples), trim=partial(_check_lengths, lengths))


@contextmanager
def _document(path: Path) -> Iterator[Any]:
    """Whatever goes wrong in reading its fields is the file's fault."""
    data = read_annotations(path)
    try:
        yield json.loads(data)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(
            f"{path} is not one of MS-ASL's annotation files ({type(error).__name__}: {str(error)[:120]}). "
            "Get them with: slr-bench download msasl --to DIR"
        ) from None


def _sample(row: Any, split: Split, folder: Path, seen: Counter[str]) -> Sample:
    """The rows have no ids. Theirs is <YouTube id>_<first frame>_<last frame>, and _2 where that repeats."""
    if not (address := re.search(r"(?:v=|youtu\.be/)([\w-]{11})", row["url"])):
        raise ValueError(f"{row['url']} is no video on YouTube")
    video = address[1]
    span = f"{video}_{int(row['start'])}_{int(row['end'])}"
    seen[span] += 1
    return Sample(
        span if seen[span] == 1 else f"{span}_{seen[span]}",
        folder.joinpath("videos", f"{video}.mp4"),
        "",
        str(int(row["signer_id"])),
        split,
        float(row["start_time"]),  # the frames count at the rate of the makers' own download
        float(row["end_time"]),
        footage=span,
        recording=video,
        listed_split=split,
    )


def _row_name(path: Path) -> str | None:
    """`MS-ASL-Train/book/book12.mp4` gives train/book12."""
    split = SPLIT_NAMES.get(re.split("[^a-z]", path.parent.parent.name.lower())[-1])
    numbered = path.stem.startswith(path.parent.name) and path.stem[len(path.parent.name) :].isdecimal()
    return f"{split}/{path.stem}" if split and numbered else None


def _check_lengths(
    lengths: dict[str, float], clips: Sequence[tuple[Sample, VideoInfo]]
) -> tuple[list[Sample | Absent], list[str]]:
    """Scripts give cut and whole videos the same names, and cutting twice or never would go unseen."""
    results: list[Sample | Absent] = []
    for sample, info in clips:
        length, reason = lengths[sample.id], ""
        if sample.end_seconds is None and abs(info.seconds - length) > 1:
            reason = f"if it is the whole video, name it {sample.recording}{sample.path.suffix}"
        elif sample.start_seconds > SLACK_SECONDS >= abs(info.seconds - length):
            reason = f"if it is already cut to this sign, name it {sample.id}{sample.path.suffix}"
        facts = f"it lasts {info.seconds:.1f} s and its sign {length:.1f} s"
        results.append(Absent(sample, "unreadable", f"{facts}; {reason}") if reason else sample)
    ready = sum(isinstance(result, Sample) and result.end_seconds is None for result in results)
    return results, [f"{ready:,} clips were cut beforehand, and are used whole."] if ready else []


_ANNOTATIONS = Download(
    "https://download.microsoft.com/download/3/c/a/3ca92c78-1c4a-4a91-a7ee-6980c1d242ec/MS-ASL.zip",
    "MS-ASL.zip",
    _HOME,
    f"These are the annotations only: the videos belong to their authors. {_LAYOUT}",
)
SPECS = {
    f"msasl{size}": DatasetSpec(
        partial(list_msasl, size=size),
        family="msasl",
        licence=f"C-UDA 0.1: {_HOME}",
        citation='Vaezi Joze and Koller, "MS-ASL: A Large-Scale Data Set and Benchmark for Understanding '
        'American Sign Language", BMVC 2019',
        bibtex=citations.MSASL,
        downloads={"msasl": _ANNOTATIONS},
    )
    for size in CLIPS
}
