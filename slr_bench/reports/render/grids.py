"""Arrange a table's rows as frames x interval grids, one per model."""

from dataclasses import dataclass

from slr_bench.plugins import TARGET
from slr_bench.reports.board import Table
from slr_bench.reports.partition import partition
from slr_bench.reports.render.display import setup, shared_setup
from slr_bench.reports.rows import Row


@dataclass(frozen=True)
class Grid:
    title: str
    cells: dict[tuple[int, int | None], Row]  # by frames and interval; None is the uniform sampler
    # The grids of a table share one scale. It spans the intervals, so that gaps within the noise look small.
    low: float
    high: float

    @property
    def frames(self) -> list[int]:
        return sorted({frames for frames, _ in self.cells})

    @property
    def intervals(self) -> list[int | None]:
        return sorted({interval for _, interval in self.cells}, key=lambda step: (step is None, step))

    def shade(self, row: Row) -> float:
        """From 0 to 1."""
        return (row.score.value - self.low) / (self.high - self.low)


def grids(table: Table) -> list[Grid]:
    """The cells of a grid differ in nothing but sampling. One setting makes none, nor do sentences
    or a user's sampler.
    """
    sampled = [row for row in table.rows if row.frames and f"sampler.{TARGET}" not in row.settings]
    sampled.sort(key=lambda row: (row.model, setup(row)))
    low, high = table.rows[-1].score.low, table.rows[0].score.high
    result = []
    for of_model in partition(sampled, lambda row: row.model):
        common = shared_setup(of_model)
        for rows in partition(of_model, lambda row: tuple(setup(row))):
            if len(rows) > 1:
                title = ", ".join([rows[0].model, *(part for part in setup(rows[0]) if part not in common)])
                result.append(Grid(title, {(row.frames or 0, row.interval): row for row in rows}, low, high))
    return result


def heat_colours(shade: float) -> tuple[str, str]:
    """Fill and ink. One hue that only darkens reads the same in grey and without colour vision."""
    fill = (round(light + (dark - light) * shade) for light, dark in ((240, 8), (246, 69), (252, 148)))
    return "#" + bytes(fill).hex(), "#ffffff" if shade > 0.68 else "#000000"
