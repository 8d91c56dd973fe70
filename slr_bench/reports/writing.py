"""Write the whole report."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from slr_bench.errors import InputError
from slr_bench.reports.board import Board, build_board
from slr_bench.reports.citations import bibliography
from slr_bench.reports.comparing import gaps_of
from slr_bench.reports.exhibits import find_exhibits
from slr_bench.reports.render.documents import render_html, render_latex, render_markdown, render_paper
from slr_bench.reports.render.exhibits import write_exhibits
from slr_bench.reports.render.exports import render_csv, render_json
from slr_bench.reports.render.figures import write_figures
from slr_bench.reports.render.page_data import page_data
from slr_bench.reports.render.paper import paper_tables
from slr_bench.reports.render.terminal import print_board
from slr_bench.reports.runs import load_runs
from slr_bench.results.record import read_record
from slr_bench.storage import replacing

COPIES = "clips"


def write_report(
    folders: Sequence[Path],
    out: Path,
    *,
    shared_clips: bool = False,
    caveat: str = "",
    against: Iterable[Path] = (),
    roots: Sequence[Path | None] = (),
    copy_videos: bool = False,
    trust_code: bool = False,
) -> Path:
    """Report on the runs in or under `folders`, print the tables, and return the path of the HTML page.

    With `shared_clips`, runs on different copies of a dataset are rescored on the test clips they all have.
    `caveat` stands above every table, and on every figure. The ablations start from the runs in `against`.
    The page plays the clips in `roots`, where None stands for built-in data.
    """
    found = load_runs(folders)
    board = build_board(found, shared_clips=shared_clips, caveat=caveat)
    board.exhibits = find_exhibits(found, board.tables, caveat)
    gaps = {table.id: gaps_of(table, board.texts) for table in board.tables}
    paper = paper_tables(board, gaps, [_ranked_name(board, folder) for folder in against])
    try:
        videos = {}
        if roots:  # only then are the decoder and the adapters needed
            from slr_bench.reports.videos import find_videos

            copies = out / COPIES if copy_videos else None
            videos = find_videos(board, roots, out, copies=copies, trust_code=trust_code)
        out.mkdir(parents=True, exist_ok=True)
        data = {t.id: page_data(t, board.texts, gaps[t.id], videos.get(t.id)) for t in board.tables}
        figures = write_figures(board, out)
        documents = {
            "leaderboard.html": render_html(board, figures, data, videos),
            "leaderboard.md": render_markdown(board, figures),
            "leaderboard.tex": render_latex(board, paper),
            "leaderboard.csv": render_csv(board),
            "leaderboard.json": render_json(board),
            "paper.bib": bibliography(board),
            **render_paper(paper),
        }
        for name, text in documents.items():
            with replacing(out / name) as path:
                path.write_bytes(text.encode())
        write_exhibits(board.exhibits, out)
        if not copy_videos:  # or videos would be shared along with a report that is thought to have none
            for stale in (out / COPIES).glob("[0-9a-f]" * 16 + ".mp4"):
                stale.unlink()
    except OSError as error:
        raise InputError(
            f"Cannot write the report to {out} ({error.strerror}). Give another folder."
        ) from None
    print_board(board)
    return out / "leaderboard.html"


def _ranked_name(board: Board, folder: Path) -> str:
    name = read_record(folder).name
    if all(run.record.name != name for table in board.tables for run in table.runs):
        raise InputError(
            f"{folder} is not among the ranked runs. Give --against a finished run of the report."
        )
    return name
