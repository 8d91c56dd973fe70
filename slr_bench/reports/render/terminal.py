"""The leaderboard on standard output, within 80 columns."""

from rich import box
from rich.columns import Columns
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from slr_bench.console import printable
from slr_bench.reports.board import Board, Table
from slr_bench.reports.render import answers, display, exhibits
from slr_bench.reports.render.display import percent
from slr_bench.reports.render.grids import Grid, grids, heat_colours
from slr_bench.reports.rows import Row

# The further scores for which there is room. A table has those of its task.
_BESIDE = {
    "Top-5": "top5",
    "Sub": "substitution_rate",
    "Del": "deletion_rate",
    "Ins": "insertion_rate",
    "BLEU-1": "bleu1",
    "chrF": "chrf",
}


def print_board(board: Board) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    for table in board.tables:
        console.print(printable(f"{table.title}: {display.extent(table)}"), style="bold")
        for caveat in table.caveats:
            console.print(printable(caveat), style="yellow")
        console.print(printable(answers.answer(table)))
        _print_ranking(console, table)
        for note in display.notes(table):
            console.print(printable(note), style="dim")
        console.print(printable(answers.finding(table)), end="\n\n")
        if maps := grids(table):
            console.print(
                f"{display.score_title(table)} by frames (down) and interval (across)", style="bold"
            )
            console.print(Columns(map(_heat_map, maps), padding=(1, 4)))
            console.print()
    if board.tables:
        console.print(display.LEGEND, style="dim")
    for exhibit in board.exhibits:
        if sheet := exhibits.sheet(exhibit):
            console.print(printable(sheet.title), style="bold")
            for caveat in exhibit.table.caveats if exhibit.kind == "robustness" else ():
                console.print(printable(caveat), style="yellow")
            shown = RichTable(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, padding=(0, 1, 0, 0))
            for index, title in enumerate(sheet.header):
                shown.add_column(
                    title, justify="left" if index < sheet.text_columns else "right", overflow="fold"
                )
            for line in sheet.lines:
                shown.add_row(*map(printable, line))
            console.print(shown, end="\n\n")
    if board.unranked:
        console.print("Not ranked", style="bold")
    for run in board.unranked:
        console.print(printable(f"{run.name} ({run.status}): {run.cause}"), soft_wrap=True)


def _print_ranking(console: Console, table: Table) -> None:
    """Setups are too long for a line each, so they are numbered and spelled out below the table."""
    notes = [row.flags + display.facts(row) + display.setup(row) + _repeats(row) for row in table.rows]
    common = [note for note in notes[0] if all(note in others for others in notes)]
    setups = ["; ".join(note for note in own if note not in common) for own in notes]
    keys = {setup: f"[{number}]" for number, setup in enumerate(dict.fromkeys(filter(None, setups)), 1)}
    spreads = [row.fold_sd if row.folds > 1 else row.seed_sd for row in table.rows]
    numbers = {
        "Sampling": [printable(row.sampling) for row in table.rows],
        display.score_title(table): [percent(row.score.value) for row in table.rows],
        "95% CI": [display.bounds(row.score) for row in table.rows],
        "sd": list(map(_optional, spreads)),
        **{
            title: [percent(row.scores[name].value) if name in row.scores else "–" for row in table.rows]
            for title, name in _BESIDE.items()
        },
    }
    if table.split == "test":
        numbers["Val"] = [_optional(row.val) for row in table.rows]
    else:
        numbers["Loss"] = ["–" if row.val_loss is None else f"{row.val_loss:.3f}" for row in table.rows]
    numbers = {title: cells for title, cells in numbers.items() if set(cells) != {"–"}}
    # A sixth column takes the room of the second space between columns.
    ranking = RichTable(
        box=box.SIMPLE_HEAD, padding=(0, int(len(numbers) < 6), 0, 0), pad_edge=False, show_edge=False
    )
    ranking.add_column("#", justify="right", no_wrap=True)
    ranking.add_column("Model", overflow="fold")
    for title in numbers:
        ranking.add_column(title, justify="right", no_wrap=True)
    ranking.add_column(f"vs {display.leader_word(table)}", no_wrap=True)
    for row, setup, *cells in zip(table.rows, setups, *numbers.values(), strict=True):
        model = printable(row.model) + keys.get(setup, "") + f" {display.BEST}" * row.best_on_val
        style = "bold" if row.verdict == "leader" else None
        ranking.add_row(str(row.rank), model, *cells, display.verdict(table, row), style=style)
    console.print(ranking)
    for setup, key in {"; ".join(common): "All rows:", **keys}.items():
        if setup:
            console.print(printable(f"{key} {setup}"), style="dim")


def _repeats(row: Row) -> list[str]:
    return [display.counted(n, noun) for noun, n in (("seed", row.seeds), ("fold", row.folds)) if n > 1]


def _optional(fraction: float | None) -> str:
    return "–" if fraction is None else percent(fraction)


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
                cells.append(
                    Text(f"{percent(row.score.value):>6}{display.marks(row):<2}", f"{ink} on {fill}")
                )
            else:
                cells.append(Text(f"{'–':>6}"))
        heat.add_row(f"{frames:>3} ", *cells)
    return heat
