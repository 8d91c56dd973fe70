"""Leaderboards from run folders. They need neither torch nor the videos."""

from slr_bench.reports.writing import write_report

__all__ = ["write_report"]
