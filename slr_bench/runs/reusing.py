"""A trained run's settings, with only the overrides given on top."""

from collections.abc import Collection, Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any, NamedTuple

from slr_bench.card import CARD_FILE, ModelCard
from slr_bench.config.settings import Settings
from slr_bench.config.validation import validated
from slr_bench.errors import InputError
from slr_bench.inference.networks import no_model
from slr_bench.plugins import TARGET, require_trust
from slr_bench.results.record import Record, read_record

OF_EVALUATE = ("corruption", "strength", "embeddings", "retrieval")
_CHANGEABLE = (
    *("dataset", "output", "label", "display_name", "reader", "cache.", "transform.framing", "task.beam"),
    *(f"sampler.{key}" for key in ("views", "interval", "short")),
    *(f"trainer.{key}" for key in ("device", "workers", "precision", "micro_batch_size", "score_test")),
    "sweep.parallel",
    *OF_EVALUATE,
)
CHANGEABLE = ", ".join(key + "*" * key.endswith(".") for key in _CHANGEABLE)


class Changes(NamedTuple):
    """A composed config, of which only the `keys` that the user overrode count."""

    config: Mapping[str, Any]
    keys: Collection[str]
    trust_code: bool = False

    @property
    def name_a_split(self) -> bool:
        return any(f"dataset.{key}" in self.keys for key in ("protocol", "fold", "folds", "split_seed"))


def trained_record(folder: Path) -> Record:
    """Of a run that holds a model. An unfinished one holds its best weights so far."""
    record = read_record(folder)
    if not (folder / CARD_FILE).exists():
        raise no_model(folder, record)
    return record


def reused(record: Record, card: ModelCard, folder: Path, changes: Changes) -> Settings:
    """Nothing that the record names is imported without consent, and its loss and optimiser never are."""
    model = {key: value for key, value in record.config["model"].items() if key != "revision"}
    fixed = {**record.config, "model": {**model, "inputs": card.inputs, "net": card.net}}
    if card.preprocessing["sampler"].get("table"):
        if any(key.startswith("sampler.") for key in changes.keys):
            raise InputError(f"{folder} holds its sampler's choices, which are fixed. Evaluate its run.")
        fixed["sampler"] = card.preprocessing["sampler"]
    imported = [fixed["sampler"], None if "dataset" in changes.keys else fixed["dataset"]]
    require_trust(folder, imported, trust_code=changes.trust_code)
    settings = overridden(fixed, folder, changes)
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


def overridden(fixed: Mapping[str, Any], weights: Path, changes: Changes) -> Settings:
    """The composed config also fills the sections that `fixed` lacks."""
    given, own = changes.config, ("also", "output", "logger", "sweep")  # which no stored file may set
    config = deepcopy({key: value if key in own else fixed.get(key, value) for key, value in given.items()})
    config["model"]["weights"], config["trainer"]["devices"] = str(weights), 1
    for key in sorted(changes.keys):  # a group comes before its own keys
        if not key.startswith(_CHANGEABLE) or key == "dataset.target":
            raise InputError(f"{key} was fixed when the run was trained. evaluate can change: {CHANGEABLE}.")
        if key != "dataset":
            _copy(given, config, key.split("."))
        elif given["dataset"]["name"] != config["dataset"]["name"] or config["dataset"].get(TARGET):
            known = {name: config["dataset"].get(name) for name in ("fps", "target")}  # one of each a model
            config["dataset"] = {**deepcopy(given["dataset"]), **known}
    if "dataset.protocol" in changes.keys:
        config["dataset"] |= {key: given["dataset"][key] for key in ("fold", "folds")}
    return validated(Settings, config)


def _copy(source: Mapping[str, Any], target: dict[str, Any], path: list[str]) -> None:
    first, *rest = path
    if rest:
        _copy(source[first], target.setdefault(first, {}), rest)
    else:
        target[first] = source.get(first)
