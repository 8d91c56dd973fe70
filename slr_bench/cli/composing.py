"""From a command line to the configs of its jobs, through a plain `@hydra.main`."""

import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from importlib.resources import files
from typing import TYPE_CHECKING, Any, NamedTuple

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from slr_bench.cli.overrides import key_of, quoted, separate
from slr_bench.errors import InputError

if TYPE_CHECKING:
    from slr_bench.config.settings import Settings


class Composed(NamedTuple):
    config: dict[str, Any]
    overrides: list[str]  # those that give this job alone

    def settings(self) -> "Settings":
        from slr_bench.config.files import dataset_config
        from slr_bench.config.model import ModelSettings
        from slr_bench.config.settings import Settings
        from slr_bench.config.validation import validated

        also = {name: dataset_config(name, given) for name, given in self.config["also"].items()}
        config = {**self.config, "also": also}
        if config["transform"]["size"] is None:  # it follows the weights, so their library is asked
            from slr_bench.models import find_spec

            size = find_spec(validated(ModelSettings, config["model"]).blueprint).size
            config = {**config, "transform": {**config["transform"], "size": size}}
        return validated(Settings, config)


def current_job(config: DictConfig) -> Composed:
    """For use inside a Hydra task."""
    fields: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    return Composed(fields, list(HydraConfig.get().overrides.task))


def is_launcher_override(override: str) -> bool:
    return key_of(override).startswith(("hydra/launcher", "hydra.launcher"))


def compose(arguments: Sequence[str]) -> list[Composed]:
    """Every job's config, without running any. Empty if Hydra answered by itself, as for --help."""
    jobs = []

    def collect(config: DictConfig) -> None:
        jobs.append(current_job(config))

    with tempfile.TemporaryDirectory() as scratch:
        local = [argument for argument in arguments if not is_launcher_override(argument)]
        call_hydra(collect, [*local, f"hydra.sweep.dir={quoted(scratch)}", "hydra/launcher=basic"])
    return jobs


def call_hydra(task: Callable[[DictConfig], None], arguments: Sequence[str]) -> None:
    flags, overrides = separate(arguments)
    with _command_line(["slr-bench", *flags, *overrides]):
        try:
            hydra.main("pkg://slr_bench.conf", "config", version_base="1.3")(task)()
        except (HydraException, OmegaConfBaseException) as error:
            raise InputError(_explain(error)) from None
        except SystemExit as answered:
            if answered.code:
                raise


@contextmanager
def _command_line(words: list[str]) -> Iterator[None]:
    os.environ["HYDRA_FULL_ERROR"] = "1"  # or Hydra prints its own message and exits
    original, sys.argv = sys.argv, words
    try:
        yield
    finally:
        sys.argv = original


def _explain(error: Exception) -> str:
    """Hydra's own remedy for a mistyped key is to add it with +, which would only hide the mistake."""
    message = str(error).strip()
    if isinstance(error, MissingConfigException) and error.options and error.missing_cfg_file:
        group, _, name = error.missing_cfg_file.rpartition("/")
        return f"There is no {group} {name!r}. Choose from: {', '.join(error.options)}."
    if isinstance(error, MissingMandatoryValue):
        return f"This needs a value for {error.full_key}. Add {error.full_key}=... to the command."
    if found := re.search(r"Missing mandatory value: (\S+)", message):  # of one that another refers to
        return f"This needs a value for {found[1]}. Add {found[1]}=... to the command."
    if found := re.match(r"Could not override '([^']+)'", message):
        close = get_close_matches(found[1], list(_known_keys()), n=1)
        remedy = f"Did you mean {close[0]}?" if close else "slr-bench train --help lists them all."
        return f"There is no setting {found[1]}. {remedy}"
    if found := re.match(r"Ambiguous value for argument '(.+)'", message):
        return f"{found[1]} gives several values. Add -m to sweep over them."
    return "\n".join(message.splitlines()[:3])


def _known_keys() -> set[str]:
    def walk(node: Any, prefix: str) -> Iterator[str]:
        for key, value in node.items():
            yield f"{prefix}{key}"
            if isinstance(value, Mapping):
                yield from walk(value, f"{prefix}{key}.")

    keys = {"experiment", "recipe", "sampler", "task"}
    for name in ("config", "sampler/strided", "recipe/strong", "model/mvit_v2_s"):
        text = (files("slr_bench.conf") / f"{name}.yaml").read_text(encoding="utf-8")
        group = name.rpartition("/")[0]
        keys.update(walk(OmegaConf.to_container(OmegaConf.create(text)), group and f"{group}."))
    return keys
