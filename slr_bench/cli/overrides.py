"""Hydra overrides as people type them."""

import re
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path

from hydra.core.override_parser.types import Quote, QuotedString

from slr_bench.errors import InputError
from slr_bench.hub import hub_address
from slr_bench.results.placeholders import MEANINGS

_PATH_KEYS = {
    "dataset.root": "ROOT",
    "dataset.keypoints": "KEYPOINTS",
    "dataset.glosses": "GLOSSES",
    "model.weights": "WEIGHTS",
    "output": None,
}
_TEXT_KEYS = ("label", "display_name", *(f"dataset.{key}" for key in "title caveat pattern tiers".split()))
_NOT_PATHS = ("null", "none", "imagenet", "kinetics400", "pretrained")
_FLAGS_WITH_VALUES = (
    "--cfg -c --package -p --config-dir -cd --config-name -cn --config-path -cp --info -i".split()
)


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def _is_portable(value: str) -> bool:
    """It means the same on every machine, as a path does not."""
    return value in _NOT_PATHS or bool(hub_address(value))


def _kind_of(override: str) -> str:
    """Its key. The settings of one more dataset are treated as the first one's."""
    return re.sub(r"^also\.[^.]+", "dataset", key_of(override))


def quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def separate(arguments: Sequence[str]) -> tuple[list[str], list[str]]:
    """Flags and overrides, in whichever order they were typed, with the paths among them quoted."""
    flags: list[str] = []
    overrides = []
    for previous, argument in zip(["", *arguments], arguments, strict=False):
        if argument.startswith("-") or (previous in _FLAGS_WITH_VALUES and "=" not in argument):
            flags.append(argument)
        elif "=" in argument or argument.startswith("~"):
            overrides.append(_quote_path(argument))
        else:
            raise InputError(
                f"{argument!r} is not KEY=VALUE. If it is part of a path, put the path in quotes."
            )
    return flags, overrides


def _quote_path(override: str) -> str:
    """Hydra refuses Cyrillic and brackets outside quotes, and takes every comma for a sweep."""
    key, _, value = override.partition("=")
    kind = _kind_of(key)
    if kind in _PATH_KEYS:
        require_filled_in(value)
    text = kind in _TEXT_KEYS or kind.startswith("dataset.columns.")
    if not (text or kind in _PATH_KEYS) or value.startswith(("'", '"')) or value == "null":
        return override
    if text or value.startswith("${"):
        return f"{key}={quoted(value)}"
    parts = value.split(",")
    several = kind != "output" and all(_is_portable(p) or Path(p).expanduser().exists() for p in parts)
    if not several or Path(value).expanduser().exists():
        parts = [value]
    return f"{key}={','.join(map(quoted, parts))}"


def require_filled_in(path: str) -> None:
    """Or a command that was copied from a leaderboard would train its run again, into a folder OUTPUT."""
    if path in MEANINGS and not Path(path).exists():
        raise InputError(f"{path} stands for {MEANINGS[path]}. Put that path in its place.")


def take(overrides: Sequence[str], key: str, meaning: str) -> tuple[str, list[str]]:
    """The value of an argument that is not a setting, and the other arguments."""
    values = [override.partition("=")[2] for override in overrides if key_of(override) == key]
    if len(values) != 1:
        raise InputError(f"Give {key}={meaning}, once.")
    return re.sub(r"""^(['"])(.*)\1$""", r"\2", values[0]), [o for o in overrides if key_of(o) != key]


def shareable_command(command: str, overrides: Iterable[str]) -> str:
    """The command line with its paths in capitals, and without what concerns only this sweep."""
    words = []
    for override in overrides:
        key, value = key_of(override), override.partition("=")[2].strip("'\"")
        if key != (kind := _kind_of(key)) and kind in _PATH_KEYS:
            words.append(f"+{key}={key.split('.')[1].upper()}_{_PATH_KEYS[kind]}")
        elif key in _PATH_KEYS and not _is_portable(value):
            words += [f"{key}={_PATH_KEYS[key]}"] if _PATH_KEYS[key] else []
        elif key in _PATH_KEYS:
            words.append(f"{key}={value}")
        elif not key.startswith(("sweep.", "hydra")):
            words.append(override)
    return shlex.join(["slr-bench", command, *words])
