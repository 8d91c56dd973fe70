"""How2Sign: `how2sign_realigned_<split>.csv`, and full videos or ready-cut clips anywhere below the root."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from slr_bench.adapters import citations
from slr_bench.adapters.files import LEVELS_ABOVE, walk
from slr_bench.adapters.listing import SPLIT_NAMES, Listing
from slr_bench.adapters.spec import DatasetSpec
from slr_bench.errors import InputError
from slr_bench.manifest import SPLITS, Absent, Sample, Split, protocols
from slr_bench.manifest.tables import Row, composed, read_annotations, read_table
from slr_bench.pose.sources import Source, find_sources
from slr_bench.video.forms import VIDEO_SUFFIXES
from slr_bench.video.probing import VideoInfo

FPS = 24.0
VIEWS = ("front", "side")
ROWS: dict[Split, int] = {"val": 1_741, "test": 2_357}
DEPTH = LEVELS_ABOVE + 6  # sentence_level/<split>/text/en/raw_text/re_aligned

_COLUMNS = ("sentence_name", "video_name", "video_id", "start_realigned", "end_realigned")
_TABLE = re.compile(rf"how2sign_realigned_({'|'.join(SPLIT_NAMES)})\.[ct]sv", re.IGNORECASE)
_NAME = re.compile(r"(.+-(\d+))-rgb_(?:front|side)")  # <video or sentence>-<signer>-rgb_<view>


def list_how2sign(root: Path, view: str | None = None, keypoints: Path | None = None) -> Listing:
    view = view or VIEWS[0]
    if view not in VIEWS:
        raise InputError(f"dataset.view is {view!r}. Choose from: {', '.join(VIEWS)}.")
    folder = root if root.is_dir() else _top(root)
    found, videos = _search(folder)
    tables = _tables(root, found if root.is_dir() else [root])
    uncut: list[Sample] = []
    sentences, notes = {}, []
    seen: dict[str, Row] = {}
    for split, table in tables.items():
        rows = read_table(table, _COLUMNS, ("sentence",))
        if "sentence" not in rows[0].cells:
            raise InputError(f"{table} has no column named SENTENCE. Get the table again.")
        before = len(uncut)
        for row in rows:
            sample = _sample(row, split, view, videos, folder)
            earlier = seen.setdefault(sample.id, row)
            if earlier is row:
                uncut.append(sample)
                sentences[sample.id] = composed(row.cells["sentence"])
            elif (earlier.path, earlier.cells) != (row.path, row.cells):
                raise row.error(
                    f"its SENTENCE_NAME is also in {earlier.path.name}, line {earlier.line}. Remove one row."
                )
        if (count := len(uncut) - before) != ROWS.get(split, count):
            notes.append(f"{table.name} lists {count:,} sentences, where How2Sign's has {ROWS[split]:,}.")
    if lacking := [split for split in SPLITS if split not in tables]:
        notes.append(f"There is no table for {' or '.join(lacking)}.")
    # A test split drawn from train must not pass for the official one.
    protocol = "video_holdout" if "train" in tables and "test" not in tables else "official"
    return Listing(
        (),
        _choose_files(uncut, videos, keypoints),
        {protocol: protocols.official},
        f"Put the {view} view's full videos or clips below {folder}, or give dataset.keypoints=FOLDER.",
        fps=FPS,
        notes=notes,
        trim=_say_which,
        sentences=sentences,
        uncut=uncut,
        id_column="sentence_name",
    )


def _top(table: Path) -> Path:
    """The copy's own folder, which in the makers' layout is far above a table."""
    return next((above.parent for above in table.parents if above.name == "sentence_level"), table.parent)


def _search(folder: Path) -> tuple[list[Path], dict[str, list[Path]]]:
    """(tables, videos by name)"""
    tables: list[Path] = []
    videos: dict[str, list[Path]] = {}
    # OpenPose's folders hold millions of frames, and videos of skeletons under the clips' own names.
    for place, _, names in walk(folder, DEPTH, skip=lambda n: "openpose" in n.lower() or _NAME.fullmatch(n)):
        for name in names:
            stem, dot, suffix = name.rpartition(".")
            if _TABLE.fullmatch(name):
                tables.append(place / name)
            elif dot + suffix.lower() in VIDEO_SUFFIXES:
                videos.setdefault(stem, []).append(place / name)
    return tables, videos


def _tables(root: Path, found: Sequence[Path]) -> dict[Split, Path]:
    if not found:
        raise InputError(
            f"There is no how2sign_realigned_<train|val|test>.csv in {root} or below. Set dataset.root to "
            "the dataset's folder. To learn where to get it: slr-bench download how2sign --to DIR"
        )
    tables: dict[Split, Path] = {}
    for path in found:
        if not (named := _TABLE.fullmatch(path.name)):
            raise InputError(
                f"{path} does not name its split. Call it how2sign_realigned_<train|val|test>.csv."
            )
        earlier = tables.setdefault(SPLIT_NAMES[named[1].lower()], path)
        if earlier != path and read_annotations(earlier) != read_annotations(path):
            raise InputError(
                f"{root} holds two different tables of one split: {earlier} and {path}. Remove one of them."
            )
    return {split: tables[split] for split in SPLITS if split in tables}


def _sample(row: Row, split: Split, view: str, videos: Mapping[str, list[Path]], folder: Path) -> Sample:
    """The row as a span of its full video."""
    (clip, signer), (video, _) = (_name(row, column, view) for column in _COLUMNS[:2])
    path = (
        _video(video, videos)
        or folder / "video_level" / split / f"rgb_{view}" / "raw_videos" / f"{video}.mp4"
    )
    start, end = (row.number(column) or 0.0 for column in _COLUMNS[3:])
    # Several signers signed some source videos, and so the same sentences: those stay in one split.
    source = row.cells["video_id"]
    if not video.startswith(source):
        raise _damaged(row, "video_id")
    return Sample(clip, path, "", signer, split, start, end, recording=source, listed_split=split)


def _name(row: Row, column: str, view: str) -> tuple[str, str]:
    """(the file's name in this view, its signer)"""
    if not (parts := _NAME.fullmatch(row.cells[column])):
        raise _damaged(row, column)
    return f"{parts[1]}-rgb_{view}", parts[2]


def _damaged(row: Row, column: str) -> InputError:
    return row.error(
        f"{column.upper()} is {row.cells[column]!r}, which is not one of How2Sign's. Get the table again: "
        "a spreadsheet takes a name that starts with '-' for a formula."
    )


def _video(name: str, videos: Mapping[str, list[Path]]) -> Path | None:
    if name not in videos:
        return None
    first, *others = videos[name]
    for other in others:
        if first.stat().st_size != other.stat().st_size:
            raise InputError(
                f"{first} and {other} are two versions of one video. Keep one of them below dataset.root."
            )
    return first


def _choose_files(
    uncut: Sequence[Sample], videos: Mapping[str, list[Path]], keypoints: Path | None
) -> list[Sample]:
    """Each sentence as a span of its full video or, failing that, as its whole ready-cut clip.

    Ready-made keypoints decide where there are any: a sentence's own are cut already.
    """
    sources = find_sources(uncut, keypoints) if keypoints else {}
    samples = []
    for sample in uncut:
        if isinstance(source := sources.get(sample.id), Source):
            ready_cut = source.covers == "clip"
        else:
            ready_cut = sample.path.stem not in videos and sample.id in videos
        if ready_cut:
            clip = _video(sample.id, videos) or sample.path.with_stem(sample.id)
            sample = sample._replace(path=clip, start_seconds=0.0, end_seconds=None)
        samples.append(sample)
    return samples


def _say_which(clips: Sequence[tuple[Sample, VideoInfo]]) -> tuple[list[Sample | Absent], list[str]]:
    ready_cut = sum(sample.end_seconds is None for sample, _ in clips)
    notes = []
    if cut := len(clips) - ready_cut:
        notes.append(f"{cut:,} sentences are cut from full videos at the realigned times.")
    if ready_cut:
        notes.append(
            f"{ready_cut:,} sentences are ready-cut clips or their keypoints, used whole. The makers cut "
            "those at older times, so they may not show the sentence exactly."
        )
    return [sample for sample, _ in clips], notes


SPECS = {
    "how2sign": DatasetSpec(
        list_how2sign,
        table_columns=_COLUMNS,
        family="how2sign",
        licence="CC BY-NC 4.0, no commercial use: https://how2sign.github.io/",
        citation='Duarte et al., "How2Sign: A Large-scale Multimodal Dataset for Continuous American Sign '
        'Language", CVPR 2021',
        bibtex=citations.HOW2SIGN,
        no_download="How2Sign (CC BY-NC 4.0, no commercial use) cannot be fetched by this command: its "
        "training videos are a ZIP archive in many parts on Google Drive. Get it from "
        "https://how2sign.github.io/: the re-aligned English translations, and the full RGB videos (best), "
        "the clips or the 2D keypoints. Unpack them anywhere below {to}, and check them with: "
        "slr-bench inspect dataset=how2sign dataset.root={to}",
    )
}
