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
    parser.add_argument(
        "--against", action="append", type=Path, default=[], metavar="RUN", help="the ablation's first row"
    )
    parser.add_argument(
        "--root",
        action="append",
        nargs="?",
        type=lambda text: Path(text).expanduser(),
        default=[],
        help="a dataset's root, to play wrong clips from; once for each dataset, and bare for built-in data",
    )
    parser.add_argument(
        "--copy-videos",
        action="store_true",
        help="put small copies of those clips beside the page; most licences forbid sharing them",
    )
    parser.add_argument("--trust-code", action="store_true", help="import the dataset code that a run names")
    options = parser.parse_args(arguments)
    if options.copy_videos and not options.root:
        parser.error("--copy-videos needs --root")

    from slr_bench.reports import write_report

    page = write_report(
        options.folders,
        options.out,
        shared_clips=options.shared_clips,
        caveat=options.caveat,
        against=options.against,
        roots=options.root,
        copy_videos=options.copy_videos,
        trust_code=options.trust_code,
    )
    print(f"\nLeaderboard: {page}")
