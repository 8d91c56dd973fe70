"""Save each table's charts as SVG and PDF, with the same bytes for the same records."""

import io
import warnings
from pathlib import Path
from typing import NamedTuple

import matplotlib
import matplotlib.style
from matplotlib.figure import Figure

from slr_bench.reports.board import Board
from slr_bench.reports.render import exhibits
from slr_bench.reports.render.charts import CHARTS
from slr_bench.storage import replacing

FOLDER = "figures"
_STYLE = {
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "axes.titlesize": 9,
    "axes.titley": 1.0,  # placing titles automatically measures every tick
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "#e3e3e3",
    "legend.frameon": False,
    "text.parse_math": False,  # a label with dollar signs stays text
    "svg.fonttype": "none",
    "svg.hashsalt": "slr-bench",
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
}
_NO_DATES = {
    "svg": {"Date": None, "Creator": None},
    "pdf": {"CreationDate": None, "Creator": None, "Producer": None},
}


class Drawing(NamedTuple):
    kind: str
    path: str  # within the report's folder, without a suffix
    caption: str
    svg: bytes


def write_figures(board: Board, out: Path) -> dict[str, list[Drawing]]:
    """Draw the charts that each table has the runs for, and return them by table or exhibit id."""
    drawings: dict[str, list[Drawing]] = {table.id: [] for table in board.tables}
    written = set()

    def save(owner: str, kind: str, name: str, figure: Figure, caption: str) -> None:
        stem = f"{FOLDER}/{name}"
        (out / FOLDER).mkdir(exist_ok=True)
        for suffix, metadata in _NO_DATES.items():
            content = io.BytesIO()
            figure.savefig(content, format=suffix, metadata=metadata)
            with replacing(out / f"{stem}.{suffix}") as path:
                path.write_bytes(content.getvalue())
            written.add(out / f"{stem}.{suffix}")
            if suffix == "svg":
                drawings.setdefault(owner, []).append(Drawing(kind, stem, caption, content.getvalue()))

    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the SVG keeps the text for the viewer's fonts
        for table in board.tables:
            for kind, chart in CHARTS.items():
                if drawn := chart(table):
                    save(table.id, kind, f"{table.id}.{kind}", *drawn)
        for exhibit in board.exhibits:
            save(exhibit.id, exhibit.kind, exhibit.id, exhibits.figure(exhibit), exhibits.caption(exhibit))
    # A chart left from an earlier report would pass for a current one.
    for pattern in (f"*.{kind}.{suffix}" for kind in (*CHARTS, *exhibits.TITLES) for suffix in _NO_DATES):
        for stale in set((out / FOLDER).glob(pattern)) - written:
            stale.unlink()
    return drawings
