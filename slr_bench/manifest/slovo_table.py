"""Slovo's annotation table, which its videos, its keypoints and its released models all need."""

import re
from collections.abc import Sequence
from pathlib import Path

from slr_bench.manifest.tables import Row, composed, read_table

TABLE_NAME = re.compile(r"annotations\.[ct]sv")
_COLUMNS = ("text", "train", "user_id", "width", "height", "length", "begin", "end")
_CLOCK_LABEL = re.compile(r"0?7:45(:00)?( AM)?")  # what spreadsheets make of the sign 7:45


def table_beside(path: Path) -> Path | None:
    return min(
        (file for file in path.parent.iterdir() if TABLE_NAME.fullmatch(file.name.lower())), default=None
    )


def read_slovo_table(path: Path, required: Sequence[str]) -> dict[str, Row]:
    """The rows by `attachment_id`."""
    rows: dict[str, Row] = {}
    for row in read_table(path, ("attachment_id", *required), _COLUMNS, code_pages=["cp1251"]):
        earlier = rows.setdefault(row.cells["attachment_id"], row)
        if earlier.cells != row.cells:
            raise row.error(f"its attachment_id is also on line {earlier.line}. Remove one of the rows.")
    return rows


def sign_of(row: Row) -> str:
    return "7:45" if _CLOCK_LABEL.fullmatch(row.cells["text"]) else composed(row.cells["text"])


def frames_of(row: Row) -> tuple[float, float] | None:
    """The sign's frames in the untrimmed video: from 0, the end excluded."""
    begin, end = row.number("begin"), row.number("end")
    return None if begin is None or end is None else (begin, end)
