"""How a run gets its predictions, and the job that planning makes of that."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, TypeVar

from slr_bench.config.settings import Settings
from slr_bench.data.preprocessing import Augmenter, Inputs
from slr_bench.data.restoring import preprocessing_for
from slr_bench.errors import InputError
from slr_bench.manifest import Manifest
from slr_bench.models.weights.sources import Source
from slr_bench.results.record import Record
from slr_bench.runs.leakage import remember_clips
from slr_bench.runs.unseen import data_for
from slr_bench.training.hardware import Hardware

Result = TypeVar("Result")


class Once:
    """Calls a function once for equal arguments, since a sweep's jobs share their data and weights."""

    def __init__(self) -> None:
        self._results: dict[tuple[object, str], Any] = {}

    def __call__(self, function: Callable[..., Result], *arguments: Any, **options: Any) -> Result:
        key = function, repr([arguments, options])
        if key not in self._results:
            self._results[key] = function(*arguments, **options)
        return self._results[key]


class Turn(NamedTuple):
    """How a sweep runs a job this time."""

    group: str = ""  # names the sweep
    until_epoch: int | None = None  # stop here, keeping the checkpoint
    show_progress: bool = True


class Estimate(NamedTuple):
    seconds: float
    weight_bytes: int


class Method:
    """Fitting a network, scoring a saved one, or a baseline's own way. Making one checks the settings."""

    trains: ClassVar[bool] = True
    source = Source("none")  # the weights that it begins from

    def __init__(self, settings: Settings, once: Once) -> None:
        self.settings = settings

    @property
    def source_folder(self) -> Path | None:
        """Of the run or export that it begins from."""
        return self.source.path.parent if self.source.card and self.source.path else None

    @property
    def code(self) -> object:
        """The settings that may name code which the job's own process runs."""
        return None

    def require_source(self, sha256: str | None) -> None:
        """A run that is still training replaces its weights."""
        if sha256 != self.source.sha256:
            raise InputError(f"The weights {self.source.name} have changed meanwhile. Repeat the command.")

    def data(self, once: Once) -> Manifest:
        return once(data_for, self.settings.dataset, self.source_folder, evaluate=False)

    @staticmethod
    def inputs_of(settings: Settings, manifest: Manifest) -> Inputs:
        return preprocessing_for(settings, manifest.fps)

    def inputs(self, manifest: Manifest) -> Inputs:
        return self.inputs_of(self.settings, manifest)

    def companions(self, once: Once) -> Sequence["Method"]:
        """The runs that this one's job makes too."""
        return ()

    def augmenter(self, job: "Job") -> Augmenter | None:
        return None

    def remember(self, folder: Path, manifest: Manifest) -> None:
        """Write down the clips that the model in `folder` has met."""
        remember_clips(folder, manifest, self.source_folder)

    def check(self, manifest: Manifest) -> None:
        """Refuse what does not go with this data. It is asked again once undecodable clips are known."""

    def describe(self, record: Record, manifest: Manifest) -> None:
        """Put in a new record, and above all in its config, what is particular to this method."""

    def estimate(self, job: "Job", epochs_done: int, once: Once) -> Estimate | None:
        """Of the work that is left, if it can be told."""
        return None

    def run(self, job: "Job", record: Record, hardware: Hardware, turn: Turn) -> None:
        """Write the run's files, and complete `record`, which the caller saves. Every rank calls this."""
        raise NotImplementedError


@dataclass(frozen=True)
class Job:
    method: Method
    manifest: Manifest
    inputs: Any  # the method's
    record: Record  # as it is before the run starts
    folder: Path
    source_files: Mapping[Path, str]  # the user's code that its name stands for, with each file's digest
    parts: Sequence["Job"] = ()  # of its method's companions

    @property
    def settings(self) -> Settings:
        return self.method.settings

    @property
    def output(self) -> Path:
        return self.settings.output.expanduser().absolute()
