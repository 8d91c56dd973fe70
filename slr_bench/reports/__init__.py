"""Leaderboards and lists of runs, from their folders. They need neither torch nor the videos."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from slr_bench.reports.writing import write_report

__all__ = ["write_report"]


def __getattr__(name: str) -> Any:
    """Matplotlib and SciPy take a second to import, and listing runs needs neither."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from slr_bench.reports.writing import write_report

    return write_report
