"""WLASL-K: the first K glosses of `WLASL_v0.3.json`, or of `nslt_<K>.json` with its class list."""

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from slr_bench.adapters import citations
from slr_bench.adapters.files import Video, find_annotations, videos_near
from slr_bench.adapters.listing import SPLIT_NAMES, Listing, examples
from slr_bench.adapters.spec import DatasetSpec, Download
from slr_bench.errors import InputError
from slr_bench.manifest import Absent, Sample, Split, protocols
from slr_bench.manifest.tables import read_annotations
from slr_bench.video.probing import VideoInfo

FPS = 25.0  # frame_start and frame_end count at this rate, whatever the file's own
CLIPS = {100: 2_038, 300: 5_117, 1000: 13_168, 2000: 21_083}
CLASS_LIST = "wlasl_class_list.txt"
MISSPELT = {"losear": "lose"}  # in the class list
GET_ANNOTATIONS = "Get WLASL_v0.3.json with: slr-bench download wlasl --to DIR"


class Entry(NamedTuple):
    id: str
    gloss: str
    split: Split
    signer: str | None = None
    address: str = ""
    youtube_id: str = ""
    start_seconds: float = 0.0  # in the source video
    end_seconds: float | None = None


def list_wlasl(root: Path, size: int) -> Listing:
    path = _annotation_file(root, size)
    short = path.name.lower().startswith("nslt_")
    try:
        document = json.loads(read_annotations(path))
        classes, entries = _read_nslt(document, path, size) if short else _read_glosses(document, size)
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        cause = f"{type(error).__name__}: {str(error)[:120]}"
        raise InputError(f"{path} is not a WLASL annotation file ({cause}). {GET_ANNOTATIONS}") from None
    twice = [
        name for names in (classes, [e.id for e in entries]) for name, n in Counter(names).items() if n > 1
    ]
    if twice or not entries:
        cause = f"lists {examples(twice)} twice" if twice else "lists no clip"
        raise InputError(f"{path} {cause}. {GET_ANNOTATIONS}")

    files: dict[str, Video] = {}
    stems = {entry.id for entry in entries} | {entry.youtube_id for entry in entries}
    for video in sorted(videos_near(path, root, stems), key=_preference):
        files.setdefault(video.stem, video)
    expected = path.parent / "videos"
    samples, sources = [], set()
    for entry in entries:
        found = files.get(entry.id) or files.get(entry.youtube_id)
        if found and (found.stem != entry.id or _is_raw(found)):
            sources.add(entry.id)
        samples.append(
            Sample(
                entry.id,
                found.path if found else expected / f"{entry.id}.mp4",
                entry.gloss,
                entry.signer,
                entry.split,
                footage=entry.address and f"{entry.address} {entry.start_seconds} {entry.end_seconds}",
                recording=entry.address,
                listed_split=entry.split,
            )
        )

    offered: dict[str, protocols.Protocol] = {"official": protocols.official}
    notes = []
    if short:
        notes.append(f"{path.name} names no signers, sources or repeats. {GET_ANNOTATIONS}")
    else:
        offered["signer_folds"] = protocols.signer_folds
    if len(entries) != CLIPS[size]:
        notes.append(f"{path.name} lists {len(entries):,} clips, where WLASL{size} has {CLIPS[size]:,}.")
    return Listing(
        classes,
        samples,
        offered,
        "Put them in videos/ (cut) or raw_videos/ (uncut), beside the annotation file.",
        fps=FPS,
        counts_frames=True,
        total_classes=size,
        notes=notes,
        trim=partial(_trim, {entry.id: entry for entry in entries}, sources),
    )


def _annotation_file(root: Path, size: int) -> Path:
    if full := find_annotations(root, re.compile(r"wlasl_v0\.3.*\.json").fullmatch):
        return min(full, key=lambda path: len(path.name))  # before a copy such as "WLASL_v0.3 (1).json"
    names = [f"nslt_{count}.json" for count in CLIPS if count >= size]
    if short := find_annotations(root, names.__contains__):
        return min(short, key=lambda path: names.index(path.name.lower()))
    raise InputError(
        f"There is no WLASL_v0.3.json or nslt_{size}.json in {root} or two folders below. "
        f"Set dataset.root to the folder that has it. {GET_ANNOTATIONS}"
    )


def _read_glosses(document: Any, size: int) -> tuple[list[str], list[Entry]]:
    if isinstance(document, dict):  # by column, as pandas saves it
        rows = sorted(document["gloss"], key=int)
        document = [{name: document[name][row] for name in ("gloss", "instances")} for row in rows]
    classes, entries = [], []
    for item in document[:size]:
        gloss = item["gloss"].strip()
        classes.append(gloss)
        for clip in item["instances"]:
            address = clip.get("url") or ""
            youtube_id = address[-11:] if "youtube.com/" in address or "youtu.be/" in address else ""
            first, last = int(clip["frame_start"]), int(clip["frame_end"])  # from 1; last included, or -1
            entries.append(
                Entry(
                    _clip_id(clip["video_id"]),
                    gloss,
                    SPLIT_NAMES[clip["split"].strip().lower()],
                    None if clip.get("signer_id") is None else str(clip["signer_id"]).removesuffix(".0"),
                    youtube_id or address,
                    youtube_id,
                    max(first - 1, 0) / FPS,
                    last / FPS if last > 0 else None,
                )
            )
    return classes, entries


def _read_nslt(document: Any, path: Path, size: int) -> tuple[list[str], list[Entry]]:
    class_list = path.with_name(CLASS_LIST)
    if not class_list.is_file():
        raise InputError(f"{path} needs {CLASS_LIST} beside it for the class names. {GET_ANNOTATIONS}")
    text = read_annotations(class_list).decode("utf-8-sig", errors="replace")
    names = {int(index): name for index, name in re.findall(r"(?m)^ *(\d+)[\t ,;]+(.*?)\s*$", text)}
    names = {index: MISSPELT.get(name, name) for index, name in sorted(names.items()) if index < size}
    entries = []
    for clip_id, clip in document.items():
        index = clip["action"][0]  # its start and end do not apply to the cut files that come with it
        if index < size:
            if index not in names:
                raise InputError(f"{class_list} has no name for class {index}. {GET_ANNOTATIONS}")
            entries.append(Entry(_clip_id(clip_id), names[index], SPLIT_NAMES[clip["subset"]]))
    return list(names.values()), entries


def _clip_id(value: object) -> str:
    """Five digits, also after a tool has read `00335` as a number."""
    text = str(value).strip().removesuffix(".0")
    return text.zfill(5) if text.isdecimal() else text


def _is_raw(video: Video) -> bool:
    return video.path.parent.name.lower().startswith("raw_videos")


def _preference(video: Video) -> tuple[bool, int, bool]:
    """Cut before uncut, near before far, and the start kit's MP4 conversions before their originals."""
    return _is_raw(video), len(video.folders), video.path.suffix.lower() != ".mp4"


def _trim(
    entries: Mapping[str, Entry], sources: set[str], clips: Sequence[tuple[Sample, VideoInfo]]
) -> tuple[list[Sample | Absent], list[str]]:
    """Apply the annotated range to the `sources`, and never to a file that is already cut."""
    results: list[Sample | Absent] = []
    cut = 0
    for sample, info in clips:
        entry = entries[sample.id]
        start, end = entry.start_seconds, entry.end_seconds
        length = None if end is None else end - start
        holds_range = info.seconds >= (start if end is None else end) - 2 / FPS
        if sample.id in sources:
            ready_cut = length and sample.path.stem == sample.id and abs(info.seconds - length) <= 2 / FPS
            if (start, end) != (0, None) and (holds_range or not ready_cut):
                sample = sample._replace(start_seconds=start, end_seconds=end)
                cut += 1
        elif length and holds_range and info.seconds > 2 * length + 2:
            reason = (
                f"it lasts {info.seconds:.1f} s where the sign takes {length:.1f} s, so it may be uncut; "
                "if it is, move it to raw_videos/"
            )
            results.append(Absent(sample, "unreadable", reason))
            continue
        results.append(sample)
    return results, [f"{cut:,} clips are cut from their source videos, by time."] if cut else []


def _annotation_fault(path: Path) -> str | None:
    with suppress(ValueError, LookupError, TypeError):
        if all(gloss["instances"] for gloss in json.loads(path.read_bytes()) or [{}]):
            return None
    return "is not a whole WLASL annotation file"


_ANNOTATIONS = Download(
    "https://raw.githubusercontent.com/dxli94/WLASL/master/start_kit/WLASL_v0.3.json",
    "WLASL_v0.3.json",
    "https://github.com/dxli94/WLASL, in start_kit/",
    "These are the annotations only. The videos belong to other sites and must be fetched by hand: run "
    "the start kit of https://github.com/dxli94/WLASL, or take the Kaggle dataset "
    "risangbaskoro/wlasl-processed. Put them in videos/ (cut) or raw_videos/ (uncut) beside the file.",
    _annotation_fault,
)
SPECS = {
    f"wlasl{size}": DatasetSpec(
        partial(list_wlasl, size=size),
        family="wlasl",
        licence="C-UDA 1.0, no commercial use: https://github.com/dxli94/WLASL",
        citation='Li, Rodriguez, Yu and Li, "Word-level Deep Sign Language Recognition from Video: A New '
        'Large-scale Dataset and Methods Comparison", WACV 2020, arXiv 1910.11006',
        bibtex=citations.WLASL,
        downloads={"wlasl": _ANNOTATIONS},
    )
    for size in CLIPS
}
