"""`slr-bench evaluate`: a run's own settings, with only the overrides given on top."""

from collections.abc import Sequence
from pathlib import Path

from omegaconf import OmegaConf

from slr_bench.cli.composing import Composed, compose
from slr_bench.cli.overrides import key_of, shareable_command, take
from slr_bench.cli.train import conclude
from slr_bench.data.validation import validated
from slr_bench.errors import InputError
from slr_bench.results.record import Record, read_record
from slr_bench.training.processes import job_context
from slr_bench.training.settings import Settings

_CHANGEABLE = (
    *("dataset", "output", "reader", "cache.", "transform.framing", "sweep.parallel"),
    *(f"sampler.{key}" for key in ("views", "interval", "short")),
    *(f"trainer.{key}" for key in ("device", "workers", "precision", "micro_batch_size")),
)


def evaluate(arguments: Sequence[str]) -> int:
    if {"-h", "--help"} & set(arguments):
        print(f"usage: slr-bench evaluate run=RUN OVERRIDES\n\nThese may be overridden: {_changeable()}")
        return 0
    run, arguments = take(arguments, "run", "FOLDER (of a finished run)")
    folder = Path(run).expanduser().absolute()
    record = read_record(folder)
    if record.status != "finished" or "recipe" not in record.config or "evaluated" in record.config:
        raise InputError(f"{folder} holds no trained model. Give a run that slr-bench train has finished.")
    composed = compose(arguments)
    settings = [_settings(record, folder, job) for job in composed]
    if not settings:
        return 0
    job_context()
    from slr_bench.training.jobs import Order, plan_jobs
    from slr_bench.training.sweep import run_sweep, sweep_name

    commands = [shareable_command("evaluate", ["run=RUN", *job.overrides]) for job in composed]
    jobs = plan_jobs([Order(*pair, evaluate=True) for pair in zip(settings, commands, strict=True)])
    run_sweep(jobs, group=sweep_name(jobs))
    return conclude(jobs)


def _changeable() -> str:
    return ", ".join(key + "*" * key.endswith(".") for key in _CHANGEABLE)


def _settings(record: Record, folder: Path, job: Composed) -> Settings:
    given = OmegaConf.create(job.config)
    config = OmegaConf.create(
        {**{key: job.config[key] for key in ("output", "logger", "sweep")}, **record.config}
    )
    config.model.weights, config.trainer.devices = str(folder), 1
    keys = sorted(map(key_of, job.overrides))  # a group comes before its own keys
    for key in keys:
        if not key.startswith(_CHANGEABLE):
            raise InputError(
                f"{key} was fixed when the run was trained. evaluate can change: {_changeable()}."
            )
        if key != "dataset":
            OmegaConf.update(config, key, OmegaConf.select(given, key))
        elif given.dataset.name != config.dataset.name:
            config.dataset = {**job.config["dataset"], "fps": config.dataset.fps}  # the model knows one rate
    if "dataset.protocol" in keys:
        for key in ("fold", "folds"):
            config.dataset[key] = given.dataset[key]
    return validated(Settings, OmegaConf.to_container(config))  # type: ignore[arg-type]
