"""Tables of clips as people save them: in a workbook or with any common separator, a title, empty rows."""

import csv
import io
import math
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

import charset_normalizer

from slr_bench.errors import InputError

MAX_ANNOTATION_BYTES = 500_000_000
SEPARATORS = "\t,;|"
SHEET_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
HEADER_LINES = 50  # how far down the header may be

Record = tuple[int, list[str]]  # (line number, cells) of a row that is not empty
Fit = Callable[[list[str]], int]  # how well a row's names suit a header; 0 if it cannot be one


class Row(NamedTuple):
    path: Path
    line: int
    cells: Mapping[str, str]  # by column, for the wanted columns that the table has
    unit: str = "line"  # what `line` counts

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.path}, {self.unit} {self.line}: {cause}")

    def number(self, column: str) -> float | None:
        """A number that is not negative, with a decimal point or comma. None for an empty cell."""
        text = self.cells.get(column)
        if not text:
            return None
        try:
            value = float(text.replace(",", "."))
        except ValueError:
            value = math.nan
        if not 0 <= value < math.inf:
            raise self.error(f"{column} is {text!r}. Give a plain number, 0 or above.")
        return value

    def seconds(self, column: str) -> float | None:
        """Seconds, or a clock time with all three parts: `1:30` could be minutes or hours."""
        *clock, seconds = self.cells.get(column, "").split(":")
        if len(clock) == 2 and all(part.isdecimal() for part in clock):
            rest = self._replace(cells={column: seconds}).number(column) or 0.0
            return round(int(clock[0]) * 3600 + int(clock[1]) * 60 + rest, 6)
        return self.number(column)


class Table(NamedTuple):
    path: Path
    header: list[str]  # as `column_name` writes them
    first: Record  # the header as it is written
    records: Iterable[Record]  # below the header
    separator: str = ""  # a sheet has none

    def column(self, name: str) -> Iterator[str]:
        index = self.header.index(name)
        return (cells[index].strip() for _, cells in self.records if index < len(cells))

    def rows(self, columns: Mapping[str, str], required: Sequence[str]) -> Iterator[Row]:
        """`columns` gives the header's name for each of a row's cells. The `required` may not be empty."""
        for name in columns.values():
            if self.header.count(name) > 1:
                raise InputError(f"{self.path} has two columns named {name}. Remove or rename one.")
        places = {key: self.header.index(name) for key, name in columns.items()}
        width = max(index for index, name in enumerate(self.header) if name) + 1
        first_word = columns[required[0]].partition("_")[0]
        for line, cells in self.records:
            if len(cells) < width:
                cells += [""] * (width - len(cells))
            row = Row(self.path, line, {key: cells[index].strip() for key, index in places.items()})
            if self.separator and len(cells) > width and "".join(cells[width:]).strip():
                raise row.error(
                    f"it has more cells than the header. Put quotes around a cell with {self.separator!r}."
                )
            key = row.cells[required[0]]
            if (
                first_word in key.lower()  # spares nearly every row the slower test
                and column_name(key) == columns[required[0]]
                and all(column_name(row.cells[name]) in self.header for name in required[1:2])
            ):
                continue  # the header again, where two tables were joined
            for name in required:
                if not row.cells[name]:
                    raise row.error(
                        f"{columns[name]} is empty. Fill it in or remove the row. "
                        "(pandas empties cells such as None and NA unless keep_default_na=False.)"
                    )
            yield row


def read_table(
    path: Path, required: Sequence[str], optional: Sequence[str], *, code_pages: Sequence[str] = ()
) -> list[Row]:
    """The rows, as text. `code_pages` are the legacy encodings that the table's language makes safe."""
    rows = list(table_rows(path, required, optional, code_pages=code_pages))
    if not rows:
        raise InputError(f"{path} has a header and no rows. Add one row for each clip.")
    return rows


def table_rows(
    path: Path, required: Sequence[str], optional: Sequence[str], *, code_pages: Sequence[str] = ()
) -> Iterator[Row]:
    """`read_table` a row at a time, for a table that may have millions of rows, or none."""
    table = open_table(path, lambda header: set(required) <= set(header), code_pages=code_pages)
    if not set(required) <= set(table.header):
        raise InputError(
            f"{path} has no header with the columns {', '.join(required)}; it begins "
            f"{(table.separator or ',').join(table.first[1]).strip()[:80]!r}. "
            "Name those columns in its first row."
        )
    yield from table.rows({name: name for name in (*required, *optional) if name in table.header}, required)


def open_table(path: Path, fit: Fit, *, code_pages: Sequence[str] = ()) -> Table:
    """Its header is the row near the top that fits best or, if none does, the first."""
    if path.suffix.lower() in SHEET_SUFFIXES:
        return _open_sheet(path, fit)
    lines = text_lines(path, code_pages)

    def tops(separators: str) -> Iterator[Table]:
        for number, line in enumerate(lines[:HEADER_LINES], 1):
            for separator in separators:
                cells = next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), [])
                if "".join(cells).strip(SEPARATORS + " "):
                    records = _records(path, lines, number, separator)
                    yield Table(path, list(map(column_name, cells)), (number, cells), records, separator)

    # Spaces come last, or a title's words would pass for a header.
    if table := _fittest(tops(SEPARATORS), fit) or _fittest(tops(" "), fit):
        return table
    below_remarks = [top for top in tops(SEPARATORS + " ") if not top.first[1][0].startswith(("#", "sep="))]
    nothing = Table(path, [], (1, []), [])
    return min(below_remarks, key=lambda top: (top.first[0], len(top.header) == 1), default=nothing)


def _fittest(tables: Iterable[Table], fit: Fit) -> Table | None:
    return max((table for table in tables if fit(table.header)), key=lambda t: fit(t.header), default=None)


def _open_sheet(path: Path, fit: Fit) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(read_annotations(path)))
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names)
        grids = {sheet.name: sheet.to_python(skip_empty_area=False, preserve_errors=True) for sheet in sheets}
    except CalamineError as error:
        raise InputError(f"{path} is not a readable workbook ({error}). Save it as 'CSV UTF-8'.") from None
    found, firsts = {}, []
    for name, grid in grids.items():
        texts = enumerate(([_sheet_text(cell) for cell in row] for row in grid), 1)
        records = [(number, cells) for number, cells in texts if "".join(cells).strip()]
        tops = [
            Table(path, list(map(column_name, top[1])), top, records[index + 1 :])
            for index, top in enumerate(records[:HEADER_LINES])
        ]
        firsts += tops[:1]
        if (table := _fittest(tops, fit)) and table.records:
            found[name] = table
    if len(found) > 1:
        raise InputError(
            f"{path} has a table in each of the sheets {', '.join(map(repr, found))}. Put all rows in one "
            "sheet, or save the one that you mean as 'CSV UTF-8'."
        )
    return [*found.values(), *firsts, Table(path, [], (1, []), [])][0]


def _sheet_text(cell: object) -> str:
    """A sheet holds every number as a float, so the label 7 would be 7.0."""
    cell = getattr(cell, "value", cell)  # an error such as #N/A must not pass for an empty cell
    if isinstance(cell, timedelta):
        cell = cell.total_seconds()
    if isinstance(cell, bool):
        return str(cell).upper()
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell)


def read_annotations(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_ANNOTATION_BYTES:
            raise InputError(
                f"{path} is over {MAX_ANNOTATION_BYTES // 10**6} MB, too large for a list of clips. "
                "Set dataset.root to the annotation file."
            )
        return path.read_bytes()
    except OSError as error:
        raise InputError(
            f"{path} cannot be read ({error.strerror}). Check the path and its rights."
        ) from None


def text_lines(path: Path, code_pages: Sequence[str]) -> list[str]:
    data = read_annotations(path)
    # The threshold is out of reach because a table of ids looks like noise, and is still valid text.
    decoded = charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "utf_16", *code_pages], threshold=99)
    text = str(min(decoded, key=lambda match: match.encoding in code_pages, default=""))  # Unicode if valid
    if not decoded or "\0" in text:
        raise InputError(f"{path} is not Unicode text. Save it from the spreadsheet as 'CSV UTF-8'.")
    return io.StringIO(text, newline="").readlines()


def composed(text: str) -> str:
    """One spelling for letters such as й and ñ, which macOS stores as two characters, and for a space."""
    return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ")


def column_name(cell: str) -> str:
    return "_".join(composed(cell).strip("\ufeff").lower().replace("-", " ").split())


def _records(path: Path, lines: Sequence[str], start: int, separator: str) -> Iterator[Record]:
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True, strict=True)
    line = start + 1
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield line, cells
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}. Check the quotes on that line.") from None
