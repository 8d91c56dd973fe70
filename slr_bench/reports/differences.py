"""Name the settings in which rows or runs differ, where nothing else shows them."""

import json
from collections.abc import Collection, Hashable, Sequence
from typing import Any, NamedTuple

from slr_bench.plugins import TARGET
from slr_bench.reports.partition import partition
from slr_bench.reports.settings import model_name
from slr_bench.storage import value_digest

_BATCH_NORM = "trainer.batch_norm_size"
_OF_WEIGHTS = ("model.weights", "model.sha256", "model.source", "model.normalization")


class Entry(NamedTuple):
    """A row or a run, with the names that its reader sees in any case."""

    settings: dict[str, Any]
    model: str
    weights: str | None
    sampling: str


def differences(entries: Sequence[Entry], shown: Collection[str]) -> list[list[str]]:
    """For each entry, the `key=value` of its settings that stand out. The keys in `shown` have columns."""
    notes: list[dict[str, Any]] = [{} for _ in entries]
    sections = [{key.partition(".")[0] for key in entry.settings} for entry in entries]
    for key in sorted({key for entry in entries for key in entry.settings} - {*shown, _BATCH_NORM}):
        # An entry is compared only with those to which the setting applies: a pose model has no `transform`.
        section = key.partition(".")[0]
        concerned = [index for index, own in enumerate(sections) if section in own]
        if section == "dataset":  # imported predictions and fusions state only some of its keys
            concerned = [index for index in concerned if key in entries[index].settings]
        for alike in partition(concerned, lambda index: _implied_by(key, entries[index])):  # noqa: B023
            values = [entries[index].settings.get(key) for index in alike]
            if values.count(values[0]) < len(values):
                for index, value in zip(alike, values, strict=True):
                    if key in entries[index].settings:
                        notes[index][key] = value
    _note_batch_norm(entries, notes)
    _part_twins(entries, notes, shown)
    return [[f"{key}={_brief(key, own[key])}" for key in sorted(own)] for own in notes]


def _note_batch_norm(entries: Sequence[Entry], notes: list[dict[str, Any]]) -> None:
    """Only models with batch norm have this setting, and it is no news while it is the batch size."""
    sizes = [entry.settings.get(_BATCH_NORM) for entry in entries]
    odd = {
        None if size == entry.settings.get("trainer.batch_size") else size
        for entry, size in zip(entries, sizes, strict=True)
        if size
    }
    # A run without it, of a model that has it, dates from when batch norm saw whatever fitted the machine.
    models = [model_name(entry.settings) if _trains_backbone(entry) else None for entry in entries]
    stated = set(zip(models, map(bool, sizes), strict=True))
    for model, size, own in zip(models, sizes, notes, strict=True):
        if (size and len(odd) > 1) or (model and (model, not size) in stated):
            own[_BATCH_NORM] = size or "unset"


def _trains_backbone(entry: Entry) -> bool:
    return "trainer.batch_size" in entry.settings and not entry.settings.get("trainer.probe")


def _part_twins(entries: Sequence[Entry], notes: list[dict[str, Any]], shown: Collection[str]) -> None:
    """Whatever the rules above pass over, two entries with different settings never look the same."""

    def look(index: int) -> str:
        settings, *names = entries[index]
        return repr([names, [settings.get(key) for key in shown], sorted(notes[index].items())])

    for twins in partition(range(len(entries)), look):
        for key in {key for index in twins for key in entries[index].settings}:
            values = [entries[index].settings.get(key, "unset") for index in twins]
            if values.count(values[0]) < len(values):
                for index, value in zip(twins, values, strict=True):
                    notes[index][key] = value


def _brief(key: str, value: object) -> str:
    """A long value, such as a list of augmentations, is cut; its hash keeps it apart from others."""
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        value = f"[{','.join(value)}]"
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    if key == "code":
        return text[:8]
    return text if len(text) <= 32 or key.endswith(TARGET) else f"{text[:18]}…{value_digest(value)[:6]}"


def _implied_by(key: str, entry: Entry) -> Hashable:
    """The choice, shown in any case, that brings this setting with it."""
    settings, section = entry.settings, key.partition(".")[0]
    own_code = settings.get(f"{section}.{TARGET}")
    match section:
        case "model":
            return entry.model, key in _OF_WEIGHTS and entry.weights
        case "sampler" if key == f"sampler.{TARGET}":
            return entry.sampling
        case "sampler":
            return settings.get("sampler.name"), own_code
        case "fusion":
            return entry.model, tuple(settings["fusion.parts"])
        case "code":
            return frozenset((name, value) for name, value in settings.items() if name.endswith(TARGET))
        case "loss" | "optimizer":
            return own_code
        case "data" | "keypoints":
            return tuple(settings.get(f"dataset.{name}") for name in ("name", "protocol", "shots"))
        case "dataset" | "pose" | "task" | "seed":
            return None
    return settings.get("recipe.name")
