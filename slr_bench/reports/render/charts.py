"""The charts of one table. Each gives a figure and its caption, or None if the table lacks the runs for it.

Margins are set in inches: automatic layout draws each figure twice, which doubles the time of a report.
"""

import math
import os
import textwrap
from collections.abc import Callable, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from slr_bench.console import printable
from slr_bench.reports.board import Table
from slr_bench.reports.render import answers, display
from slr_bench.reports.render.display import percent
from slr_bench.reports.render.grids import grids, heat_colours
from slr_bench.reports.rows import TOO_LONG, Row

Chart = tuple[Figure, str] | None

WIDTH = 7.0  # inches: the text width of a two-column paper
_LINE = 0.14  # inches, of the small text above a figure
_COLOURS = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555"  # Okabe and Ito's
_MARKERS = "os^Dv"
_DASHES = "-", "--", "-.", ":"


def interval_chart(table: Table) -> Chart:
    lines: dict[int, dict[str, list[Row]]] = {}
    for grid in grids(table):
        for frames in grid.frames:
            if rows := [grid.cells[frames, s] for s in grid.intervals if s and (frames, s) in grid.cells]:
                lines.setdefault(frames, {})[grid.title] = rows
    if not any(len(rows) > 1 for panel in lines.values() for rows in panel.values()):
        return None
    titles = sorted({title for panel in lines.values() for title in panel})
    styled = _models(table) if set(titles) <= set(_models(table)) else titles  # a model keeps its colour
    figure, panels = make_panels(table, len(lines), legend=len(titles), sharey=True)
    handles = {}
    for axes, (frames, panel) in zip(panels, sorted(lines.items()), strict=True):
        for title, rows in panel.items():
            index = titles.index(title)
            nudge = 0.15 * (index - (len(titles) - 1) / 2) / len(titles)  # keeps error bars apart
            x = [(row.interval or 0) + nudge for row in rows]
            style = line_style(styled.index(title))
            (handles[title],) = axes.plot(x, [100 * row.score.value for row in rows], **style)
            _error_bars(axes, x, rows, style["color"])
        axes.set_xticks(sorted({row.interval or 0 for rows in panel.values() for row in rows}))
        axes.set(title=f"{frames} frames", xlabel="Interval")
    panels[0].set_ylabel(f"{display.score_title(table)} (%)")
    add_legend(figure, dict(sorted(handles.items())))
    return figure, f"{_split(table)} accuracy against the interval between frames, with 95% intervals."


def heat_map_chart(table: Table) -> Chart:
    if not (maps := grids(table)):
        return None
    wide = max(len(grid.intervals) for grid in maps)
    height = 0.45 * max(len(grid.frames) for grid in maps)
    figure, panels = make_panels(
        table, len(maps), per_line=max(1, min(3, 12 // wide)), height=height, gap=0.3
    )
    for axes, grid, title in zip(panels, maps, cut_apart([grid.title for grid in maps], 32), strict=True):
        for (frames, interval), row in grid.cells.items():
            x, y = grid.intervals.index(interval), grid.frames.index(frames)
            fill, ink = heat_colours(grid.shade(row))
            axes.add_artist(Rectangle((x - 0.5, y - 0.5), 1, 1, facecolor=fill, edgecolor="white"))
            centred: dict[str, Any] = {"ha": "center", "color": ink}
            axes.text(x, y, percent(row.score.value) + display.marks(row), size=7.5, **centred)
            axes.text(x, y + 0.3, f"{row.padding:.0%} pad", size=6, **centred)
        axes.set_xticks(range(len(grid.intervals)), [str(step or "unif.") for step in grid.intervals])
        axes.set_yticks(range(len(grid.frames)), map(str, grid.frames))
        axes.set(xlim=(-0.5, len(grid.intervals) - 0.5), ylim=(len(grid.frames) - 0.5, -0.5))
        axes.set(title=title, xlabel="Interval", frame_on=False)
        axes.tick_params(length=0)
        axes.grid(False)
    panels[0].set_ylabel("Frames")
    return figure, (
        f"{_split(table)} top-1 (%) by sampling, with the share of frames that are padding. "
        f"{display.TIED} is tied with the {display.leader_word(table)}, "
        f"and {display.BEST} is the model's best on validation."
    )


def pareto_front(rows: Sequence[Row]) -> list[Row]:
    """The rows that no other beats or equals at a lower cost, cheapest first."""
    front: list[Row] = []
    for row in sorted(rows, key=lambda row: (row.total_gflops, -row.merit)):
        if not front or row.merit > front[-1].merit:
            front.append(row)
    return front


def cost_chart(table: Table) -> Chart:
    rows = [row for row in table.rows if row.total_gflops]
    if len(rows) < 2:
        return None
    models = sorted({row.model for row in rows})
    figure, (axes,) = make_panels(table, 1, legend=len(models) + 1, height=2.4)
    handles = {}
    for model in models:
        style = line_style(_models(table).index(model))
        style["linestyle"] = "none"
        (handles[model],) = axes.plot(*_cost_points([row for row in rows if row.model == model]), **style)
    front = pareto_front(rows)
    x, y = _cost_points(front)
    (handles["Pareto front"],) = axes.step(x, y, where="post", color="#555555", linewidth=1, zorder=1.9)
    for row, point in zip(front, zip(x, y, strict=True), strict=True):
        axes.annotate(row.sampling, point, (-4, 4), textcoords="offset points", ha="right", size=7)
    axes.set(xscale="log", xlabel="GFLOPs per clip, over all views (log scale)")
    axes.set_ylabel(display.score_title(table) + table.metric.axis)
    axes.margins(0.15, 0.1)
    low, high = axes.get_xlim()
    steps = (1,) if high > 300 * low else (1, 2, 5) if high > 8 * low else (1, 1.5, 2, 3, 4, 5, 7)
    axes.xaxis.set(major_locator=LogLocator(subs=steps), minor_locator=NullLocator())
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    add_legend(figure, handles)
    return figure, (
        f"{_split(table)} {table.metric.word} against computation. "
        "Nothing cheaper beats a point on the front."
    )


def curves_chart(table: Table) -> Chart:
    rows = [row for of_model, best in answers.by_model(table) if (row := best or of_model[0]).runs[0].history]
    if not rows:
        return None
    metric, measures = table.metric, {"train_loss": ("Training loss", 1.0)}
    if any(getattr(row.runs[0].history[-1], f"val_{metric.key}") is not None for row in rows):
        measures[f"val_{metric.key}"] = f"Validation {metric.word}{metric.axis}", 100 / metric.scale
    figure, panels = make_panels(table, len(measures), legend=len(rows), gap=0.6)
    handles = {}
    for axes, (measure, (title, scale)) in zip(panels, measures.items(), strict=True):
        for row in rows:
            run = row.runs[0]
            history = [epoch for epoch in run.history if getattr(epoch, measure) is not None]
            (handles[display.row_name(row)],) = axes.plot(
                [epoch.epoch for epoch in history],
                [scale * getattr(epoch, measure) for epoch in history],
                markevery=[i for i, epoch in enumerate(history) if epoch.epoch == run.selected_epoch],
                **line_style(_models(table).index(row.model)),
            )
        axes.set(title=title, xlabel="Epoch")
        axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))
    add_legend(figure, handles)
    return figure, (
        "Learning curves of each model's setting chosen on validation, or else its highest row "
        "(first seed and fold). The marker is the epoch that was kept."
    )


def confusions_chart(table: Table) -> Chart:
    leader = table.leader
    if not (pairs := leader.confusions):
        return None
    labels = [f"{shortened(pair.label, 22)} → {shortened(pair.predicted, 22)}" for pair in pairs]
    left = 0.3 + 0.08 * max(map(len, labels))
    figure, (axes,) = make_panels(table, 1, height=0.2 * len(pairs) + 0.1, left=left)
    bars = axes.barh(range(len(pairs)), [pair.mistakes for pair in pairs], 0.7, color=_COLOURS[0])
    axes.bar_label(bars, [f"{pair.mistakes} of {pair.chances}" for pair in pairs], padding=3, size=8)
    axes.set_yticks(range(len(pairs)), labels, size=8)
    axes.set(title=shortened(display.row_name(leader), 48), xlabel="Mistakes (true sign → predicted sign)")
    axes.set(xlim=(0, 1.25 * pairs[0].mistakes), ylim=(len(pairs) - 0.4, -0.6))
    axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    axes.grid(False)
    return figure, f"The {display.leader_word(table)}'s most confused pairs, counted over all its runs."


CHARTS: dict[str, Callable[[Table], Chart]] = {
    "interval": interval_chart,
    "heat-map": heat_map_chart,
    "cost": cost_chart,
    "curves": curves_chart,
    "confusions": confusions_chart,
}


def make_panels(
    table: Table,
    count: int,
    *,
    per_line: int = 3,
    height: float = 1.9,
    left: float = 0.6,
    gap: float = 0.2,
    legend: int = 0,
    sharey: bool = False,
) -> tuple[Figure, list[Axes]]:
    """`count` panels under a line that names the data, with room below for `legend` entries."""
    across, down = min(count, per_line), math.ceil(count / per_line)
    width = (WIDTH - left - 0.1 - gap * (across - 1)) / across
    pitch = height + 0.8
    about = _about(table)
    extra = _LINE * (len(about) - 1)
    total = down * pitch + 0.2 + 0.2 * math.ceil(legend / 3) + extra
    figure = Figure((WIDTH, total))
    for number, text in enumerate(about):
        figure.text(0.01, 1 - (0.14 + _LINE * number) / total, text, size=7.5, color="#555555")
    panels: list[Axes] = []
    for index in range(count):
        line, place = divmod(index, across)
        bottom = total - extra - 0.48 - height - line * pitch
        box = (left + place * (width + gap)) / WIDTH, bottom / total, width / WIDTH, height / total
        axes = figure.add_axes(box, sharey=panels[0] if sharey and panels else None)
        axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axes.tick_params(labelleft=not (sharey and place))
        axes.grid(axis="y")
        # As with titles, fixed places for the labels save measuring every tick.
        axes.xaxis.set_label_coords(0.5, -0.27 / height)
        axes.yaxis.set_label_coords(-0.38 / width, 0.5)
        panels.append(axes)
    return figure, panels


def _about(table: Table) -> list[str]:
    """A figure travels without its page, so it carries its own caveats, in lines that fit its width."""
    flags = [flag for row in table.rows for flag in row.flags if not flag.endswith(("imported", TOO_LONG))]
    about = "; ".join([shortened(table.title, 70), display.size(table), *dict.fromkeys(flags)])
    return [line for text in (about, *table.given_caveats) for line in textwrap.wrap(printable(text), 115)]


def _split(table: Table) -> str:
    return display.split_word(table).capitalize()


def _models(table: Table) -> list[str]:
    return sorted({row.model for row in table.rows})


def line_style(index: int) -> dict[str, Any]:
    """Marker and dashes repeat what the colour says."""
    colour, marker, dashes = (options[index % len(options)] for options in (_COLOURS, _MARKERS, _DASHES))
    return {"color": colour, "marker": marker, "linestyle": dashes, "markersize": 4.5, "linewidth": 1.4}


def _error_bars(axes: Axes, x: list[float], rows: list[Row], colour: str) -> None:
    low, high = [100 * row.score.low for row in rows], [100 * row.score.high for row in rows]
    axes.vlines(x, low, high, color=colour, linewidth=0.8, alpha=0.7)


def _cost_points(rows: list[Row]) -> tuple[list[float], list[float]]:
    return [row.total_gflops or 0 for row in rows], [100 * row.score.value for row in rows]


def add_legend(figure: Figure, handles: dict[str, Any]) -> None:
    labels = cut_apart(list(handles), 30)
    across = 4 if max(map(len, labels)) <= 16 else 3
    figure.legend(handles.values(), labels, loc="lower center", ncols=across, fontsize=8, borderaxespad=0.1)


def cut_apart(texts: Sequence[str], limit: int) -> list[str]:
    """Long texts, cut in the middle. Those that would look the same keep the place where they part."""
    labels = [shortened(text, limit) for text in texts]

    def around_difference(text: str, label: str) -> str:
        twins = [other for other, cut in zip(texts, labels, strict=True) if cut == label and other != text]
        if not twins:
            return label
        end = max(len(os.path.commonprefix([text, other])) for other in twins) + 5  # noqa: RUF071
        return printable(f"{text[:8]}…{text[max(8, end - limit + 10) : end]}") + "…" * (end < len(text))

    parted = list(map(around_difference, texts, labels))
    return [f"{n}. {text}"[:limit] if parted.count(text) > 1 else text for n, text in enumerate(parted, 1)]


def shortened(text: str, limit: int) -> str:
    text = printable(text)
    return text if len(text) <= limit else f"{text[: limit // 2]}…{text[1 - limit // 2 :]}"
