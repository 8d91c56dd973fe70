"""From settings to jobs. Everything that can be wrong with the input is found here, before any training."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from slr_bench.adapters.listing import examples
from slr_bench.config.dataset import DatasetSettings
from slr_bench.config.settings import Settings
from slr_bench.console import console
from slr_bench.data.batches import make_augmentation
from slr_bench.data.pose_preprocessing import PosePreprocessing
from slr_bench.data.preparation import announce, mean_padding
from slr_bench.data.pixel_preprocessing import PixelPreprocessing
from slr_bench.errors import InputError
from slr_bench.manifest import Manifest, Sample
from slr_bench.models import check_model, resolve_weights
from slr_bench.models.weights.sources import Source
from slr_bench.results.describe import describe_data
from slr_bench.results.record import RECORD_FILE, Record, read_record
from slr_bench.runs.leakage import Seen, read_seen, require_same_classes
from slr_bench.runs.outputs import output_names, steps_in, too_long
from slr_bench.storage import value_digest


class Order(NamedTuple):
    """What the user asked for."""

    settings: Settings
    command: str
    evaluate: bool = False  # score the run given as the weights, without training


class Turn(NamedTuple):
    """How a sweep runs a job this time."""

    group: str = ""  # names the sweep
    until_epoch: int | None = None  # stop here, keeping the checkpoint
    show_progress: bool = True


@dataclass(frozen=True)
class Job:
    settings: Settings
    manifest: Manifest
    preprocessing: Preprocessing
    record: Record  # as it is before the run starts
    seen: Seen  # by the weights that the run begins from
    outputs: list[str]  # the classes, or the tokens
    temperature: float | None  # of the run that is evaluated

    @property
    def folder(self) -> Path:
        return self.settings.output.expanduser().absolute() / self.record.name

    @property
    def trains(self) -> bool:
        return "evaluated" not in self.record.config

    @property
    def status(self) -> str:
        record = self.saved_record()
        return record.status if record else "new"

    def frames_encoded(self, sample: Sample) -> int:
        """For one view. Each frame of an RGB sentence counts in every window that holds it."""
        sampler = self.settings.sampler
        if sampler.name != "whole":
            return sampler.frames
        steps = steps_in(self.settings, sample.seconds, self.manifest.fps)
        return steps if self.settings.reads == "pose" else steps * sampler.frames

    def saved_record(self) -> Record | None:
        return read_record(self.folder) if (self.folder / RECORD_FILE).exists() else None


def plan_jobs(orders: Sequence[Order], *, decode: bool = True) -> list[Job]:
    """One job for each distinct run. With `decode`, the caches are filled."""
    load, resolve = cache(DatasetSettings.load), cache(_resolve)
    for settings, _, evaluate in orders:  # quick checks on all come before slow work on any
        _check_model(settings)
        manifest = load(settings.dataset)
        make_augmentation(settings.preprocessing(manifest), settings.recipe, settings.seed)
        _check_splits(manifest, settings, evaluate)
        _check_source(resolve(settings.model.name, settings.model.weights), manifest, evaluate)

    jobs, prepared, told = {}, {}, set()
    for order in orders:
        settings = order.settings
        manifest, key = load(settings.dataset), settings.cache_key
        if key not in prepared:
            manifest = settings.fill_cache(manifest) if decode else manifest
            prepared[key] = manifest, settings.keypoints_digest(manifest)
            _check_splits(manifest, settings, order.evaluate)
            if settings.dataset.root not in told:
                told.add(settings.dataset.root)
                announce(manifest)
        job = _job(order, *prepared[key], resolve(settings.model.name, settings.model.weights))
        if ids := job.record.too_long:
            console.print(
                f"{job.record.name}: {len(ids):,} training sentences have more glosses than steps, and are "
                f"left out: {examples(ids)}. result.json lists them all; a lower sampler.interval keeps more."
            )
        jobs[job.folder] = job
    return list(jobs.values())


def _job(order: Order, manifest: Manifest, keypoints: str | None, source: Source) -> Job:
    settings, sampler = order.settings, order.settings.sampler
    config = settings.identity(manifest, source.name, keypoints)
    if order.evaluate:
        config["evaluated"] = source.name
    # The weights count by their bytes, so that renaming their file makes no new run.
    nameless = {**config, "model": {**config["model"], "weights": source.sha256}}
    digest = value_digest([nameless, manifest.fingerprint])[:10]
    sampling = {
        "strided": f"{sampler.frames}x{sampler.interval}-",
        "uniform": f"{sampler.frames}u-",
        "whole": f"{settings.task.name}-",
    }[sampler.name]
    padding = mean_padding(manifest, sampler.build())
    if "sampler" not in config:
        sampling, padding = "", 0
    record = Record(
        name=f"{manifest.name}-{settings.model.name}-{sampling}{digest}",
        status="running",
        config=config,
        command=order.command,
        data=describe_data(manifest, padding=padding),
        ready_keypoints=bool(keypoints and settings.dataset.keypoints),
        too_long=[] if order.evaluate else too_long(settings, manifest),
    )
    evaluated = source.card if order.evaluate else None
    return Job(
        settings,
        manifest,
        settings.preprocessing(manifest, evaluated),
        record,
        _seen_by(source),
        output_names(settings, manifest, evaluated),
        evaluated.temperature if evaluated else None,
    )


def _resolve(name: str, weights: str | None) -> Source:
    return Source("none") if name == "hmm_gmm" else resolve_weights(name, weights)


def _check_model(settings: Settings) -> None:
    if settings.reads != "gloves":
        check_model(settings.model.name, frames=settings.sampler.frames, size=settings.transform.size)
        return
    from slr_bench.runs.hmm import checked_options

    checked_options(settings.model.options)


def _check_splits(manifest: Manifest, settings: Settings, evaluate: bool) -> None:
    for split in ("test",) if evaluate else ("train", "test"):
        if not manifest.split(split):
            lost = [
                f"For one, {a.sample.path}: {a.reason}. " for a in manifest.absent if a.sample.split == split
            ]
            raise InputError(
                f"{manifest.name} has no usable {split} clips under the protocol {manifest.protocol}. "
                f"{''.join(lost[:1])}slr-bench inspect shows what is there."
            )
    trainer = settings.trainer
    if not evaluate and min(trainer.batch_size, len(manifest.split("train"))) < trainer.devices:
        raise InputError(
            f"trainer.devices={trainer.devices} leaves some devices without a clip. trainer.batch_size "
            "counts the clips of all devices together: raise it, or use fewer."
        )
    if settings.sweep.halving and not manifest.split("val"):
        raise InputError(
            f"sweep.halving chooses on validation, and the protocol {manifest.protocol} has none. "
            "Choose another protocol."
        )


def _seen_by(source: Source) -> Seen:
    return read_seen(source.path.parent) if source.card and source.path else Seen()


def _check_source(source: Source, manifest: Manifest, evaluate: bool) -> None:
    if evaluate and source.card and manifest.target == "sign":
        require_same_classes(manifest, source.card.classes, run=source.name)
    _seen_by(source).refuse_overlap(manifest, run=source.name)
