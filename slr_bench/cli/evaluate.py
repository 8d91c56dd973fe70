"""`slr-bench evaluate`."""

from collections.abc import Sequence
from pathlib import Path

from slr_bench.cli.composing import compose
from slr_bench.cli.overrides import shareable_command, take
from slr_bench.cli.reusing import CHANGEABLE, reused, trained_record
from slr_bench.cli.train import conclude
from slr_bench.inference.exported import is_export
from slr_bench.sweep.processes import job_context

_USAGE = f"""usage: slr-bench evaluate run=RUN OVERRIDES

RUN is a finished run's folder, an exported folder, or one of Slovo's released ONNX files.
These may be overridden: {CHANGEABLE}"""


def evaluate(arguments: Sequence[str]) -> int:
    if {"-h", "--help"} & set(arguments):
        print(_USAGE)
        return 0
    run, arguments = take(arguments, "run", "FOLDER (of a finished run)")
    folder = Path(run).expanduser().absolute()
    if is_export(folder) or (folder.suffix.lower() == ".onnx" and not folder.is_dir()):
        from slr_bench.cli.evaluate_onnx import evaluate_onnx

        return evaluate_onnx(folder, compose(arguments))
    record = trained_record(folder)
    # The run's task brings the keys that may be overridden, such as task.beam.
    composed = [
        job._replace(overrides=job.overrides[1:]) for job in compose([f"task={record.task}", *arguments])
    ]
    settings = [reused(record, folder, job) for job in composed]
    if not settings:
        return 0
    job_context()
    from slr_bench.runs.planning import Order, plan_jobs
    from slr_bench.sweep.halving import run_sweep, sweep_name

    commands = [shareable_command("evaluate", ["run=RUN", *job.overrides]) for job in composed]
    jobs = plan_jobs([Order(*pair, evaluate=True) for pair in zip(settings, commands, strict=True)])
    run_sweep(jobs, group=sweep_name(jobs))
    return conclude(jobs)
