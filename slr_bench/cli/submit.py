"""`slr-bench submit`."""

from collections.abc import Sequence
from pathlib import Path

from slr_bench.cli.composing import compose
from slr_bench.cli.overrides import shareable_command, take
from slr_bench.errors import InputError
from slr_bench.runs.submitting import import_predictions

_FLAGS = ("--allow-missing", "--names", "--indices", "--replace")
_USAGE = """usage: slr-bench submit predictions=CSV name=NAME dataset=... dataset.root=... [seed=N] [FLAGS]

  --allow-missing  the table may lack clips
  --names          its classes are names, even if they look like indices
  --indices        its classes are places in the dataset's list of classes, from 0
  --replace        drop other predictions that were submitted under this name and seed"""


def submit(arguments: Sequence[str]) -> None:
    if {"-h", "--help"} & set(arguments):
        print(_USAGE)
        return
    flags = [flag for flag in _FLAGS if flag in arguments]
    if "--names" in flags and "--indices" in flags:
        raise InputError("A table's classes are names or indices. Give one of --names and --indices.")
    table, arguments = take(
        [argument for argument in arguments if argument not in flags],
        "predictions",
        "CSV (with the columns id and predicted)",
    )
    name, arguments = take(arguments, "name", "NAME (of the model)")
    jobs = [(job.settings(), job.overrides) for job in compose(arguments)]
    if len({settings.seed for settings, _ in jobs}) > 1:
        raise InputError(f"{table} holds the predictions of one seed. Submit each seed's own table.")
    for settings, overrides in jobs:
        words = [*(flag for flag in flags if flag != "--replace"), "predictions=CSV", f"name={name}"]
        folder = import_predictions(
            Path(table).expanduser(),
            settings.dataset.load(),
            name=name,
            output=settings.output.expanduser(),
            seed=settings.seed,
            classes="indices" if "--indices" in flags else "names" if "--names" in flags else None,
            allow_missing="--allow-missing" in flags,
            overwrite="--replace" in flags,
            command=shareable_command("submit", [*words, *overrides]),
        )
        print(folder)
