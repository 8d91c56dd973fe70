"""From settings to jobs. Everything that can be wrong with the input is found here, before any training."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from slr_bench.console import console
from slr_bench.data.augmentation import Augmentation
from slr_bench.data.preparation import announce_absent, prepare_clips
from slr_bench.data.preprocessing import Preprocessing
from slr_bench.errors import InputError
from slr_bench.manifest import Manifest
from slr_bench.models import check_model, resolve_weights
from slr_bench.models.weights import Source
from slr_bench.results.describe import describe_data
from slr_bench.results.record import RECORD_FILE, Record, read_record
from slr_bench.sampling import length_at
from slr_bench.storage import value_digest
from slr_bench.training.leakage import Seen, read_seen
from slr_bench.training.settings import DatasetSettings, Settings
from slr_bench.video.probing import VideoInfo, probe_videos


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

    def saved_record(self) -> Record | None:
        return read_record(self.folder) if (self.folder / RECORD_FILE).exists() else None


def plan_jobs(orders: Sequence[Order], *, decode: bool = True) -> list[Job]:
    """One job for each distinct run. With `decode`, the frame cache is filled."""
    load, resolve, prepare = cache(DatasetSettings.load), cache(resolve_weights), {}
    for settings, _, evaluate in orders:  # quick checks on all come before slow work on any
        check_model(settings.model.name, frames=settings.sampler.frames, size=settings.transform.size)
        manifest = load(settings.dataset)
        Augmentation(settings.preprocessing(manifest), settings.recipe, settings.seed)
        _check_splits(manifest, settings, evaluate)
        _check_source(resolve(settings.model.name, settings.model.weights), manifest, evaluate)

    jobs, told = {}, set()
    for order in orders:
        settings = order.settings
        manifest = load(settings.dataset)
        preprocessing = settings.preprocessing(manifest)
        key = (settings.dataset, preprocessing.store)
        if key not in prepare:
            manifest = prepare_clips(manifest, preprocessing.store) if decode else manifest
            prepare[key] = manifest, _test_seconds(manifest)
            _check_splits(manifest, settings, order.evaluate)
            if settings.dataset.root not in told:
                told.add(settings.dataset.root)
                announce_absent(manifest)
                for note in manifest.notes:
                    console.print(f"{manifest.name}: {note}")
        job = _job(order, *prepare[key], resolve(settings.model.name, settings.model.weights))
        jobs[job.folder] = job
    return list(jobs.values())


def _job(order: Order, manifest: Manifest, test_seconds: list[float], source: Source) -> Job:
    settings, sampler = order.settings, order.settings.sampler
    config = settings.identity(manifest, source.name)
    if order.evaluate:
        config["evaluated"] = source.name
    # The weights count by their bytes, so that renaming their file makes no new run.
    nameless = {**config, "model": {**config["model"], "weights": source.sha256}}
    digest = value_digest([nameless, manifest.fingerprint])[:10]
    sampling = f"{sampler.frames}x{sampler.interval}" if sampler.name == "strided" else f"{sampler.frames}u"
    padding = sampler.build().padding
    record = Record(
        name=f"{manifest.name}-{settings.model.name}-{sampling}-{digest}",
        status="running",
        config=config,
        command=order.command,
        data=describe_data(
            manifest, padding=statistics.fmean(padding(length_at(s, manifest.fps)) for s in test_seconds)
        ),
    )
    return Job(settings, manifest, settings.preprocessing(manifest), record, _seen_by(source))


def _test_seconds(manifest: Manifest) -> list[float]:
    samples = manifest.split("test")
    probes = probe_videos(sample.path for sample in samples)
    return [
        min(sample.end_seconds or info.seconds, info.seconds) - sample.start_seconds
        for sample in samples
        if isinstance(info := probes[sample.path], VideoInfo)
    ]


def _check_splits(manifest: Manifest, settings: Settings, evaluate: bool) -> None:
    for split in ("test",) if evaluate else ("train", "test"):
        if not manifest.split(split):
            raise InputError(
                f"{manifest.name} has no usable {split} clips under the protocol {manifest.protocol}. "
                "slr-bench inspect shows what is there."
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
    if evaluate and source.card and list(manifest.classes) != source.card.classes:
        theirs, ours = source.card.classes, manifest.classes
        pairs = enumerate(zip(theirs, ours, strict=False))
        difference = next(
            (f"class {index} is {a!r} in the run and {b!r} in the data" for index, (a, b) in pairs if a != b),
            f"the run has {len(theirs)} classes and the data {len(ours)}",
        )
        raise InputError(
            f"{source.name} cannot be scored on {manifest.name}: {difference}. Give data with the same "
            "classes in the same order, or fine-tune with slr-bench train model.weights=RUN."
        )
    _seen_by(source).refuse_overlap(manifest, run=source.name)
