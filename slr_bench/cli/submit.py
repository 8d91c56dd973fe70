"""`slr-bench submit`."""

from collections.abc import Sequence
from pathlib import Path

from slr_bench.cli.composing import compose
from slr_bench.cli.overrides import take
from slr_bench.data.validation import validated
from slr_bench.reports.external import import_predictions
from slr_bench.training.settings import Settings


def submit(arguments: Sequence[str]) -> None:
    if {"-h", "--help"} & set(arguments):
        print("usage: slr-bench submit predictions=CSV name=NAME dataset=... dataset.root=... [output=DIR]")
        return
    table, arguments = take(arguments, "predictions", "CSV (with the columns id and predicted)")
    name, arguments = take(arguments, "name", "NAME (of the model)")
    for job in compose(arguments):
        settings = validated(Settings, job.config)
        output = settings.output.expanduser()
        print(import_predictions(Path(table).expanduser(), settings.dataset.load(), name=name, output=output))
