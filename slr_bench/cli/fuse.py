"""`slr-bench fuse`."""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from slr_bench.runs.fusing import Fused


def fuse(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(
        "slr-bench fuse",
        description="Combine classification runs into one model, weighted on validation. "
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
        for line in _remarks(fusion):
            print(f"  {printable(line)}")


def _remarks(fusion: "Fused") -> Iterator[str]:
    from slr_bench.results.fusion import HELD_OUT_FOLDS

    if "val" not in fusion.record.metrics:
        yield "The weights are equal and the scores not calibrated: the parts have no validation split."
    if fusion.held_out is not None:
        yield (
            f"Validation top-1 is {fusion.record.metrics['val'].brief()} with weights fitted to those clips, "
            f"and {fusion.held_out:.1%} in {HELD_OUT_FOLDS}-fold cross-validation of the weights."
        )
    if fusion.why_no_model:
        yield f"It has scores but no model: {'; '.join(fusion.why_no_model)}."
    else:
        yield "predict, export and serve take this folder. It holds a copy of each part's model."
