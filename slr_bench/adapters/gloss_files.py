"""Glosses that come apart from their dataset: a table, or ELAN files."""

import re
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from slr_bench.adapters.files import LEVELS_ABOVE, walk
from slr_bench.adapters.listing import Listing, examples
from slr_bench.errors import InputError
from slr_bench.manifest import Sample
from slr_bench.manifest.tables import Row, composed, read_table

Timed = list[tuple[float, str]]  # (an annotation's middle in seconds, its text), in order


def with_glosses(listing: Listing, path: Path) -> Listing:
    """The listing with the glosses in `path` in place of its own."""
    if path.is_dir() or path.suffix.lower() == ".eaf":
        glosses, unused = _from_elan(path, listing.uncut or listing.samples)
        naming = "Name each ELAN file as its video is named, and keep that video's times."
    else:
        glosses, unused = _from_table(path, listing.samples, listing.id_column)
        naming = f"Its {listing.id_column} column must hold ids such as {listing.samples[0].id!r}."
    if not any(glosses.values()):
        raise InputError(f"{path} has glosses for none of the dataset's clips. {naming}")
    notes = [
        f"{path.name} has glosses for {sum(map(bool, glosses.values())):,} of {len(listing.samples):,} clips."
    ]
    if unused:
        notes.append(f"{len(unused):,} names in {path.name} match no clip: {examples(unused)}")
    return replace(listing, glosses=glosses, notes=(*listing.notes, *notes))


def _key(name: str) -> str:
    """How2Sign's two views share their glosses."""
    return re.sub(r"-rgb_(front|side)$", "", composed(name))


def _from_table(path: Path, samples: Sequence[Sample], column: str) -> tuple[dict[str, str], list[str]]:
    """(id -> glosses, the names that match no clip)"""
    rows: dict[str, Row] = {}
    for row in read_table(path, (column,), ("glosses", "gloss")):
        if len(row.cells) != 2:
            raise InputError(f"{path} needs one column named glosses, beside {column}. Mend its header.")
        earlier = rows.setdefault(_key(row.cells[column]), row)
        if _text(earlier) != _text(row):
            raise row.error(f"its {column} is also on line {earlier.line}. Put a clip's glosses in one cell.")
    keys = {sample.id: _key(sample.id) for sample in samples}
    known = set(keys.values())
    unused = [row.cells[column] for key, row in rows.items() if key not in known]
    return {clip_id: _text(rows[key]) for clip_id, key in keys.items() if key in rows}, unused


def _text(row: Row) -> str:
    return composed(row.cells.get("glosses") or row.cells.get("gloss", ""))


def _from_elan(path: Path, samples: Sequence[Sample]) -> tuple[dict[str, str], list[str]]:
    """A file named as a clip's id is all that clip's. One named as a video is shared out by time."""
    files = _elan_files(path)
    timed: dict[str, Timed] = {}
    videos: dict[str, Path] = {}
    glosses = {}
    for sample in samples:
        own = _key(sample.id) in files
        key = _key(sample.id if own else sample.path.stem)
        if key not in files:
            continue
        if videos.setdefault(key, sample.path) != sample.path:
            raise InputError(
                f"{files[key]} may belong to {videos[key]} or to {sample.path}. "
                "Give the videos different names, or put the glosses in a table."
            )
        if key not in timed:
            timed[key] = _read_elan(files[key])
        start, end = (0.0, None) if own else (sample.start_seconds, sample.end_seconds)
        first = bisect_left(timed[key], (start, ""))
        last = None if end is None else bisect_left(timed[key], (end, ""))
        glosses[sample.id] = " ".join(text for _, text in timed[key][first:last])
    return glosses, [file.name for key, file in files.items() if key not in timed]


def _elan_files(path: Path) -> Mapping[str, Path]:
    if not path.is_dir():
        return {_key(path.stem): path}
    files: dict[str, Path] = {}
    for folder, _, names in walk(path, LEVELS_ABOVE + 1):
        for file in (folder / name for name in names if name.lower().endswith(".eaf")):
            if (earlier := files.setdefault(_key(file.stem), file)) != file:
                raise InputError(f"{earlier} and {file} are for the same video. Keep one of them.")
    if not files:
        raise InputError(f"{path} holds no .eaf file. Set dataset.glosses to their folder, or to a table.")
    return files


def _read_elan(path: Path) -> Timed:
    from pympi.Elan import Eaf

    try:
        document = Eaf(str(path), suppress_version_warning=True)
        tiers = {name: document.get_annotation_data_for_tier(name) for name in document.get_tier_names()}
    except Exception as error:  # pympi raises a plain Exception, or whatever a missing attribute causes
        raise InputError(f"{path} is not a readable ELAN file ({error}). Save it again from ELAN.") from None
    filled = [name for name, annotations in tiers.items() if annotations]
    named = [name for name in tiers if name.strip().lower() in ("gloss", "glosses")]
    chosen = named or [name for name in tiers if "gloss" in name.lower()]
    if not filled:
        return []
    if len(chosen) != 1:
        raise InputError(
            f"{path} has the tiers {', '.join(map(repr, tiers))}, and which holds the glosses is not clear. "
            "Name that one 'gloss'."
        )
    timed = []
    for start, end, text, *_ in tiers[chosen[0]]:
        if start is None or end is None:
            raise InputError(f"{path} has the gloss {text!r} without a time. Align it in ELAN.")
        timed.append(((start + end) / 2000, composed(text or "")))
    return sorted(timed, key=lambda annotation: annotation[0])  # those that share a time keep their order
