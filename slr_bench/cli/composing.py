"""From a command line to the configs of its jobs."""

import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from difflib import get_close_matches
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import InterpolationResolutionError, MissingMandatoryValue, OmegaConfBaseException

from slr_bench.cli.expanding import CONFIG_NAME, CONFIG_PATH, VERSION_BASE, CommandLine
from slr_bench.cli.overrides import key_of, quoted, separate
from slr_bench.errors import InputError
from slr_bench.plugins import TARGET
from slr_bench.results.placeholders import nearby

if TYPE_CHECKING:
    from slr_bench.config.settings import Settings


class Composed(NamedTuple):
    config: dict[str, Any]
    overrides: list[str]  # those that give this job alone, and then the flags that find the user's files
    ignores_net: bool = False

    def settings(self) -> "Settings":
        from slr_bench.config.files import dataset_config
        from slr_bench.config.model import ModelSettings
        from slr_bench.config.settings import Settings
        from slr_bench.config.validation import validated

        also = {name: dataset_config(name, given) for name, given in self.config["also"].items()}
        config = {**self.config, "also": also}
        if config["transform"]["size"] is None:  # it follows the weights, so their library is asked
            from slr_bench.models import find_spec
            from slr_bench.models.weights.sources import as_trained

            model = validated(ModelSettings, config["model"])
            size = find_spec(as_trained(model.blueprint, model.weights)).size
            config = {**config, "transform": {**config["transform"], "size": size}}
        return validated(Settings, config)


def current_job(config: DictConfig) -> Composed:
    """For use inside a Hydra task."""
    hydra_config = HydraConfig.get()
    return _composed(config, hydra_config, list(hydra_config.overrides.task))


def _composed(config: DictConfig, hydra_config: Any, overrides: list[str]) -> Composed:
    fields: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    model, overrides = fields["model"], [*overrides, *_config_flags(hydra_config)]
    takes_net, net = _takes_net(hydra_config.runtime.choices["model"]), model["net"]
    if takes_net and not net[TARGET]:
        raise InputError(
            f"This needs a value for model.net.{TARGET}. Add model.net.{TARGET}=... to the command."
        )
    if takes_net is False or net == {TARGET: None}:  # any that was given is for another model of the sweep
        model["net"] = None
        overrides = [word for word in overrides if not key_of(word).startswith("model.net")]
    return Composed(fields, overrides, ignores_net=model["net"] is None and net != {TARGET: None})


def _config_flags(hydra_config: Any) -> Iterator[str]:
    for source in hydra_config.runtime.config_sources:
        if source.schema == "file":
            flag = "--config-path" if source.provider == "main" else "--config-dir"
            typed = flag == "--config-dir" and nearby(Path(source.path))  # the other takes no relative path
            yield f"{flag}={typed or 'CONFIG_DIR'}"
    if hydra_config.job.config_name != CONFIG_NAME:
        yield f"--config-name={hydra_config.job.config_name}"


@cache
def _takes_net(choice: str) -> bool | None:
    """None for a file of the user's."""
    file = files("slr_bench.conf") / "model" / f"{choice}.yaml"
    return "net" in OmegaConf.create(file.read_text(encoding="utf-8")) if file.is_file() else None


def is_launcher_override(override: str) -> bool:
    return key_of(override).startswith(("hydra/launcher", "hydra.launcher"))


def compose(arguments: Sequence[str]) -> list[Composed]:
    """Every job's config, without running any. Empty if Hydra answered by itself, as for --help."""
    local = [argument for argument in arguments if not is_launcher_override(argument)]
    jobs = compose_quickly(local) or compose_with_hydra_main(local)
    if jobs and all(job.ignores_net for job in jobs):
        raise InputError("model.net is for your own network. Add model=custom, or leave model.net out.")
    return jobs


def compose_quickly(arguments: Sequence[str]) -> list[Composed] | None:
    """None where only `@hydra.main` can answer."""
    with _explained(), suppress(InterpolationResolutionError):  # ${hydra:...} exists only inside a task
        line = CommandLine(_words(arguments))
        if not line.needs_hydra_main():
            return [_composed(*job) for job in line.jobs()]
    return None


def compose_with_hydra_main(arguments: Sequence[str]) -> list[Composed]:
    jobs = []

    def collect(config: DictConfig) -> None:
        jobs.append(current_job(config))

    with tempfile.TemporaryDirectory() as scratch, _explained():
        words = _words([*arguments, f"hydra.sweep.dir={quoted(scratch)}", "hydra/launcher=basic"])
        with _command_line(["slr-bench", *words]):
            try:
                hydra.main(CONFIG_PATH, CONFIG_NAME, version_base=VERSION_BASE)(collect)()
            except SystemExit as answered:
                if answered.code:
                    raise
    return jobs


def launch(task: Callable[[DictConfig], None], arguments: Sequence[str], jobs: Sequence[Composed]) -> None:
    """Run some of the arguments' jobs with the launcher that they name."""
    alone = [[word for word in job.overrides if not word.startswith("-")] for job in jobs]
    with _explained():
        CommandLine(_words(arguments)).launch(task, alone)


def _words(arguments: Sequence[str]) -> list[str]:
    flags, overrides = separate(arguments)
    return [*flags, *overrides]


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (HydraException, OmegaConfBaseException) as error:
        raise InputError(_explain(error)) from None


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
