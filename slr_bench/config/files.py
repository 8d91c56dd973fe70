"""Reading `conf/` without Hydra."""

from importlib.resources import files
from typing import Any

from omegaconf import OmegaConf

from slr_bench.errors import InputError


def read_config(name: str, group: str = "") -> Any:
    choices = {file.name.removesuffix(".yaml"): file for file in (files("slr_bench.conf") / group).iterdir()}
    if name not in choices:
        raise InputError(f"There is no {group} {name!r}. Choose from: {', '.join(sorted(choices))}.")
    return OmegaConf.create(choices[name].read_text(encoding="utf-8"))


def dataset_config(name: str, given: Any) -> dict[str, Any]:
    """The settings of one more dataset: those `given`, over the defaults of the dataset that they name."""
    if not isinstance(given, dict):
        raise InputError(f"also.{name} holds a dataset's settings, as in +also.{name}.root=PATH.")
    own = read_config(given.get("name", name), "dataset")
    defaults: Any = OmegaConf.to_container(OmegaConf.merge(read_config("config").dataset, own))
    return defaults | given
