"""Tables of clips as people save them: any common separator, a title above the header, empty rows."""

import csv
import io
import math
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import charset_normalizer

from slr_bench.errors import InputError

MAX_ANNOTATION_BYTES = 500_000_000
SEPARATORS = "\t,;|"
HEADER_LINES = 50  # how far down the header may be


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
    lines = _lines(path, code_pages)
    start, separator, header = _find_header(path, lines, required)
    columns = {name: header.index(name) for name in (*required, *optional) if name in header}
    for name in columns:
        if header.count(name) > 1:
            raise InputError(f"{path} has two columns named {name}. Remove or rename one.")
    width = max(index for index, name in enumerate(header) if name) + 1
    first_word = required[0].partition("_")[0]
    for line, cells in _records(path, lines, start + 1, separator):
        if len(cells) < width:
            cells += [""] * (width - len(cells))
        row = Row(path, line, {name: cells[index].strip() for name, index in columns.items()})
        if len(cells) > width and "".join(cells[width:]).strip():
            raise row.error(
                f"it has more cells than the header. Put quotes around a cell with {separator!r}."
            )
        key = row.cells[required[0]]
        if (
            first_word in key.lower()  # spares nearly every row the slower test
            and _column_name(key) == required[0]
            and all(_column_name(row.cells[name]) in header for name in required[1:2])
        ):
            continue  # the header again, where two tables were joined
        for name in required:
            if not row.cells[name]:
                raise row.error(
                    f"{name} is empty. Fill it in or remove the row. "
                    "(pandas empties cells such as None and NA unless keep_default_na=False.)"
                )
        yield row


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


def _lines(path: Path, code_pages: Sequence[str]) -> list[str]:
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


def _column_name(cell: str) -> str:
    return "_".join(cell.strip("\ufeff").lower().replace("-", " ").split())


def _find_header(path: Path, lines: Sequence[str], required: Sequence[str]) -> tuple[int, str, list[str]]:
    for index, line in enumerate(lines[:HEADER_LINES]):
        for separator in SEPARATORS:
            cells = next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), [])
            header = [_column_name(cell) for cell in cells]
            if set(required) <= set(header):
                return index, separator, header
    first = next((line.strip() for line in lines if line.strip()), "")
    raise InputError(
        f"{path} has no header with the columns {', '.join(required)}; it begins {first[:80]!r}. "
        "Name those columns in its first row."
    )


def _records(path: Path, lines: Sequence[str], start: int, separator: str) -> Iterator[tuple[int, list[str]]]:
    """(line number, cells) of each row that is not empty."""
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True, strict=True)
    line = start + 1
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield line, cells
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}. Check the quotes on that line.") from None
