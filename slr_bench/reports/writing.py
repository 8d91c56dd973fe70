"""Write the whole report."""

from collections.abc import Sequence
from pathlib import Path

from slr_bench.errors import InputError
from slr_bench.reports.board import build_board
from slr_bench.reports.render.documents import render_html, render_latex, render_markdown
from slr_bench.reports.render.exports import render_csv, render_json
from slr_bench.reports.render.figures import write_figures
from slr_bench.reports.render.terminal import print_board
from slr_bench.reports.runs import load_runs
from slr_bench.storage import replacing


def write_report(folders: Sequence[Path], out: Path, *, shared_clips: bool = False, caveat: str = "") -> Path:
    """Report on the runs in or under `folders`, print the tables, and return the path of the HTML page.

    With `shared_clips`, runs on different copies of a dataset are rescored on the test clips they all have.
    `caveat` stands above every table, and on every figure.
    """
    board = build_board(load_runs(folders), shared_clips=shared_clips, caveat=caveat)
    try:
        out.mkdir(parents=True, exist_ok=True)
        figures = write_figures(board, out)
        documents = {
            "html": render_html(board, figures),
            "md": render_markdown(board, figures),
            "tex": render_latex(board),
            "csv": render_csv(board),
            "json": render_json(board),
        }
        for suffix, text in documents.items():
            with replacing(out / f"leaderboard.{suffix}") as path:
                path.write_bytes(text.encode())
    except OSError as error:
        raise InputError(
            f"Cannot write the report to {out} ({error.strerror}). Give another folder."
        ) from None
    print_board(board)
    return out / "leaderboard.html"
