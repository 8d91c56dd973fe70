"""LaTeX's escapes, and tables that fit a two-column paper at their own size: text wraps, and columns go on
in a further table. Widths are in points, estimated for Computer Modern at 8 pt.
"""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from slr_bench.console import printable
from slr_bench.reports.render import display
from slr_bench.reports.render.sheets import Cell, Sheet

_COLUMN, _PAGE = 218, 450  # a little under ACL's, which are the narrowest of the usual styles
_BETWEEN = 6  # columns; twice the \tabcolsep that sheet.tex sets
_NARROWEST, _WIDEST_NUMBER = 58, 90  # of a column that wraps, and of one that does not
_WIDEST_FLOOR = 130  # that a column of text may demand
_LINES = 34  # in one float, which leaves room for a long caption
_KEYS = 3  # columns that tell the rows apart, and so are repeated
_BREAK = "\u200b"
_ESCAPES = str.maketrans(
    {
        **{char: f"\\{char}" for char in "&%$#_{}"},
        # Braced, or they would join what precedes them: `\\[`, `\\*`, `--` and quotes.
        **{char: f"{{{char}}}" for char in "[]*`'"},
        "-": "-{}",
        '"': r"\texttt{\char34}",
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        _BREAK: r"\allowbreak{}",
    }
    | (
        _SYMBOLS := {
            "–": "--",
            "…": r"\dots{}",
            "−": "$-$",
            "×": r"$\times$",
            "±": r"$\pm$",
            "Δ": r"$\Delta$",
            "†": r"$^\dagger$",
            "‡": r"$^\ddagger$",
            "∗": r"$^\ast$",
            display.BEST: r"$\star$",
            display.TIED: r"$\approx$",
        }
    )
)
_BREAKS = re.compile(r"[_=/|+](?=\w)|[.,:](?=[^\W\d])|[A-Z]{5}(?=[A-Z]{2})|[^\W_]{9}(?=[^\W_]{4})")
_ACCENTED = re.compile("[A-Za-z][\u0300-\u0303\u0308]")
_WIDTHS = {
    "ijl.,:;!'[]": 2.4,
    " I": 2.9,
    "0123456789–": 4.25,
    "frst()-†‡∗": 3.6,
    "mwMW%@…": 7.8,
    "+−×±=<>&#≈": 6.7,
}


class Float(NamedTuple):
    wide: bool  # it spans both columns
    columns: str  # as tabular takes them
    header: list[str]
    lines: list[tuple[bool, list[Cell]]]  # each with whether a rule stands above it


def escape(value: object) -> str:
    text = re.sub(r"-\{\}(?!-)", "-", _breakable(printable(value)).translate(_ESCAPES))
    return text.replace(r" $\pm$ ", r"\,$\pm$\,") if text[:1].isdigit() else text


def _breakable(text: str) -> str:
    """TeX would let a long name or setting run out of its column."""
    return re.sub(r"\S{21,}", lambda word: _BREAKS.sub(rf"\g<0>{_BREAK}", word[0]), text)


def _longest_word(texts: Iterable[str]) -> float:
    words = (word for text in texts for word in re.split(f"[ {_BREAK}]", _breakable(text)))
    return min(max((_width(Cell(word)) for word in words), default=0), _WIDEST_FLOOR)


def is_foreign(char: str) -> bool:
    """Whether pdfLaTeX's default font lacks it."""
    accented = char <= "ÿ" and _ACCENTED.fullmatch(unicodedata.normalize("NFD", char))
    return not (char.isascii() or accented or char in _SYMBOLS)


def floats(sheet: Sheet) -> Iterator[Float]:
    lines = [[Cell(cell) if isinstance(cell, str) else cell for cell in line] for line in sheet.lines]
    natural, least = [], []
    for index, title in enumerate(sheet.header):
        body, head = max((_width(line[index]) for line in lines), default=0), _width(Cell(title))
        wraps = index < sheet.text_columns or body > _WIDEST_NUMBER
        natural.append(max(body, head))
        body_floor = max(_NARROWEST, min(body / 3, _WIDEST_FLOOR)) if wraps else body
        floor = max(body_floor, _longest_word([title, *(line[index].text for line in lines)]))
        least.append(min(natural[-1], floor))
    for indices in _side_by_side(least, min(_KEYS, sheet.text_columns)):
        wide = _total(least, indices) > _COLUMN
        room = _PAGE if wide else _COLUMN
        widths = _widened(least, natural, indices, room)
        # The column that lacks most also gets what room the paper has beyond the narrowest style's.
        elastic = max(indices, key=lambda index: natural[index] - widths[index])
        sizes = {i: f"{widths[i]:.0f}pt" for i in indices if widths[i] < natural[i]}
        if elastic in sizes:
            sizes[elastic] = rf"\dimexpr\linewidth-{room - widths[elastic]:.0f}pt\relax"
        columns = "".join(_column(sizes.get(i), left=i < sheet.text_columns) for i in indices)
        header, height = [sheet.header[i] for i in indices], 0
        batch: list[tuple[bool, list[Cell]]] = []
        for number, line in enumerate(lines):
            own = max(math.ceil(_width(line[i]) / widths[i]) for i in indices)
            if batch and height + own > _LINES:
                yield Float(wide, columns, header, batch)
                batch, height = [], 0
            batch.append((number in sheet.rules and bool(batch), [line[i] for i in indices]))
            height += own
        yield Float(wide, columns, header, batch)


def _side_by_side(least: Sequence[float], keys: int) -> Iterator[list[int]]:
    """The columns of each table."""
    indices = list(range(keys))
    for index in range(keys, len(least)):
        if len(indices) > keys and _total(least, [*indices, index]) > _PAGE:
            yield indices
            indices = list(range(keys))
        indices.append(index)
    yield indices


def _total(widths: Sequence[float], indices: Sequence[int]) -> float:
    return sum(widths[index] + _BETWEEN for index in indices) - _BETWEEN


def _widened(least: list[float], natural: list[float], indices: list[int], room: float) -> list[float]:
    """Shares out the room that is left; the columns that lack least are served first."""
    widths = list(least)
    needy = sorted(indices, key=lambda index: natural[index] - least[index])
    for served, index in enumerate(needy):
        share = (room - _total(widths, indices)) / (len(needy) - served)
        widths[index] = min(natural[index], least[index] + max(share, 0))
    return widths


def _column(width: str | None, *, left: bool) -> str:
    if not width:
        return "l" if left else "r"
    return rf">{{\ragged{'right' if left else 'left'}\arraybackslash}}p{{{width}}}"


def _width(cell: Cell) -> float:
    def of(char: str) -> float:
        if is_foreign(char):
            return 42  # of its code point
        return next((x for chars, x in _WIDTHS.items() if char in chars), 6.5 if char.isupper() else 4.5)

    return sum(map(of, cell.text)) * (1.12 if cell.bold else 1) + 16 * len(cell.cites) + 8 * cell.indent + 0.5
