"""The leaderboard for readers: HTML, Markdown and LaTeX. Each template escapes every value it prints."""

import base64
import re
import unicodedata
from collections.abc import Callable
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from slr_bench.console import markdown_text, printable
from slr_bench.reports.board import Board
from slr_bench.reports.render import answers, display, sheets
from slr_bench.reports.render.figures import Drawing
from slr_bench.reports.render.grids import grids, heat_colours
from slr_bench.reports.stats.uncertainty import Score

_LATEX = str.maketrans(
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
        "–": "--",
        "×": r"$\times$",
        display.BEST: r"$\star$",
        display.TIED: r"$\approx$",
    }
)
_ACCENTED = re.compile("[A-Za-z][\u0300-\u0303\u0308]")


def render_html(board: Board, figures: dict[str, list[Drawing]]) -> str:
    return _render("leaderboard.html", board=board, figures=figures, autoescape=True)


def render_markdown(board: Board, figures: dict[str, list[Drawing]]) -> str:
    return _render("leaderboard.md", board=board, figures=figures, escape=markdown_text)


def render_latex(board: Board) -> str:
    def escape(value: object) -> str:
        return re.sub(r"-\{\}(?!-)", "-", printable(value).translate(_LATEX))

    body = _render("tables.tex", board=board, escape=escape)
    foreign = sorted(ord(char) for char in set(body) if not char.isascii() and not _in_default_font(char))
    return _render("leaderboard.tex", body=body, foreign=foreign)


def _in_default_font(char: str) -> bool:
    return char <= "ÿ" and bool(_ACCENTED.fullmatch(unicodedata.normalize("NFD", char)))


def _render(
    template: str, *, autoescape: bool = False, escape: Callable[[object], str] | None = None, **values: Any
) -> str:
    environment = Environment(
        loader=PackageLoader("slr_bench.reports"),
        autoescape=autoescape,
        finalize=escape,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        comment_start_string="{##",  # "{#" is common in CSS and LaTeX
    )
    environment.tests["score"] = lambda value: isinstance(value, Score)
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    environment.globals.update(
        answers=answers, display=display, sheets=sheets, grids=grids, heat_colours=heat_colours
    )
    return environment.get_template(template).render(values)
