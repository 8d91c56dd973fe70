"""`slr-bench submit`."""

from collections.abc import Sequence
from pathlib import Path

from slr_bench.cli.composing import compose
from slr_bench.cli.overrides import shareable_command, take
from slr_bench.config.settings import Settings
from slr_bench.config.validation import validated
from slr_bench.runs.submitting import import_predictions


def submit(arguments: Sequence[str]) -> None:
    if {"-h", "--help"} & set(arguments):
        print(
            "usage: slr-bench submit predictions=CSV name=NAME dataset=... dataset.root=... [--allow-missing]"
        )
        return
    partial = "--allow-missing" in arguments
    table, arguments = take(
        [argument for argument in arguments if argument != "--allow-missing"],
        "predictions",
        "CSV (with the columns id and predicted)",
    )
    name, arguments = take(arguments, "name", "NAME (of the model)")
    for job in compose(arguments):
        settings = validated(Settings, job.config)
        words = [*["--allow-missing"] * partial, "predictions=CSV", f"name={name}", *job.overrides]
        folder = import_predictions(
            Path(table).expanduser(),
            settings.dataset.load(),
            name=name,
            output=settings.output.expanduser(),
            allow_missing=partial,
            command=shareable_command("submit", words),
        )
        print(folder)
