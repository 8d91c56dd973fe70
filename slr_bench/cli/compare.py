"""`slr-bench compare`."""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path


def compare(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(
        "slr-bench compare",
        description="The paired difference of two runs, its interval, and the clips where they disagree.",
    )
    parser.add_argument(
        "runs", nargs=2, type=Path, metavar="RUN", help="a run, or a folder of one setting's seeds and folds"
    )
    parser.add_argument(
        "--shared-clips", action="store_true", help="rescore on the test clips that both have"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    options = parser.parse_intermixed_args(arguments)

    from slr_bench.reports.comparing import load_pair
    from slr_bench.reports.render.comparison import comparison, comparison_lines

    pair = load_pair(*options.runs, shared_clips=options.shared_clips)
    print(json.dumps(comparison(pair)) if options.json else "\n".join(comparison_lines(pair)))
