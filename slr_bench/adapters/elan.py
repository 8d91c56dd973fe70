"""Glosses from ELAN files: which file is a video's, which tiers to read, and when each gloss is signed."""

import os
import re
import statistics
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

from slr_bench.adapters.files import LEVELS_ABOVE, walk
from slr_bench.adapters.listing import examples, setting
from slr_bench.errors import InputError
from slr_bench.manifest import Sample
from slr_bench.manifest.glosses import gloss_tokens
from slr_bench.manifest.tables import composed

Timed = list[tuple[float, list[str]]]  # (an annotation's middle in milliseconds, its words), in order
SENTENCE_WORDS = 3  # where most annotations have so many, each is a sentence and not a sign


class Media(NamedTuple):
    stem: str
    place: str  # where the file's relative link leads, less the extension
    origin: float  # the time in this video, in milliseconds, at which the annotations' clock is 0


class Document(NamedTuple):
    path: Path
    media: list[Media]
    tiers: Mapping[str, Sequence[tuple[int | None, int | None, str]]]  # (start, end, text)


def name_key(name: str) -> str:
    """How2Sign's two views share their glosses."""
    return re.sub(r"-rgb_(front|side)$", "", composed(name))


def elan_glosses(
    path: Path, samples: Sequence[Sample], tiers: str | None
) -> tuple[dict[str, str], list[str], list[str]]:
    """(id -> glosses, the files that match no clip, notes)

    A file named as a clip's id is all that clip's. A video's file is shared out by time.
    """
    documents = [_read(file) for file in _files(path)]
    named = defaultdict(list)
    for document in documents:
        named[name_key(document.path.stem)].append(document)
    own = {s.id: _only(named[name], s.path) for s in samples if (name := name_key(s.id)) in named}
    of_videos = _match(documents, named, {sample.path for sample in samples if sample.id not in own})
    timed: dict[tuple[Path, str | None], Timed] = {}
    found: dict[str, Timed] = {}
    tiers_read: dict[Path, list[str]] = defaultdict(list)
    for sample in samples:
        if not (source := own.get(sample.id) or of_videos.get(sample.path)):
            continue
        key = source.path, sample.signer if "{signer}" in (tiers or "") else None
        if key not in timed:
            names = _given_tiers(source, tiers, sample.signer) if tiers else _gloss_tier(source)
            timed[key] = _merged(source, names)
            tiers_read[source.path] += names
        found[sample.id] = timed[key] if sample.id in own else _within(timed[key], sample, source)
    notes = _check_tiers(tiers, [d for d in documents if d.path in tiers_read], tiers_read) if tiers else []
    lengths = [len(words) for annotations in timed.values() for _, words in annotations]
    sentences = bool(lengths) and statistics.median_low(lengths) >= SENTENCE_WORDS
    if sentences:
        notes.append(f"Most annotations have {SENTENCE_WORDS} words or more, so each word is one gloss.")
    gap = " " if sentences else "-"
    glosses = {clip: " ".join(gap.join(words) for _, words in part) for clip, part in found.items()}
    return glosses, [d.path.name for d in documents if d.path not in tiers_read], notes


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    tree = walk(path, LEVELS_ABOVE + 1)
    files = [folder / name for folder, _, names in tree for name in names if name.lower().endswith(".eaf")]
    if not files:
        raise InputError(f"{path} holds no .eaf file. Set dataset.glosses to their folder, or to a table.")
    return files


def _read(path: Path) -> Document:
    from pympi.Elan import Eaf

    try:
        document = Eaf(str(path), suppress_version_warning=True)
        tiers = {
            name: [annotation[:3] for annotation in document.get_annotation_data_for_tier(name)]
            for name in document.get_tier_names()
        }
        links = [m for m in document.media_descriptors if not m.get("MIME_TYPE", "").startswith("audio")]
        return Document(path, [_media(link, path.parent) for link in links], tiers)
    except Exception as error:  # pympi raises a plain Exception, or whatever a missing attribute causes
        raise InputError(f"{path} is not a readable ELAN file ({error}). Save it again from ELAN.") from None


def _media(link: Mapping[str, str], folder: Path) -> Media:
    url = unquote(link.get("RELATIVE_MEDIA_URL") or link.get("MEDIA_URL") or "").replace("\\", "/")
    origin = float(link.get("TIME_ORIGIN") or 0)
    return Media(composed(PurePosixPath(url).stem), _place(folder / url.removeprefix("file:")), origin)


def _place(path: Path) -> str:
    return composed(os.path.normpath(path.parent / path.stem))


def _match(
    documents: Sequence[Document], named: Mapping[str, list[Document]], videos: Collection[Path]
) -> dict[Path, Document]:
    """By a file's own name, or else by the media that it names. Folders tell namesakes apart."""
    linked: dict[str, list[Document]] = defaultdict(list)
    placed: dict[str, list[Document]] = defaultdict(list)
    for document in documents:
        for key in {name_key(media.stem) for media in document.media}:
            linked[key].append(document)
        for place in {_place(document.path), *(media.place for media in document.media)}:
            placed[place].append(document)
    namesakes = defaultdict(list)
    for video in sorted(videos):
        namesakes[name_key(video.stem)].append(video)
    found = {}
    for key, group in namesakes.items():
        candidates = named.get(key) or linked.get(key, [])
        settled = {d.path for video in group for d in placed.get(_place(video), [])}
        if len(group) > 1 and (unsettled := [d for d in candidates if d.path not in settled]):
            raise InputError(
                f"{unsettled[0].path} may belong to {group[0]} or to {group[1]}. Put it beside its video and "
                "name it alike, or put the glosses in a table."
            )
        for video in group:
            beside = placed.get(_place(video), [])
            choices = beside if len(group) > 1 else [d for d in candidates if d in beside] or candidates
            if choices:
                found[video] = _only(choices, video)
                shown = {name_key(media.stem) for media in found[video].media}
                if key not in shown and (others := sorted(shown & namesakes.keys())):
                    raise InputError(
                        f"{found[video].path} is named as {video.name}, but is linked to "
                        f"{namesakes[others[0]][0].name}. Rename it, or link it to its video in ELAN."
                    )
    return found


def _only(documents: Sequence[Document], video: Path) -> Document:
    if len(documents) > 1:
        raise InputError(
            f"{documents[0].path} and {documents[1].path} are both for {video}. Keep one of them."
        )
    return documents[0]


def _within(timed: Timed, sample: Sample, document: Document) -> Timed:
    """The annotations whose middle is in the sample's span, by its video's clock."""
    own = [media for media in document.media if media.stem == composed(sample.path.stem)]
    own = [media for media in own if media.place == _place(sample.path)] or own
    origins = {media.origin for media in own or document.media} or {0.0}
    if len(origins) > 1:
        raise InputError(
            f"The videos of {document.path} have different offsets, and it does not tell which is "
            f"{sample.path.name}. Link that video to it in ELAN, or give the video the linked one's name."
        )
    origin = origins.pop()

    def index(seconds: float) -> int:
        return bisect_left(timed, seconds, key=lambda annotation: (annotation[0] + origin) / 1000)

    return timed[
        index(sample.start_seconds) : None if sample.end_seconds is None else index(sample.end_seconds)
    ]


def _gloss_tier(document: Document) -> list[str]:
    if not any(document.tiers.values()):
        return []
    for usual in ("gloss(es)?", ".*gloss.*", "signs?"):
        if names := [name for name in document.tiers if re.fullmatch(usual, name.strip().lower())]:
            break
    if len(names) != 1:
        raise InputError(
            f"In {document.path}, which holds the glosses is not clear. {_offer(document, names)}"
        )
    return names


def _offer(document: Document, likely: Sequence[str]) -> str:
    names = [name.replace(",", "?") for name in likely or filter(document.tiers.get, document.tiers)]
    merged = f", or to merge them by time {setting('tiers', ','.join(names))}" if len(likely) > 1 else ""
    one = setting("tiers", names[0]) if names else "dataset.tiers"
    return f"Its tiers are {', '.join(map(repr, document.tiers))}. Name one, as in {one}{merged}."


def _fits(name: str, wanted: str) -> bool:
    return fnmatchcase(composed(name).strip().lower(), composed(wanted).strip().lower().replace("[", "[[]"))


def _given_tiers(document: Document, tiers: str, signer: str | None) -> list[str]:
    if "{signer}" in tiers and not signer:
        raise InputError(
            "dataset.tiers holds {signer}, and a clip has none. Add a signer column to the table."
        )
    wanted = [part.replace("{signer}", signer or "") for part in tiers.split(",")]
    return [name for name in document.tiers if any(_fits(name, part) for part in wanted)]


def _check_tiers(tiers: str, documents: Sequence[Document], read: Mapping[Path, list[str]]) -> list[str]:
    """A name that no file has is a slip. A file without any of them has not been glossed yet."""
    names = {name for document in documents for name in read[document.path]}
    for part in tiers.split(",") if documents else ():
        if not any(_fits(name, part.replace("{signer}", "*")) for name in names):
            first = documents[0]
            raise InputError(f"No ELAN file has the tier {part!r}, such as {first.path}. {_offer(first, [])}")
    lacking = [document.path.name for document in documents if not read[document.path]]
    return [f"{len(lacking):,} ELAN files have none of dataset.tiers: {examples(lacking)}"] if lacking else []


def _merged(document: Document, tiers: Sequence[str]) -> Timed:
    """A sign made with both hands is on both hands' tiers at once, and counts once."""
    spans = []
    for tier in tiers:
        for start, end, text in document.tiers[tier]:
            if start is None or end is None:
                raise InputError(f"{document.path} has the gloss {text!r} without a time. Align it in ELAN.")
            spans.append((start, end, tier, gloss_tokens(composed(text or ""))))
    timed, latest = [], dict[tuple[str, ...], tuple[int, str]]()
    for start, end, tier, words in sorted(spans, key=lambda span: span[0]):
        until, other = latest.get(tuple(words), (start, tier))
        if words and (other == tier or start >= until):
            latest[tuple(words)] = end, tier
            timed.append(((start + end) / 2, words))
    return sorted(timed, key=lambda annotation: annotation[0])  # those that share a time keep their order
