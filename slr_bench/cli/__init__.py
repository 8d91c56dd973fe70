"""The `slr-bench` command. Each sub-command is imported only when chosen, so that help is instant."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from slr_bench import __version__, stopping
from slr_bench.errors import InputError

# name: (module, arguments, summary)
COMMANDS = {
    "train": ("train", "[-m] OVERRIDES", "one run, or with -m a sweep"),
    "evaluate": ("evaluate", "run=RUN OVERRIDES", "score a finished run again, or on other data"),
    "inspect": ("datasets", "OVERRIDES", "audit a dataset"),
    "cache": ("cache", "OVERRIDES | --show | --clear", "build, show or clear the caches"),
    "download": ("datasets", "NAME --to DIR", "fetch a dataset"),
    "runs": ("runs", "[DIR]", "list the runs: label, date, state, score, what differs"),
    "report": ("report", "DIR... --out DIR", "write the leaderboard of any runs"),
    "compare": ("compare", "RUN RUN", "their paired difference, and the clips where they disagree"),
    "predict": ("predict", "MODEL VIDEO... [--json] [--stream]", "name the signs in videos"),
    "export": ("export", "RUN --out DIR", "write a run's model as ONNX"),
    "serve": ("serve", "MODEL", "try a model in the browser"),
    "fuse": ("fuse", "RUN RUN...", "combine runs into one, weighted on validation"),
    "skeleton": ("skeleton", "VIDEO... --out DIR", "draw a signer's keypoints"),
    "curate": ("curate", "FOLDER --out DIR", "build a dataset from crowd recordings"),
    "submit": ("submit", "predictions=CSV name=NAME OVERRIDES", "add another model's predictions as a run"),
}

_EXAMPLES = """
OVERRIDES are Hydra's, such as dataset=wlasl100 dataset.root=data/wlasl sampler.frames=16,32.
`slr-bench train --help` lists every choice and setting. To see the whole thing work:

  slr-bench train experiment=quickstart"""


def _usage() -> str:
    rows = [f"  {f'{name} {arguments}':<44}{summary}" for name, (_, arguments, summary) in COMMANDS.items()]
    return "\n".join(["usage: slr-bench COMMAND ...", "", *rows, _EXAMPLES])


def run(arguments: Sequence[str]) -> int:
    """Run one command line and return its exit code."""
    name, *rest = arguments or ["--help"]
    if name in ("-h", "--help", "--version"):
        print(f"slr-bench {__version__}" if name == "--version" else _usage())
        return 0
    try:
        if name not in COMMANDS:
            raise InputError(f"There is no command {name!r}. Choose from: {', '.join(COMMANDS)}.")
        from slr_bench.console import never_fail_to_print

        never_fail_to_print(utf8=True)
        return getattr(import_module(f"{__name__}.{COMMANDS[name][0]}"), name)(rest) or 0
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except BrokenPipeError:  # the reader, such as head, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        if not error.strerror:
            raise
        place = f"{error.filename}: " if error.filename else ""
        print(f"error: {place}{error.strerror}. Mend that and repeat the command.", file=sys.stderr)
        return 2


def main() -> None:
    def stop(number: int, _: object) -> None:
        stopping.begin(128 + number)
        print("\nStopped. Repeat the command to go on from here.", file=sys.stderr)
        sys.exit(128 + number)

    gc.set_threshold(50_000)  # at the usual 700, the collector slows the libraries' imports
    signal.signal(signal.SIGINT, stop)
    signal.signal(signal.SIGTERM, stop)
    try:
        sys.exit(run(sys.argv[1:]))
    finally:
        stopping.release_threads()
