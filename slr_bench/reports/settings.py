"""The settings that make a run's row, also when each seed or fold began from a run of its own."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from slr_bench.plugins import TARGET
from slr_bench.results.record import Cost, Record
from slr_bench.storage import value_digest

_REPEAT_KEYS = ("seed", "dataset.fold")
_RUN_NAME = re.compile(".+-[0-9a-f]+")


def settings_of(record: Record, sources: Sequence[Record] = ()) -> dict[str, Any]:
    """By dotted key: the config less seed and fold, the data and the weights.

    Given its `sources`, the weights count by the settings that made them and not by their bytes.
    """
    data, weights = record.data, record.weights
    settings = {key: value for key, value in flatten(record.config) if key not in _REPEAT_KEYS}
    settings["data"] = data.fingerprint if data.fold is None else data.clips_digest
    if sources:
        source, *earlier = sources
        pattern = f"{source.name.rpartition('-')[0]}-*"  # a run's name ends in its digest
        settings |= {key: pattern for key in ("model.weights", "evaluated") if key in settings}
        settings["model.source"] = value_digest(settings_of(source, earlier))[:12]
    elif weights and weights.sha256:
        settings["model.sha256"] = weights.sha256[:12]
    return settings


def trace_sources(record: Record, find: Callable[[str], Record | None]) -> list[Record]:
    """The run that this one began from, the run that one began from, and so on, as far as they are found."""
    chain = [record]
    while (weights := chain[-1].weights) and all(weights.name != link.name for link in chain):
        if not (source := _RUN_NAME.fullmatch(weights.name) and find(weights.name)):
            break
        chain.append(source)
    return chain[1:]


def model_name(settings: Mapping[str, Any]) -> str:
    """A user's network goes by its import path."""
    return str(settings.get(f"model.net.{TARGET}") or settings.get("model.name", "unnamed"))


def sampling(frames: int | str | None, interval: int | str | None, *, otherwise: str = "uniform") -> str:
    if interval:
        return f"{frames or 'all'} × {interval}"
    return f"{frames} {otherwise}".strip() if frames else ""


def frames_of(settings: Mapping[str, Any]) -> int | None:
    """None for sentences, which are read whole."""
    signs = settings.get("task.name", "classification") == "classification"
    return settings.get("sampler.frames") if signs else None


def sampling_of(settings: Mapping[str, Any]) -> str:
    """Such as "32 × 2" or "16 uniform". A user's sampler goes by its class: "16 Keyframes"."""
    frames, interval = frames_of(settings), settings.get("sampler.interval")
    if target := settings.get(f"sampler.{TARGET}"):
        return f"{sampling(frames, interval, otherwise='')} {target.rpartition('.')[2]}"
    return sampling(frames, interval)


def views_of(settings: Mapping[str, Any]) -> int | None:
    views = settings.get("sampler.views")
    return views and views * (2 if settings.get("pose.mirror_view") else 1)


def measured(cost: Cost) -> Cost:
    """Records before format 3 have 0 for a figure that could not be measured."""
    return cost.model_copy(update={"gflops": cost.gflops or None, "latency_ms": cost.latency_ms or None})


def flatten(config: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in config.items():
        if isinstance(value, dict):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
