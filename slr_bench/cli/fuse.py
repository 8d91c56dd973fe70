"""`slr-bench fuse`."""

import argparse
from collections.abc import Sequence
from pathlib import Path


def fuse(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(
        "slr-bench fuse",
        description="Combine classification runs into one, weighted on validation. "
        "Several folds or seeds of the same models are fused one by one.",
    )
    parser.add_argument("runs", nargs="+", type=Path, metavar="RUN", help="runs, or folders that hold runs")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="where the new runs go; default: beside these"
    )
    parser.add_argument("--name", default="fusion", help="of the row in a leaderboard; default: fusion")
    options = parser.parse_args(arguments)

    from slr_bench.cli.overrides import require_filled_in
    from slr_bench.console import printable
    from slr_bench.reports.board import build_board
    from slr_bench.reports.render.terminal import print_board
    from slr_bench.reports.runs import load_runs
    from slr_bench.runs.fusing import fuse_runs

    require_filled_in(str(options.out))
    fusions = fuse_runs(options.runs, output=options.out, name=options.name)
    folders = [fusion.folder for fusion in fusions] + [run.folder for f in fusions for run in f.parts]
    print_board(build_board(load_runs(folders)))
    for fusion in fusions:
        print(f"\n{fusion.folder}")
        for part in fusion.record.parts:
            print(f"  {part.weight:.2f} × {printable(part.name)}")
