"""Finding a dataset's spec: one of ours by its name, or one for a user's function."""

import re
from collections.abc import Callable, Iterator
from functools import partial, update_wrapper
from importlib import import_module
from typing import Any

from slr_bench.adapters.spec import DatasetSpec
from slr_bench.errors import InputError
from slr_bench.plugins import TARGET, Code, locate, make

# Imported in this order until a name is found. The rendered ones need OpenCV, and so come last.
ADAPTERS = (
    *("own_data", "slovo", "wlasl", "lsa64", "how2sign"),
    *("asl_citizen", "autsl", "msasl", "include", "semlex", "bukva", "google_islr", "phoenix"),
    *("synthetic_sentences", "synthetic", "synthetic_gloves"),
)
CUSTOM = "custom"


def all_specs() -> Iterator[tuple[str, DatasetSpec]]:
    for module in ADAPTERS:
        yield from import_module(f"{__package__}.{module}").SPECS.items()


def known_spec(name: str) -> DatasetSpec | None:
    return next((spec for known, spec in all_specs() if known == name), None)


def find_spec(name: str, code: Code | None = None) -> DatasetSpec:
    """`code` names the user's function and its arguments. From Python, the target may be the function."""
    spec = known_spec(name)
    if code and code.get(TARGET):
        if spec or not (isinstance(name, str) and re.fullmatch(r"\w[\w.-]{0,59}", name)):
            raise InputError(
                f"A dataset that your code lists cannot be called {name!r}. Use dataset={CUSTOM}, and for "
                "dataset.name up to 60 letters, digits, - and _ that name none of ours."
            )
        return DatasetSpec(_bound(code))
    if name == CUSTOM:
        raise InputError(
            f"dataset={CUSTOM} needs the function that lists it. Give dataset.{TARGET}=module.name."
        )
    if spec is None:
        choices = ", ".join([*dict(all_specs()), CUSTOM])
        raise InputError(f"There is no dataset {name!r}. Choose from: {choices}.")
    if code:
        raise InputError(f"The dataset {name} has no setting {next(iter(code))}. Check its spelling.")
    return spec


def _bound(code: Code) -> Callable[..., Any]:
    """The target with its own arguments given, under the signature that tells what else it takes."""
    target = code[TARGET]
    if callable(target):
        return update_wrapper(
            partial(target, **{k: v for k, v in code.items() if k != TARGET}), target, updated=()
        )
    return update_wrapper(partial(make, code), locate(target), updated=())
