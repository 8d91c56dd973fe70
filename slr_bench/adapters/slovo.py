"""Slovo: `annotations.csv` or `annotations.tsv`, and `<id>.mp4` in any folder below it, trimmed or not."""

import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from importlib import resources
from pathlib import Path
from typing import Literal, NamedTuple

from slr_bench.adapters import citations
from slr_bench.adapters.files import Video, find_annotations, videos_near
from slr_bench.adapters.listing import Listing, examples
from slr_bench.adapters.spec import DatasetSpec, Download
from slr_bench.errors import InputError
from slr_bench.manifest import Absent, Sample, Split, protocols
from slr_bench.manifest.slovo_table import TABLE_NAME, frames_of, read_slovo_table, sign_of
from slr_bench.manifest.tables import Row
from slr_bench.video.probing import VideoInfo

FPS = 30.0
CLASSES, CLIPS = 1_001, 20_400
NO_EVENT = "no_event"  # the last class; its ids are "no" + the id of the row whose recording it shares
SLACK_FRAMES = 2  # copies and decoders differ by a frame or two
TRAIN_FLAGS: dict[str, Split] = {
    **dict.fromkeys(("true", "1", "1.0", "yes", "истина"), "train"),
    **dict.fromkeys(("false", "0", "0.0", "no", "ложь"), "test"),
}
HOST = "https://rndml-team-cv.obs.ru-moscow-1.hc.sbercloud.ru/datasets"
_BY_HAND = "https://github.com/hukenovs/slovo or the Kaggle dataset kapitanov/slovo"

State = Literal["trimmed", "untrimmed"]


class Frames(NamedTuple):
    """What a row says about its video."""

    length: float | None
    span: tuple[float, float] | None  # in the untrimmed video: from 0, the end excluded


def list_slovo(root: Path) -> Listing:
    tables = find_annotations(root, TABLE_NAME.fullmatch)
    if not tables:
        raise InputError(
            f"There is no annotations.csv or annotations.tsv in {root} or two folders below. "
            "Set dataset.root to the folder that has it, or get it with: slr-bench download slovo --to DIR"
        )
    # Where two archives were unpacked together, the first table lists the clips and the second has spans.
    rows, *others = (read_slovo_table(table, ("text", "train")) for table in tables)
    spans = {clip_id: frames_of(row) for table in others for clip_id, row in table.items()}
    frames = {i: Frames(row.number("length"), frames_of(row) or spans.get(i)) for i, row in rows.items()}

    files: dict[str, Video] = {}
    videos = videos_near(tables[0], root, set(rows))
    for video in sorted(videos, key=lambda video: video.folders[-1:] not in (("train",), ("test",))):
        files.setdefault(video.stem, video)
    expected = {split: tables[0].parent / split for split in ("train", "test")}
    samples = []
    for clip_id, row in rows.items():
        split, label = split_of(row), sign_of(row)
        recording = clip_id.removeprefix("no") if label == NO_EVENT else clip_id
        # An untrimmed copy needs no file for a no_event row: it is a span of its sign's recording.
        file = files.get(clip_id) or (files.get(recording) if frames[clip_id].span else None)
        path = file.path if file else expected[split] / f"{clip_id}.mp4"
        signer = row.cells.get("user_id") or None
        samples.append(Sample(clip_id, path, label, signer, split, recording=recording, listed_split=split))

    notes = []
    if len(samples) != CLIPS:
        notes.append(f"{tables[0].name} lists {len(samples):,} clips, where Slovo has {CLIPS:,}.")
    return Listing(
        _class_order([sample.label for sample in samples]),
        samples,
        {"official": protocols.official, "signer_folds": protocols.signer_folds},
        "Put them in train/ and test/, beside the annotation file.",
        fps=FPS,
        total_classes=CLASSES,
        notes=notes,
        trim=partial(trim_by_length, frames),
        counts_frames=True,
    )


def split_of(row: Row) -> Split:
    if not (split := TRAIN_FLAGS.get(row.cells["train"].lower())):
        raise row.error(f"train is {row.cells['train']!r}. Give True or False.")
    return split


def _class_order(labels: Sequence[str]) -> list[str]:
    """First appearance in the makers' file, which their released models follow, and no_event last.

    `slovo_order.txt` holds the CRC-32 of each sign's name in that order, to restore it in a sorted file.
    """
    signs = [label for label in dict.fromkeys(labels) if label != NO_EVENT]
    by_code = {sign_code(sign): sign for sign in signs}
    order = released_codes()
    if set(order) == set(by_code):
        signs = [by_code[code] for code in order]
    return [*signs, NO_EVENT] if NO_EVENT in labels else signs


def _states(said: Frames, info: VideoInfo, length_is_trimmed: bool) -> set[State]:
    """What a file of this length could be. `begin` and `end` in the table prove nothing by themselves."""
    if said.span is None:
        # A copy at another rate has the right seconds and other frames; one at 29.97 the reverse.
        frames = min(info.frames, info.seconds * FPS)
        longer = said.length and frames > 1.1 * said.length + SLACK_FRAMES
        return {"untrimmed" if longer else "trimmed"}
    begin, end = said.span
    lengths = [end - begin, said.length] if length_is_trimmed and said.length else [end - begin]
    states: set[State] = set()
    if any(abs(info.frames - length) <= SLACK_FRAMES for length in lengths):
        states.add("trimmed")
    if info.frames >= end - SLACK_FRAMES:
        states.add("untrimmed")
    return states


def trim_by_length(
    frames: Mapping[str, Frames], clips: Sequence[tuple[Sample, VideoInfo]]
) -> tuple[list[Sample | Absent], list[str]]:
    """Decide file by file. A file that could be either is taken to be like most of the others."""
    # In some tables `length` is the whole recording's; then no span can end after it.
    length_is_trimmed = any(
        f.span and f.length and f.length < f.span[1] - SLACK_FRAMES for f in frames.values()
    )
    own = {
        sample.id: _states(frames[sample.id], info, length_is_trimmed)
        for sample, info in clips
        if sample.path.stem == sample.id
    }
    votes = Counter(min(states) for states in own.values() if len(states) == 1).most_common(1)
    usual = {state for state, _ in votes}
    decided = {i: states & usual if len(states) > 1 and usual else states for i, states in own.items()}

    results: list[Sample | Absent] = []
    used: dict[State, list[str]] = {"trimmed": [], "untrimmed": []}
    for sample, info in clips:
        length, span = frames[sample.id]
        states = decided.get(sample.id, decided.get(sample.recording))
        if sample.id not in decided and states != {"untrimmed"}:
            results.append(
                Absent(sample, "missing", "no such file, and no untrimmed recording to cut it from")
            )
        elif span and states == {"untrimmed"} and span[0] < span[1]:
            used["untrimmed"].append(sample.id)
            results.append(sample._replace(start_seconds=span[0] / info.fps, end_seconds=span[1] / info.fps))
        elif states == {"trimmed"} or (span and abs(info.frames - span[1] + span[0]) <= SLACK_FRAMES):
            used["trimmed"].append(sample.id)
            results.append(sample)
        else:
            results.append(Absent(sample, "unreadable", _doubt(info, length, span)))
    wording = {"trimmed": "already trimmed and used whole", "untrimmed": "cut at begin and end"}
    notes = [f"{len(ids):,} videos are {wording[state]}." for state, ids in used.items() if ids]
    cut = set(used["untrimmed"])
    if odd := [sample.id for sample, info in clips if sample.id in cut and abs(info.fps - FPS) > 0.5]:
        notes.append(
            f"{len(odd):,} untrimmed videos are not at 30 fps. begin and end were counted in their own "
            f"frames, which is wrong if you changed their rate: {examples(odd)}"
        )
    return results, notes


def _doubt(info: VideoInfo, length: float | None, span: tuple[float, float] | None) -> str:
    if span is None:
        return (
            f"it has {info.frames} frames where its row says {length:g}, so it is untrimmed, and the table "
            "has no begin and end; use the annotations.tsv of the untrimmed archive"
        )
    return (
        f"its {info.frames} frames do not show whether it is already trimmed to frames {span[0]:g} to "
        f"{span[1]:g}; check the row, or get the file again"
    )


def released_codes() -> list[str]:
    return resources.files(__package__).joinpath("slovo_order.txt").read_text().split()


def sign_code(sign: str) -> str:
    return f"{zlib.crc32(sign.encode()):08x}"


SPEC = DatasetSpec(
    list_slovo,
    family="slovo",
    table_columns=("attachment_id", "user_id"),
    licence="a variant of CC BY-SA 4.0: https://github.com/hukenovs/slovo/blob/master/license/en_us.pdf",
    citation='Kapitanov et al., "Slovo: Russian Sign Language Dataset", ICVS 2023, arXiv 2305.14527',
    bibtex=citations.SLOVO,
    downloads={
        "slovo": Download(f"{HOST}/slovo/slovo.zip", "slovo.zip", _BY_HAND),
        "slovo_360p": Download(f"{HOST}/slovo/slovo_full360.zip", "slovo_full360.zip", _BY_HAND),
    },
)
SPECS = {"slovo": SPEC}
