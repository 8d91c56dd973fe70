"""`slr-bench report`."""

import argparse
from collections.abc import Sequence
from pathlib import Path


def report(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser("slr-bench report", description="Write the leaderboard of any runs.")
    parser.add_argument(
        "folders", nargs="+", type=Path, metavar="DIR", help="runs, or folders that hold runs"
    )
    parser.add_argument("--out", type=Path, default=Path("report"), metavar="DIR", help="default: report")
    parser.add_argument(
        "--shared-clips", action="store_true", help="rescore runs on the test clips that they all have"
    )
    parser.add_argument(
        "--caveat", default="", metavar="TEXT", help="a warning to put on every table and figure"
    )
    options = parser.parse_args(arguments)

    from slr_bench.reports import write_report

    page = write_report(
        options.folders, options.out, shared_clips=options.shared_clips, caveat=options.caveat
    )
    print(f"\nLeaderboard: {page}")
