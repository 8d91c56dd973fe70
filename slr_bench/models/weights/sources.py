"""From a name, a file or a run folder to a checkpoint on disk and its digest."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from slr_bench.card import (
    CARD_FILE,
    WEIGHTS_FILE,
    Blueprint,
    ModelCard,
    exported_name,
    read_card,
    recorded_name,
    verified_digest,
)
from slr_bench.errors import InputError
from slr_bench.hub import model_path
from slr_bench.models.catalog import find_spec
from slr_bench.storage import file_digest, value_digest

Weights = str | os.PathLike[str] | None

PRETRAINED = ("kinetics400", "imagenet", "pretrained")


@dataclass(frozen=True)
class Source:
    name: str  # "none", one of PRETRAINED, a file's name without its folder, or a run's name
    sha256: str | None = None
    path: Path | None = None
    card: ModelCard | None = None  # for one of our runs


def resolve_weights(model: str | Blueprint, weights: Weights) -> Source:
    """Find, and if need be fetch, the weights that a model starts from. None means its default."""
    spec = find_spec(model)
    if run := run_in(weights):
        card = _card_of(spec.blueprint, run)
        name = recorded_name(run) or exported_name(run) or run.name
        return Source(name, verified_digest(run, card), run / WEIGHTS_FILE, card)
    if weights is None:
        weights = spec.default_weights
    choice = weights.lower() if isinstance(weights, str) else None
    if choice == "none":
        return Source("none")
    if choice == "pretrained" and spec.published:
        choice = spec.default_weights
    if choice and choice in spec.published:
        path = spec.published[choice]()
        return Source(choice, file_digest(path), path)

    remedy = (
        f"Set model.weights to {', '.join([*spec.published, 'none'])}, a checkpoint file or a run folder."
    )
    if choice in PRETRAINED:
        raise InputError(f"{spec.title} has no {choice} weights. {remedy}")
    if not (path := _absolute(weights)).is_file():
        raise InputError(f"The weights {os.fspath(weights)!r} are neither a file nor a folder. {remedy}")
    return Source(path.name, file_digest(path), path)


def run_in(weights: Weights) -> Path | None:
    """The folder, if the weights are a run's."""
    if not weights or (isinstance(weights, str) and weights.lower() in ("none", *PRETRAINED)):
        return None
    path = _absolute(weights)
    if path.name == WEIGHTS_FILE and path.with_name(CARD_FILE).is_file():
        return path.parent
    return path if path.is_dir() else None


def as_trained(model: str | Blueprint, weights: Weights) -> Blueprint:
    """With the architecture on the card, if the weights are a run's: then nothing has to be fetched."""
    blueprint = find_spec(model).blueprint
    run = run_in(weights)
    return replace(blueprint, architecture=_card_of(blueprint, run).architecture) if run else blueprint


def _absolute(weights: str | os.PathLike[str]) -> Path:
    return Path(os.path.abspath(model_path(weights)))  # noqa: PTH100 - a link keeps its own name


def _card_of(blueprint: Blueprint, run: Path) -> ModelCard:
    card = read_card(run)
    held = card.blueprint
    if (held.name, held.library) != (blueprint.name, blueprint.library):
        choice = f"{held.library} model.name={held.name}" if held.library else held.name
        raise InputError(
            f"{run} holds a {held.name}, not a {blueprint.name}"
            f"{' of ' + (blueprint.library or 'our own') if held.name == blueprint.name else ''}. "
            f"Set model={'custom' if held.net else choice}, or give another run."
        )
    for key in ("net", "options", "inputs") if held.net else ("net", "options"):
        theirs, ours = getattr(held, key), getattr(blueprint, key)
        if value_digest(theirs) != value_digest(ours):  # a tuple comes back from the card as a list
            raise InputError(
                f"{run} was trained with model.{key}={theirs}, not {ours}. Set the same, or give another run."
            )
    return card
