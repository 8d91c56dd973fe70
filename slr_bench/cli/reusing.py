"""A finished run's settings, with only the overrides given on top."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

from slr_bench.cli.composing import Composed
from slr_bench.cli.overrides import key_of
from slr_bench.config.settings import Settings
from slr_bench.config.validation import validated
from slr_bench.errors import InputError
from slr_bench.manifest import Manifest
from slr_bench.results.record import Record, read_record
from slr_bench.runs.leakage import read_seen, require_same_classes

_CHANGEABLE = (
    *("dataset", "output", "reader", "cache.", "transform.framing", "task.beam", "sweep.parallel"),
    *(f"sampler.{key}" for key in ("views", "interval", "short")),
    *(f"trainer.{key}" for key in ("device", "workers", "precision", "micro_batch_size")),
)
CHANGEABLE = ", ".join(key + "*" * key.endswith(".") for key in _CHANGEABLE)


def trained_record(folder: Path) -> Record:
    record = read_record(folder)
    if record.config.get("model", {}).get("name") == "hmm_gmm":
        raise InputError(f"{folder} is a run of hmm_gmm, which keeps no model. Train it again instead.")
    if record.status != "finished" or "recipe" not in record.config or "evaluated" in record.config:
        raise InputError(f"{folder} holds no trained model. Give a run that slr-bench train has finished.")
    return record


def reused(record: Record, weights: Path, job: Composed) -> Settings:
    settings = overridden(record.config, weights, job)
    if (
        record.ready_keypoints
        and settings.dataset.name == record.data.name
        and not settings.dataset.keypoints
    ):
        raise InputError(
            f"{record.name} was trained on ready-made keypoints, and newly extracted ones would give another "
            "score. Give their place again, as dataset.keypoints or --keypoints."
        )
    return settings


def overridden(fixed: Mapping[str, Any], weights: Path, job: Composed) -> Settings:
    """The job's own config counts only where it was overridden, and for sections that `fixed` lacks."""
    given = OmegaConf.create(job.config)
    config = OmegaConf.create({key: fixed.get(key, default) for key, default in job.config.items()})
    config.model.weights, config.trainer.devices = str(weights), 1
    keys = sorted(map(key_of, job.overrides))  # a group comes before its own keys
    for key in keys:
        if not key.startswith(_CHANGEABLE) or key == "dataset.target":
            raise InputError(f"{key} was fixed when the run was trained. evaluate can change: {CHANGEABLE}.")
        if key != "dataset":
            OmegaConf.update(config, key, OmegaConf.select(given, key))
        elif given.dataset.name != config.dataset.name:
            known = {
                name: config.dataset.get(name) for name in ("fps", "target")
            }  # the model has one of each
            config.dataset = {**job.config["dataset"], **known}
    if "dataset.protocol" in keys:
        for key in ("fold", "folds"):
            config.dataset[key] = given.dataset[key]
    return validated(Settings, OmegaConf.to_container(config))  # type: ignore[arg-type]


def unseen_data(settings: Settings, classes: Sequence[str], folder: Path) -> Manifest:
    """The data, ready to be read, if the classifier in `folder` may be scored on it."""
    manifest = settings.dataset.load()
    require_same_classes(manifest, classes, run=folder.name)
    read_seen(folder).refuse_overlap(manifest, run=folder.name)
    return settings.fill_cache(manifest)
