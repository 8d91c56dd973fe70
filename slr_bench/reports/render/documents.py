"""The leaderboard for readers: HTML, Markdown and LaTeX. Each template escapes every value it prints."""

import base64
from collections.abc import Callable, Collection
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from slr_bench.console import markdown_text
from slr_bench.reports.board import Board
from slr_bench.reports.render import answers, display, exhibits, latex, sheets
from slr_bench.reports.render.figures import Drawing
from slr_bench.reports.render.grids import grids, heat_colours
from slr_bench.reports.render.paper import PaperTable
from slr_bench.reports.stats.uncertainty import Score


def render_html(
    board: Board, figures: dict[str, list[Drawing]], data: dict[str, bytes], videos: Collection[str]
) -> str:
    """`videos` has the ids of the tables whose clips can be played."""
    return _render(
        "leaderboard.html", board=board, figures=figures, data=data, videos=videos, autoescape=True
    )


def render_markdown(board: Board, figures: dict[str, list[Drawing]]) -> str:
    return _render("leaderboard.md", board=board, figures=figures, escape=markdown_text)


def render_latex(board: Board, paper: list[PaperTable]) -> str:
    body = _render("tables.tex", board=board, paper=paper)
    return _render(
        "leaderboard.tex", body=body, foreign=sorted(map(ord, filter(latex.is_foreign, set(body))))
    )


def render_paper(paper: list[PaperTable]) -> dict[str, str]:
    return {
        "paper.tex": _render("paper.tex", paper=paper),
        "paper.md": _render("paper.md", paper=paper, escape=markdown_text),
    }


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
    environment.filters.update(base64=lambda data: base64.b64encode(data).decode(), tex=latex.escape)
    environment.globals.update(
        answers=answers,
        exhibits=exhibits,
        display=display,
        latex=latex,
        sheets=sheets,
        grids=grids,
        heat_colours=heat_colours,
    )
    return environment.get_template(template).render(values)
