"""Hydra's steps from a command line to its jobs, without the work that `@hydra.main` repeats.

That composes every job twice from the files, at 0.1 s a time. But only a job's choices among config groups
decide which files are merged, and its other overrides are applied to the result. So each set of choices is
composed once here. The parts used are Hydra 1.3's own, and a test compares the outcome with `@hydra.main`'s.
"""

import os
import pickle
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from hydra import version
from hydra._internal.callbacks import Callbacks
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper, BasicSweeperConf
from hydra._internal.hydra import Hydra
from hydra._internal.utils import create_automatic_config_search_path, get_args_parser
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.core.plugins import Plugins
from hydra.types import HydraContext, RunMode
from omegaconf import DictConfig, OmegaConf, open_dict

from slr_bench.errors import InputError

CONFIG_PATH, CONFIG_NAME, VERSION_BASE = "pkg://slr_bench.conf", "config", "1.3"
_NO_QUESTIONS = {"overrides", "run", "multirun", "config_dir", "config_name", "config_path"}


class Expanded(NamedTuple):
    config: DictConfig
    hydra: Any  # Hydra's own settings, less those that differ between jobs of the same choices
    overrides: list[str]


class _Base(NamedTuple):
    pickled: bytes  # which is quicker to copy from than a config
    hydra: Any
    incomplete: bool  # a sweep may leave a group unchosen, and a job may not


class CommandLine:
    def __init__(self, words: Sequence[str]) -> None:
        version.setbase(VERSION_BASE)
        parser = get_args_parser()
        parser.prog = "slr-bench"
        self._given = given = parser.parse_args(words)
        self._name = given.config_name or CONFIG_NAME
        path = create_automatic_config_search_path(None, __name__, given.config_path or CONFIG_PATH)
        if given.config_dir:
            folder = Path(os.path.abspath(given.config_dir))  # noqa: PTH100 - links stay as they were typed
            if not folder.is_dir():
                raise InputError(f"--config-dir names {folder}, which is no folder.")
            path.prepend("command-line", f"file://{folder}", SearchPathQuery(provider="schema"))
        self._loader = ConfigLoaderImpl(path)
        Hydra("slr-bench", self._loader)  # registers its resolvers
        grammar = OverridesParser.create(self._loader)
        self._parse = cache(lambda word: grammar.parse_overrides([word])[0])
        self._is_group = cache(self._loader.repository.group_exists)
        self._bases: dict[tuple[str, ...], _Base] = {}

    def needs_hydra_main(self) -> bool:
        """For a question such as --help, and for a sweep that has a say in how Hydra works."""
        if any(value for flag, value in vars(self._given).items() if flag not in _NO_QUESTIONS):
            return True
        own = self._shared().hydra
        plain = own.sweeper._target_ == BasicSweeperConf._target_
        return not plain or any((own.searchpath, own.callbacks, own.job.env_set))

    def jobs(self) -> Iterator[Expanded]:
        for words in self._each_jobs_overrides():
            base = self._base(words, RunMode.RUN)
            config = pickle.loads(base.pickled)
            values = [each for each in map(self._parse, words) if not self._chooses(each)]
            self._loader._apply_overrides_to_config(values, config)
            own = [word for word in words if not self._parse(word).is_hydra_override()]
            yield Expanded(config, base.hydra, list(OmegaConf.create(own, parent=config)))  # interpolated

    def launch(self, task: Callable[[DictConfig], None], jobs: Sequence[Sequence[str]]) -> None:
        """Give these jobs alone to the launcher, each by its overrides, and wait for them."""
        config = self._whole()
        callbacks = Callbacks(config)
        callbacks.on_multirun_start(config=config, config_name=self._name)
        launcher = Plugins.instance().instantiate_launcher(
            HydraContext(self._loader, callbacks), task, config
        )
        for result in launcher.launch(jobs, initial_job_idx=0):
            _ = result.return_value  # raises what the job raised
        callbacks.on_multirun_end(config=config, config_name=self._name)

    def _each_jobs_overrides(self) -> list[list[str]]:
        words, own = self._given.overrides, self._shared().hydra
        typed = list(map(self._parse, words))
        mode = RunMode.MULTIRUN if self._given.multirun else own.mode or RunMode.RUN
        self._loader.validate_sweep_overrides_legal(typed, mode, from_shell=True)
        if mode == RunMode.RUN:
            return [words]
        params = self._whole().hydra.sweeper.params if own.sweeper.params else {}  # they may interpolate
        ready = [self._parse(f"{key}={value}") for key, value in params.items()]
        swept = [*ready, *(each for each in typed if not each.is_hydra_override())]
        for_hydra = [word for word in words if self._parse(word).is_hydra_override()]
        return [[*for_hydra, *job] for job in BasicSweeper.split_arguments(swept, None)[0]]

    def _whole(self) -> DictConfig:
        return self._loader.load_configuration(self._name, self._given.overrides, RunMode.MULTIRUN)

    def _shared(self) -> _Base:
        fixed = [word for word in self._given.overrides if not self._parse(word).is_sweep_override()]
        return self._base(fixed, RunMode.MULTIRUN)

    def _chooses(self, override: Override) -> bool:
        if override.is_hydra_override():
            return True
        return self._is_group(override.key_or_group) and not isinstance(override.value(), dict)

    def _base(self, words: Sequence[str], mode: RunMode) -> _Base:
        choices = tuple(word for word in words if self._chooses(self._parse(word)))
        base = self._bases.get(choices)
        if base is None or (mode == RunMode.RUN and base.incomplete):
            config = self._loader.load_configuration(self._name, list(choices), mode)
            with open_dict(config):
                own = config.pop("hydra")
            incomplete = bool(OmegaConf.missing_keys(own.runtime.choices))
            base = self._bases[choices] = _Base(pickle.dumps(config), own, incomplete)
        return base
