"""A user's tables and list files, as rows under our names for the columns."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from slr_bench.adapters.catalog import all_specs
from slr_bench.adapters.columns import (
    COMMON_NAMES,
    MILLISECONDS,
    NONE,
    TEMPLATE_FIELD,
    choose_columns,
    header_fit,
)
from slr_bench.adapters.files import LEVELS_ABOVE, find_annotations, find_clips
from slr_bench.adapters.listing import examples, setting, split_named
from slr_bench.errors import InputError
from slr_bench.manifest.tables import SHEET_SUFFIXES, Row, Table, column_name, open_table
from slr_bench.video.forms import file_form

_TRIED = 20  # rows on which a guess at the clips' place is tried


class ClipTable(NamedTuple):
    table: Table
    columns: Mapping[str, str]  # ours -> the table's
    rows: list[Row]
    notes: list[str]


def find_tables(root: Path) -> list[Path]:
    """One table, or one for each split that is named after it."""
    for suffixes in ((".csv", ".tsv"), SHEET_SUFFIXES, (".txt",)):
        found = find_annotations(root, partial(_is_table, suffixes))
        by_split = [path for path in found if split_named(path.stem)]
        if len(by_split) == len({split_named(path.stem) for path in by_split}) > 1:
            return by_split
        if len(found) == 1:
            return found
        if found:
            raise InputError(
                f"{root} is a folder with {len(found)} tables: {examples([path.name for path in found])}. "
                f"Name one, as in {setting('root', str(found[0]))}."
            )
    raise InputError(f"{root} holds no table. Set dataset.root to one, or use dataset=folder.")


def _is_table(suffixes: tuple[str, ...], name: str) -> bool:
    return name.endswith(suffixes) and not name.startswith("~$")  # Excel's lock on an open workbook


def open_clip_table(path: Path, given: Mapping[str, str]) -> Table:
    if unknown := [ours for ours in given if ours not in COMMON_NAMES]:
        raise InputError(f"There is no dataset.columns.{unknown[0]}. Choose from: {', '.join(COMMON_NAMES)}.")
    table = open_table(path, lambda header: header_fit(header, given))
    first = [cell.strip() for cell in table.first[1] if cell.strip()]
    if len(first) > 1 and not header_fit(table.header, given) and (first[-1].isdecimal() or _clips_in(first)):
        records = [_list_entry(table, *record) for record in (table.first, *table.records)]
        for line, (clip, _) in records if file_form(records[0][1][0]) else ():  # such as a row of totals
            if not Path(clip).suffix and not (path.parent / clip).is_dir():
                raise Row(path, line, {}).error(f"{clip!r} is no clip's path. Mend or remove the row.")
        return table._replace(header=["path", "label"], records=records)
    return table._replace(records=[record for record in table.records if not _is_header(record[1], table)])


def _is_header(cells: Sequence[str], table: Table) -> bool:
    """It comes again where two tables were joined."""
    return all(column_name(cell) == name for cell, name in zip(cells, table.header, strict=False))


def _clips_in(cells: Sequence[str]) -> list[int]:
    return [index for index, cell in enumerate(cells) if file_form(cell)]


def _list_entry(table: Table, line: int, cells: list[str]) -> tuple[int, list[str]]:
    """Without a header, a line is `path label` or, in mmaction2's lists of frames, `folder count label`."""
    cells = [cell.strip() for cell in cells if cell.strip()]
    files, spaced = _clips_in(cells), table.separator == " "
    end = files[0] + 1 if files and spaced else 1
    path, rest = " ".join(cells[:end]), cells[end:]
    if spaced and not files and len(rest) == 2 and all(map(str.isdecimal, rest)):
        rest = rest[1:]
    elif spaced and files and rest and not any(_has_digit(cell) for cell in rest):
        rest = [" ".join(rest)]
    if len(rest) != 1 or file_form(rest[0]):
        raise Row(table.path, line, {}).error(
            f"{' '.join(cells)[:80]!r} is not a path and one label, and the table has no header. "
            "Name its columns in a first row, such as path, label and signer."
        )
    return line, [path, rest[0]]


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def read_clip_table(table: Table, given: Mapping[str, str]) -> ClipTable:
    if header_fit(table.header, given) and not table.records:
        raise InputError(f"{table.path} has a header and no rows. Add one row for each clip.")
    columns = choose_columns(table, given)
    template = columns["path"] if TEMPLATE_FIELD.search(columns["path"]) else ""
    fields = {f"{{{name}}}": column_name(name) for name in TEMPLATE_FIELD.findall(template)}
    wanted = (fields or {"path": columns["path"]}) | {k: name for k, name in columns.items() if k != "path"}
    rows = list(table.rows(wanted, list(fields) or ["path"]))
    rows, notes = _without_variants(table, rows, spans_settled="start" in {*columns, *given})
    scaled = [ours for ours in ("start", "end", "duration") if MILLISECONDS.search(columns.get(ours, ""))]
    if template or scaled or "duration" in columns:
        rows = [_completed(row, template, scaled) for row in rows]
    if renamed := [f"{name} is the {ours}" for ours, name in columns.items() if ours not in (name, *given)]:
        notes.append(f"In {table.path.name}, {', '.join(renamed)}.")
    return ClipTable(table, columns, rows, notes)


def _completed(row: Row, template: str, in_milliseconds: Sequence[str]) -> Row:
    cells = dict(row.cells)
    if template:
        cells["path"] = TEMPLATE_FIELD.sub(lambda field: cells[field[0]], template)
    for ours in in_milliseconds:
        if (value := row.number(ours)) is not None:
            cells[ours] = str(round(value / 1000, 6))
    row = row._replace(cells=cells)
    if (duration := row.seconds("duration")) is not None:
        if cells.get("start") == "":
            raise row.error("it has a duration and no start. Fill that in, with 0 for the file's start.")
        cells["end"] = str(round((row.seconds("start") or 0.0) + duration, 6))
    return row


def _without_variants(table: Table, rows: list[Row], *, spans_settled: bool) -> tuple[list[Row], list[str]]:
    """Rows that differ only in columns that we do not read may be different parts of their file."""
    records, first = dict(table.records), dict[tuple[str, ...], Row]()
    kept, differing = [], dict[str, None]()
    for row in rows:
        earlier = first.setdefault(tuple(row.cells.values()), row)
        cells = zip(table.header, records[earlier.line], records[row.line], strict=False)
        names = [] if earlier is row else [name for name, a, b in cells if name and a.strip() != b.strip()]
        if names and not spans_settled:
            use = "name the columns in dataset.columns.start and dataset.columns.end"
            if len(names) == 2:
                use = f"give {setting('columns.start', names[0])} {setting('columns.end', names[1])}"
            raise row.error(
                f"it differs from line {earlier.line} only in {examples(names)}, which is not read. If they "
                f"are spans of one file, {use}. If they are one clip, give {setting('columns.start', NONE)}."
            )
        differing |= dict.fromkeys(names)
        kept += [] if names else [row]
    note = (
        f"{len(rows) - len(kept):,} rows list an earlier row's clip with another {examples(list(differing))}"
    )
    return kept, [f"{note}, and count once."] if differing else []


def whose_table(table: Table) -> str:
    """A sentence for a refusal, if these are the columns of a dataset that has an adapter."""
    for name, spec in all_specs():
        if spec.table_columns and set(spec.table_columns) <= set(table.header):
            return (
                f" It looks like the table of {name}: give dataset={name}, with its folder as dataset.root."
            )
    return ""


def where_clips_lie(read: ClipTable) -> str:
    """A sentence for a refusal, if files near the table have the listed paths within their own."""
    written = list(dict.fromkeys(row.cells["path"].replace("\\", "/") for row in read.rows))[:_TRIED]
    folder, column = read.table.path.parent, read.columns["path"]
    field = column if TEMPLATE_FIELD.search(column) else f"{{{column}}}"
    for place in (folder, folder.parent):
        with suppress(InputError):  # a folder that is too large or closed gives no hint
            paths = [os.path.relpath(clip.path, folder) for clip in find_clips(place, LEVELS_ABOVE + 1)[0]]
            if found := dict(_affixes(written, paths)):
                offers = [setting("columns.path", f"{before}{field}{after}") for before, after in found]
                return f" But {min(found.values())} lies there: give {' or '.join(offers[:3])}."
    return ""


def _affixes(written: Sequence[str], paths: Sequence[str]) -> Iterator[tuple[tuple[str, str], str]]:
    """((what goes before and after a written path), an example), where that finds over half of them."""
    present, inside = set(paths), re.compile(rf"(|.*[\W_]){re.escape(written[0])}(|[\W_].*)")
    for found in filter(None, map(inside.fullmatch, sorted(paths))):
        if 2 * sum(f"{found[1]}{text}{found[2]}" in present for text in written) > len(written):
            yield (found[1], found[2]), found[0]
