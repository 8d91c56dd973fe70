"""Each exhibit's words, sheet and figure."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from slr_bench.reports.exhibits import OTHER, OWN, Exhibit, Point
from slr_bench.reports.partition import partition
from slr_bench.reports.render import display
from slr_bench.reports.render.charts import add_legend, cut_apart, line_style, make_panels, shortened
from slr_bench.reports.render.display import percent, with_bounds
from slr_bench.reports.render.sheets import Sheet
from slr_bench.results.predictions import render_table
from slr_bench.storage import replacing

CSV_FILE = "exhibits.csv"
TITLES = {
    "robustness": "Robustness",
    "few-shot": "Few-shot curve",
    "other-data": "Trained on other data",
    "embeddings": "Embeddings",
}
_CAPTIONS = {
    "robustness": "{score} on corrupted clips, by strength, with 95% intervals in the figure. Every model "
    "sees the same damage, and seeds are pooled. None of these scores is ranked with the others.",
    "few-shot": "{score} by the training clips kept for each class, with 95% intervals. The scored clips are "
    "the same throughout, and seeds are pooled.",
    "other-data": "{score} of models that were trained on other data, with 95% intervals. Beside it, if "
    "their runs are in the report, is that on their own test clips of the same signs.",
    "embeddings": "t-SNE of the scored clips' embeddings, by cosine distance, with the commonest signs and "
    "signers in colour. Only nearness means anything: the axes and the size of a gap do not.",
}
_STRENGTHS = range(1, 6)
_COLOURED = 9
_MOST_MAPS = 4


def title(exhibit: Exhibit) -> str:
    return f"{TITLES[exhibit.kind]}: {exhibit.table.title}"


def caption(exhibit: Exhibit) -> str:
    return _CAPTIONS[exhibit.kind].format(score=display.score_title(exhibit.table))


def sheet(exhibit: Exhibit) -> Sheet | None:
    """None for a map."""
    if exhibit.kind == "robustness":
        lines = []
        for curve in _curves(exhibit):
            scores = {point.level: percent(point.score.value) for point in curve}
            runs = "–".join(map(str, sorted({len(point.runs) for point in curve})))
            cells = [scores.get(strength, "–") for strength in (0, *_STRENGTHS)]
            lines.append([curve[-1].model, curve[-1].condition, runs, *cells])
        return Sheet(
            title(exhibit), ["Model", "Corruption", "Runs", "Clean", *map(str, _STRENGTHS)], lines, 2
        )
    lines = [
        [
            p.model,
            p.condition or _shots(p.level),
            str(len(p.runs)),
            f"{p.score.clips:,}",
            with_bounds(p.score),
        ]
        for p in exhibit.points
    ]
    varied = "Shots" if exhibit.kind == "few-shot" else "Scored on"
    header = ["Model", varied, "Runs", "Clips", display.score_title(exhibit.table)]
    return Sheet(title(exhibit), header, lines, 2) if lines else None


def as_lines(exhibits: list[Exhibit]) -> list[dict[str, Any]]:
    """For programs: a line for each point, on the scale of the records."""
    return [
        {
            "exhibit": exhibit.id,
            "kind": exhibit.kind,
            "dataset": (table := exhibit.table).dataset,
            "protocol": table.protocol,
            "split": table.split,
            **{name: getattr(point, name) for name in ("model", "condition", "level")},
            "metric": table.metric.key,
            **{n: round(getattr(point.score, n) * table.metric.scale, 10) for n in ("value", "low", "high")},
            "clips": point.score.clips,
            "runs": point.runs,
            "caveats": table.caveats,
        }
        for exhibit in exhibits
        for point in exhibit.points
    ]


def write_exhibits(exhibits: list[Exhibit], out: Path) -> None:
    """A file of their own, so that no corrupted score stands in a column of clean ones."""
    if not (lines := as_lines(exhibits)):
        (out / CSV_FILE).unlink(missing_ok=True)
        return
    cells = [["; ".join(x) if isinstance(x, list) else x for x in line.values()] for line in lines]
    with replacing(out / CSV_FILE) as path:
        path.write_bytes(render_table(list(lines[0]), cells))


def figure(exhibit: Exhibit) -> Figure:
    charts = {
        "robustness": _robustness,
        "few-shot": _few_shot,
        "other-data": _other_data,
        "embeddings": _maps,
    }
    return charts[exhibit.kind](exhibit)


def _shots(level: int | None) -> str:
    return str(level or "all")


def _curves(exhibit: Exhibit) -> list[list[Point]]:
    """One for each model and corruption, from its clean point on."""
    curves = []
    for points in partition(exhibit.points, lambda point: point.model):
        clean, spoilt = [p for p in points if not p.level], [p for p in points if p.level]
        spoilt.sort(key=lambda point: (point.condition, point.level))
        curves += [clean + curve for curve in partition(spoilt, lambda point: point.condition)] or [clean]
    return curves


def _models(exhibit: Exhibit) -> list[str]:
    return sorted({point.model for point in exhibit.points})


def _line(axes: Axes, x: list[Any], points: list[Point], index: int) -> Any:
    value, low, high, _ = 100 * np.array([point.score for point in points]).T
    axes.fill_between(x, low, high, color=line_style(index)["color"], alpha=0.15, linewidth=0)
    return axes.plot(x, value, **line_style(index))[0]


def _label_scores(axes: Axes, exhibit: Exhibit) -> None:
    axes.set_ylabel(display.score_title(exhibit.table) + exhibit.table.metric.axis)


def _robustness(exhibit: Exhibit) -> Figure:
    models, handles = _models(exhibit), {}
    kinds = partition(sorted(_curves(exhibit), key=lambda c: c[-1].condition), lambda c: c[-1].condition)
    across = 3 if len(kinds) in (5, 6, 9) else 4
    drawn, panels = make_panels(
        exhibit.table, len(kinds), per_line=across, height=1.2, legend=len(models), sharey=True
    )
    for axes, curves in zip(panels, kinds, strict=True):
        for curve in curves:
            name = curve[0].model
            handles[name] = _line(axes, [point.level for point in curve], curve, models.index(name))
        levels = range(1 + max(curve[-1].level or 0 for curve in curves))
        axes.set_xticks(levels, [str(level or "clean") for level in levels])
        axes.set(title=shortened(curves[0][-1].condition.replace("_", " "), 24), xlabel="Strength")
    for axes in panels[::across]:
        _label_scores(axes, exhibit)
    panels[0].set_ylim(bottom=0)
    add_legend(drawn, dict(sorted(handles.items())))
    return drawn


def _few_shot(exhibit: Exhibit) -> Figure:
    models, handles = _models(exhibit), {}
    levels = sorted({point.level for point in exhibit.points}, key=lambda level: level or np.inf)
    # On a log scale, with all the clips one doubling past the largest number.
    places = {level: np.log2(level or 2 * (levels[-2] or 1)) for level in levels}
    drawn, (axes,) = make_panels(exhibit.table, 1, height=2.2, legend=len(models))
    for curve in partition(exhibit.points, lambda point: point.model):
        name = curve[0].model
        handles[name] = _line(axes, [places[point.level] for point in curve], curve, models.index(name))
    axes.set_xticks(list(places.values()), map(_shots, levels))
    axes.set(xlabel="Training clips for each class (log scale)", ylim=(0, None))
    _label_scores(axes, exhibit)
    add_legend(drawn, dict(sorted(handles.items())))
    return drawn


def _other_data(exhibit: Exhibit) -> Figure:
    models, handles = list(dict.fromkeys(point.model for point in exhibit.points)), {}
    labels = cut_apart(models, 32)
    left = 0.25 + 0.07 * max(map(len, labels))
    drawn, (axes,) = make_panels(exhibit.table, 1, height=0.5 * len(models) + 0.1, left=left, legend=2)
    for point in exhibit.points:
        place, (value, low, high, clips) = (OWN, OTHER).index(point.condition), point.score
        y = models.index(point.model) + 0.38 * (place - 0.5)
        handles[f"On {point.condition}"] = axes.barh(y, 100 * value, 0.34, color=line_style(place)["color"])
        axes.hlines(y, 100 * low, 100 * high, color="black", linewidth=0.8)
        axes.text(100 * high + 1, y, f"{percent(value)} ({clips:,} clips)", size=7.5, va="center")
    axes.set_yticks(range(len(models)), labels, size=8)
    axes.set_xticks(range(0, 101, 20))
    axes.set(xlim=(0, 124), ylim=(len(models) - 0.5, -0.5), xlabel="Top-1 (%) on the signs that both have")
    axes.grid(False)
    add_legend(drawn, handles)
    return drawn


def _maps(exhibit: Exhibit) -> Figure:
    maps = list(exhibit.maps.items())[:_MOST_MAPS]
    drawn, panels = make_panels(exhibit.table, 2 * len(maps), per_line=2, height=2.9, left=0.1)
    titles = cut_apart([name for name, _ in maps], 32)
    colours = np.delete(colormaps["tab10"](range(10)), 7, axis=0)  # grey is for the rest
    for index, axes in enumerate(panels):
        places, labels, signers = maps[index // 2][1]
        by, names = (("sign", labels), ("signer", signers))[index % 2]
        axes.scatter(places[:, 0], places[:, 1], s=5, color="#cccccc", linewidths=0)
        common = [text for text, _ in Counter(filter(None, names.tolist())).most_common(_COLOURED)]
        handles = [
            axes.scatter(
                places[names == text, 0],
                places[names == text, 1],
                s=14,
                color=colour,
                marker=line_style(number)["marker"],
                linewidths=0,
            )
            for number, (text, colour) in enumerate(zip(common, colours, strict=False))
        ]
        spacing: dict[str, Any] = {
            "columnspacing": 0.6,
            "handletextpad": 0,
            "borderaxespad": 0,
            "fontsize": 7,
        }
        texts = cut_apart(common, 14)
        axes.legend(handles, texts, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=3, **spacing)
        axes.set(title=f"{titles[index // 2]}, by {by}", xticks=[], yticks=[], frame_on=False)
    return drawn
