"""`predictions.csv`: one row per scored clip. Every reported metric is computed from it."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from slr_bench.errors import InputError
from slr_bench.storage import replacing

PREDICTIONS_FILE = "predictions.csv"

# A signed number is no formula. Leading apostrophes are matched so that `'=x` and `=x` stay apart.
_FORMULA = re.compile(r"'*\s*(?![+-]\d+(\.\d+)?\Z)[=+\-@].", re.DOTALL)
_FLAGS = {"true": True, "false": False, "": None}
_FLAG_CELLS = {flag: cell for cell, flag in _FLAGS.items()}


class Prediction(NamedTuple):
    id: str
    split: str
    signer: str  # "" if unknown
    label: str
    predicted: str
    rank: int  # of the true label; 1 is right
    score: float  # probability of the predicted class
    seen_signer: bool | None  # the signer has training clips; None if the signer is unknown
    repeats_train: bool  # the clip repeats a train or val clip


class SentencePrediction(NamedTuple):
    id: str
    split: str
    signer: str
    label: str  # the reference
    predicted: str
    recording: str  # the source video; "" if unknown
    seen_signer: bool | None
    repeats_train: bool
    seen_sentence: bool | None  # a training clip has the same reference; None if the data lists none
    common: bool  # the reference uses only the commonest training tokens


def escape_formula(cell: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet would run."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def unescape_formula(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def write_predictions(
    folder: Path, rows: Sequence[Prediction] | Sequence[SentencePrediction], kind: Any = Prediction
) -> None:
    """`kind` gives the columns where there is no row."""
    kind = type(rows[0]) if rows else kind
    cells: dict[type, Any] = {str: escape_formula, int: int, float: float}
    writers = [cells.get(held, _FLAG_CELLS.__getitem__) for held in kind.__annotations__.values()]
    with replacing(folder / PREDICTIONS_FILE) as path, path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(kind._fields)
        writer.writerows([write(value) for write, value in zip(writers, row, strict=True)] for row in rows)


def read_columns(
    folder: Path, kind: type[Prediction | SentencePrediction] = Prediction
) -> dict[str, Sequence[Any]]:
    """The values of each field of `kind`. For a report on many runs this is quicker than rows."""
    path = folder / PREDICTIONS_FILE
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            reader = csv.reader(file)
            header = next(reader, [])
            flat: list[str] = []  # a list per row would keep the garbage collector busy
            for row in filter(None, reader):
                if len(row) != len(header):
                    raise ValueError(f"line {reader.line_num} has {len(row)} of {len(header)} cells")
                flat += row
        cells = {name: flat[index :: len(header)] for index, name in enumerate(header)}
        columns: dict[str, Sequence[Any]] = {}
        for name, held in kind.__annotations__.items():
            if held is str:
                escaped = "'" in "".join(cells[name])
                columns[name] = list(map(unescape_formula, cells[name])) if escaped else cells[name]
            else:
                columns[name] = list(map(held if held in (int, float) else _FLAGS.__getitem__, cells[name]))
        return columns
    except FileNotFoundError:
        cause = "is missing"
    except KeyError as error:
        cause = f"is damaged (it lacks the column, or holds the flag, {error})"
    except (ValueError, csv.Error) as error:
        cause = f"is damaged ({error})"
    raise InputError(f"{path} {cause}. Copy it again, or repeat the run.")


def read_predictions(folder: Path) -> list[Prediction]:
    columns = read_columns(folder)
    return list(map(Prediction, *(columns[name] for name in Prediction._fields)))


def render_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(header)
    writer.writerows(
        [escape_formula(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return text.getvalue().encode("utf-8-sig", "replace")  # without the mark, Excel garbles other alphabets
