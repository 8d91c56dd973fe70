"""Users' own data: a folder for each class, or a table of clips."""

import os
import posixpath
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from slr_bench.adapters.clip_tables import (
    ClipTable,
    find_tables,
    open_clip_table,
    read_clip_table,
    where_clips_lie,
    whose_table,
)
from slr_bench.adapters.folder_trees import FOLDER_LAYOUT, read_tree
from slr_bench.adapters.listing import SPLIT_NAMES, Listing, examples, split_named
from slr_bench.adapters.spec import DatasetSpec
from slr_bench.errors import InputError
from slr_bench.manifest import Sample, Split, protocols
from slr_bench.manifest.grouping import linked, same_recording
from slr_bench.manifest.tables import Row, composed

LABEL_COLUMNS = ("label", "sentence", "glosses")
OTHER_COLUMNS = ("signer", "split", "start", "end", "recording")
FOLDER_DEPTH = 8


class _Clip(NamedTuple):
    sample: Sample
    sentence: str
    glosses: str


def list_folder(root: Path, pattern: str | None = None) -> Listing:
    """`<root>/<class>/**/<clip>`, the same below `train`, `val` and `test`, or as `pattern` says."""
    if not root.is_dir():
        raise InputError(f"{root} is a file. Give a folder, or use dataset=csv for a table of clips.")
    samples, notes = read_tree(root, FOLDER_DEPTH, pattern)
    return _listing(samples, FOLDER_LAYOUT, notes)


def list_csv(root: Path, columns: Mapping[str, str] | None = None) -> Listing:
    """A table with `path`, and any of `LABEL_COLUMNS` and `OTHER_COLUMNS`; or such a table for each split."""
    tables = [open_clip_table(path, columns or {}) for path in find_tables(root)]
    folder = tables[0].path.parent
    try:
        read = [read_clip_table(table, columns or {}) for table in tables]
        remedy = f"Paths in {tables[0].path.name} count from its folder, {folder}."
        listing = list_rows(read[0].rows if len(read) == 1 else _joined(read), folder, remedy)
    except InputError as error:
        raise InputError(f"{error}{whose_table(tables[0])}") from None
    notes = [note for table in read for note in table.notes]
    if not listing.samples[0].listed_split and (split := split_named(tables[0].path.stem)):
        notes.append(
            f"{tables[0].path.name} is split anew, though it is named as the {split} split. To read a table "
            "for each split, give their folder as dataset.root."
        )
    return replace(
        listing,
        notes=[*notes, *listing.notes],
        hint=lambda: whose_table(tables[0]) + where_clips_lie(read[0]),
    )


def _joined(tables: Sequence[ClipTable]) -> list[Row]:
    """A row that states no split has the one that its table is named after."""
    blank = {ours: "" for table in tables for ours in table.columns}
    return [
        row._replace(cells={**blank, **row.cells, "split": row.cells.get("split") or split})
        for table in tables
        if (split := split_named(table.table.path.stem))
        for row in table.rows
    ]


def list_rows(rows: Sequence[Row], folder: Path, remedy: str) -> Listing:
    """The rules of a table of clips, wherever its rows come from. Paths count from `folder`."""
    _require_labels(rows)
    has_split = any(row.cells.get("split") for row in rows)
    written = [posixpath.normpath(row.cells["path"].replace("\\", "/")) for row in rows]
    names = _portable_names(written, folder)
    paths = {text: _locate(folder, text) for text in names}
    clips = []
    for row, text in zip(rows, written, strict=True):
        start, end = row.seconds("start") or 0.0, row.seconds("end")
        if end is not None and end <= start:
            raise row.error(f"end ({end:g}) is not after start ({start:g}). Give both in seconds.")
        name = names[text]
        clip_id = name if (start, end) == (0, None) else f"{name}#{start}-{'' if end is None else end}"
        split = _split(row) if has_split else None
        label, signer = composed(row.cells.get("label", "")), composed(row.cells.get("signer", "")) or None
        recording = composed(row.cells.get("recording", "")) or name
        sample = Sample(
            row.cells.get("id") or clip_id,
            paths[text],
            label,
            signer,
            split or "train",
            start,
            end,
            "",
            clip_id,
            recording,
            split,
        )
        sentence, glosses = (composed(row.cells.get(column, "")) for column in ("sentence", "glosses"))
        clips.append(_Clip(sample, sentence, glosses))
    # Rows that differ only in their texts are one isolated sign, as they are without those columns.
    distinct = sorted(
        {clip.sample if clip.sample.label else clip: clip for clip in clips}.values(),
        key=lambda c: (c.sample.id, c.sample.label, c.sample.split, c.sample.signer or "", c[1:]),
    )
    repeated = len(clips) - len(distinct)
    notes = [f"{repeated:,} rows repeat an earlier row exactly and count once."] if repeated else []
    samples = [clip.sample for clip in distinct]
    if "recording" in rows[0].cells:
        samples = _join_recordings(samples, notes)
    listing = _listing(samples, remedy, notes)
    by_id = {sample.id: clip for sample, clip in zip(listing.samples, distinct, strict=True)}
    return replace(
        listing,
        sentences={clip_id: clip.sentence for clip_id, clip in by_id.items() if clip.sentence},
        glosses={clip_id: clip.glosses for clip_id, clip in by_id.items() if clip.glosses},
    )


def _require_labels(rows: Sequence[Row]) -> None:
    has_text = any(row.cells.get("sentence") or row.cells.get("glosses") for row in rows)
    if "label" not in rows[0].cells or (has_text and not any(row.cells["label"] for row in rows)):
        return
    for row in rows:
        if not row.cells["label"]:
            raise row.error(
                "label is empty. Fill it in or remove the row. "
                "(pandas empties cells such as None and NA unless keep_default_na=False.)"
            )


def _join_recordings(samples: list[Sample], notes: list[str]) -> list[Sample]:
    """Recordings that share a file are one, so that a file too stays in one split."""
    groups = linked(samples, same_recording, lambda sample: sample.path)
    names = {sample.recording: group[0].recording for group in groups for sample in group}
    if torn := [group[0].recording for group in groups if len({s.listed_split for s in group}) > 1]:
        notes.append(f"The split column puts {len(torn):,} recordings in several splits: {examples(torn)}")
    return [sample._replace(recording=names[sample.recording]) for sample in samples]


def _portable_names(written: Sequence[str], folder: Path) -> dict[str, str]:
    """path -> a name without this machine's folders, so that ids and splits survive a move."""
    absolute = [text for text in written if os.path.isabs(text)]  # noqa: PTH117 - much faster than Path
    names = {text: text for text in written}
    if absolute:
        shared = Path(os.path.commonpath([posixpath.dirname(text) for text in absolute]))
        base = folder if shared.is_relative_to(folder) else shared
        names.update((text, Path(text).relative_to(base).as_posix()) for text in absolute)
    return {text: composed(name) for text, name in names.items()}


def _locate(folder: Path, text: str) -> Path:
    if text.startswith("~/"):
        return Path(text).expanduser()
    if not text.isascii():  # a table and a disk may spell the same name differently
        for spelling in (text, composed(text), unicodedata.normalize("NFD", text)):
            if os.path.exists(folder / spelling):  # noqa: PTH110 - Path.exists raises on an overlong name
                return folder / spelling
    return folder / text


def _split(row: Row) -> Split:
    text = row.cells["split"]
    if text.lower() not in SPLIT_NAMES:
        raise row.error(f"split is {text!r}. Give train, val or test on every row, or on none.")
    return SPLIT_NAMES[text.lower()]


def _listing(samples: list[Sample], remedy: str, notes: list[str]) -> Listing:
    uses: Counter[str] = Counter()
    for index, sample in enumerate(samples):  # one clip under two labels or splits needs two ids
        uses[sample.id] += 1
        if uses[sample.id] > 1:
            samples[index] = sample._replace(id=f"{sample.id}#{uses[sample.id]}")
    offered: dict[str, protocols.Protocol] = {}
    if samples[0].listed_split:
        known = all(sample.signer and sample.label for sample in samples)  # sentences are drawn by video
        offered["official"] = protocols.official_by_signer if known else protocols.official
    if any(sample.signer for sample in samples):
        if len(linked(samples, *protocols.SIGNER_LINKS)) > 1:
            offered["signer_holdout"] = protocols.signer_holdout
            offered["signer_folds"] = protocols.signer_folds
        else:
            notes.append("All clips are of one signer or one recording: scores say nothing of new signers.")
    offered["random"] = protocols.random_holdout
    classes = sorted({sample.label for sample in samples if sample.label})
    return Listing(classes, samples, offered, remedy, notes=notes)


SPECS = {"folder": DatasetSpec(list_folder), "csv": DatasetSpec(list_csv)}
