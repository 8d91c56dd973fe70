"""The leaderboard on standard output, within 80 columns."""

from rich import box
from rich.columns import Columns
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from slr_bench.reports import display
from slr_bench.reports.board import Board, Table
from slr_bench.reports.display import percent, printable
from slr_bench.reports.grids import Grid, grids, heat_colours


def print_board(board: Board) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    for table in board.tables:
        notes = [row.flags + display.setup(row) + display.repeats(row) for row in table.rows]
        common = [note for note in notes[0] if all(note in others for others in notes)]
        console.print(printable(f"{table.title}: {display.extent(table)}"), style="bold")
        for caveat in table.caveats:
            console.print(printable(caveat), style="yellow")
        if common:
            console.print(printable(f"All rows: {'; '.join(common)}"))
        console.print(_ranking(table, [[note for note in own if note not in common] for own in notes]))
        console.print(printable(display.finding(table)), end="\n\n")
        if maps := grids(table):
            console.print("Top-1 by frames (down) and interval (across)", style="bold")
            console.print(Columns(map(_heat_map, maps), padding=(1, 4)))
            console.print()
    if board.tables:
        console.print(display.LEGEND, style="dim")
    if board.unranked:
        console.print("Not ranked", style="bold")
    for run in board.unranked:
        console.print(printable(f"{run.name} ({run.status}): {run.cause}"), soft_wrap=True)


def _ranking(table: Table, notes: list[list[str]]) -> RichTable:
    ranking = RichTable(box=box.SIMPLE_HEAD, padding=(0, 1, 0, 0), pad_edge=False, show_edge=False)
    ranking.add_column("#", justify="right", no_wrap=True)
    ranking.add_column("Model", overflow="fold")
    for title in ("Sampling", "Top-1", "95% CI", "Top-5", "Val"):
        ranking.add_column(title, justify="right", no_wrap=True)
    ranking.add_column("vs leader", no_wrap=True)
    for row, own in zip(table.rows, notes, strict=True):
        model = Text(printable(row.model) + f" {display.BEST}" * row.best_on_val)
        if own:
            model.append("\n" + printable("; ".join(own)), style="dim")
        top5 = row.scores.get("top5")
        ranking.add_row(
            str(row.rank),
            model,
            printable(row.sampling),
            percent(row.top1.value),
            display.bounds(row.top1),
            percent(top5.value) if top5 else "–",
            "–" if row.val_top1 is None else percent(row.val_top1),
            display.verdict(row),
            style="bold" if row.verdict == "leader" else None,
        )
    return ranking


def _heat_map(grid: Grid) -> RichTable:
    heat = RichTable(title=printable(grid.title), title_justify="left", box=None, padding=0)
    heat.add_column(justify="right")
    for interval in grid.intervals:
        heat.add_column(f"{interval or 'unif.':>6}", no_wrap=True)
    for frames in grid.frames:
        cells = []
        for interval in grid.intervals:
            if row := grid.cells.get((frames, interval)):
                fill, ink = heat_colours(grid.shade(row))
                cells.append(Text(f"{percent(row.top1.value):>6}{display.marks(row):<2}", f"{ink} on {fill}"))
            else:
                cells.append(Text(f"{'–':>6}"))
        heat.add_row(f"{frames:>3} ", *cells)
    return heat
