"""An audit's plots and its contact sheet."""

import warnings
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from slr_bench.audit.findings import Clip, Findings
from slr_bench.audit.summary import printable
from slr_bench.manifest import SPLITS, Sample
from slr_bench.storage import replacing

BLUE, ORANGE, GREEN = "#0072b2", "#e69f00", "#009e73"  # told apart by colour-blind readers
BARS = 8
SHEET_FRAMES = 8


def plot_videos(clips: Sequence[Clip], title: str, path: Path) -> None:
    figure = Figure(figsize=(13, 3.8), layout="constrained")
    lengths, rates, sizes = figure.subplots(1, 3)
    lengths.hist([clip.seconds for clip in clips], bins=40, color=BLUE)
    lengths.set(title="Length", xlabel="seconds", ylabel="clips")
    lengths.yaxis.set_major_locator(MaxNLocator(integer=True))
    _bars(rates, "Rate, to the nearest frame a second", Counter(f"{clip.info.fps:.0f}" for clip in clips))
    _bars(sizes, "Width x height", Counter(f"{clip.info.width} x {clip.info.height}" for clip in clips))
    _save(figure, title, path)


def _bars(axes: Axes, title: str, counts: Counter[str]) -> None:
    shown = dict(counts.most_common(BARS))
    if len(counts) > BARS:
        shown[f"{len(counts) - BARS} more"] = counts.total() - sum(shown.values())
    axes.bar_label(axes.barh(list(shown), list(shown.values()), color=BLUE), fmt="{:,.0f}", padding=3)
    axes.set(title=title, xlabel="clips", ylim=(max(len(shown), 4) - 0.4, -0.6), xmargin=0.15)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))


def plot_balance(findings: Findings, title: str, path: Path) -> None:
    usable, annotated = (
        np.array([findings[view]["balance"][split]["per_class"] for split in SPLITS])
        for view in ("usable", "annotated")
    )
    order = np.lexsort((-usable.sum(0), -annotated.sum(0)))
    edges = np.arange(len(order) + 1)
    figure = Figure(figsize=(11, 3.8), layout="constrained")
    axes = figure.subplots()
    layers = {
        "absent": (annotated.sum(0), "#d0d0d0"),
        "test": (usable.sum(0), GREEN),
        "val": (usable[:2].sum(0), ORANGE),
        "train": (usable[0], BLUE),
    }
    for name, (heights, colour) in layers.items():
        axes.stairs(heights[order], edges, fill=True, color=colour, label=name)
    axes.set(xlabel="classes, largest first", ylabel="clips", xlim=(0, len(order)))
    # One huge class, such as Slovo's no_event, would flatten all the others.
    largest, usual = annotated.sum(0).max(), np.median(annotated.sum(0))
    if largest > 5 * usual > 0:
        axes.set(ylim=(0, 5 * usual), ylabel=f"clips (the largest class has {largest:,})")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(loc="outside right center", frameon=False)
    _save(figure, title, path)


def plot_sampling(rows: Sequence[Findings], title: str, path: Path) -> None:
    figure = Figure(figsize=(max(6.5, 0.9 * len(rows) + 2), 3.8), layout="constrained")
    axes = figure.subplots()
    places = np.arange(len(rows))
    for shift, key, name, colour in (
        (-0.2, "covered", "sign covered", BLUE),
        (0.2, "padding", "padding", ORANGE),
    ):
        bars = axes.bar(places + shift, [row[key] for row in rows], 0.4, color=colour, label=name)
        axes.bar_label(bars, fmt="{:.0%}", fontsize=8)
    axes.set_xticks(places, [f"{row['frames']} x {row['interval']}" for row in rows])
    axes.set(xlabel="frames x interval", ylim=(0, 1.08))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside right center", frameon=False)
    _save(figure, title, path)


def draw_contact_sheet(clips: Sequence[tuple[Sample, np.ndarray]], title: str, path: Path) -> None:
    """A row for each clip, uint8 [T, H, W, 3]: evenly spaced frames from its first to its last."""
    count = len(clips[0][1])
    shown = np.linspace(0, count - 1, min(count, SHEET_FRAMES)).round().astype(int)
    figure = Figure(figsize=(max(7, 1.5 * len(shown)), 1.8 * len(clips) + 0.5), layout="constrained")
    for axes, (sample, frames) in zip(figure.subplots(len(clips), squeeze=False)[:, 0], clips, strict=True):
        axes.imshow(np.concatenate(frames[shown], axis=1))
        signer = f", signer {sample.signer[:12]}" if sample.signer else ""
        caption = f"{sample.label[:40]}   ({sample.split}, {sample.id[-50:]}{signer})"
        axes.set_title(printable(caption), loc="left", fontsize=9, parse_math=False, pad=3)
        axes.set_axis_off()
    _save(figure, f"{title}\nframes {', '.join(str(index + 1) for index in shown)} of {count}", path)


def _save(figure: Figure, title: str, path: Path) -> None:
    figure.suptitle(title)
    with warnings.catch_warnings(), replacing(path) as temporary:
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(temporary, format="png", dpi=110)
