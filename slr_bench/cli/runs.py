"""`slr-bench runs`."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from slr_bench.errors import InputError


def runs(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(
        "slr-bench runs", description="List runs, the oldest first, with the settings in which they differ."
    )
    parser.add_argument("folders", nargs="*", type=Path, metavar="DIR", help="default: runs")
    parser.add_argument("--label", metavar="TEXT", help="list only the runs with this label")
    options = parser.parse_intermixed_args(arguments)

    from slr_bench.reports.listing import list_runs

    if not (lines := list_runs(options.folders or [Path("runs")], label=options.label)):
        raise InputError(f"No run has the label {options.label!r}. Leave out --label to see them all.")
    print("\n".join(lines))
