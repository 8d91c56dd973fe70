"""A run of `model=hmm_gmm`, from tracks to its record."""

import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from itertools import combinations
from pathlib import Path
from typing import Any, ClassVar

import torch

from slr_bench.baseline.options import PARTS, Options
from slr_bench.config.settings import Settings
from slr_bench.config.validation import Section, validated
from slr_bench.console import console
from slr_bench.errors import InputError, needs_extra
from slr_bench.manifest import Manifest, Sample
from slr_bench.results.predictions import render_table
from slr_bench.results.record import Cost, Record
from slr_bench.results.scores import class_indices, ranks_of, save_scores, temperature_on_val
from slr_bench.runs.method import Job, Method, Once, Turn
from slr_bench.storage import cache_path, replacing
from slr_bench.training.cost import describe_environment, peak_memory_mb
from slr_bench.training.hardware import Hardware

with needs_extra("hmm"):  # so this module is imported for hmm_gmm only
    from slr_bench.baseline.hands import Hands, locate_hands, require_gloves, require_gloves_throughout, shown
    from slr_bench.baseline.markov import Floats
    from slr_bench.baseline.model import SignModel
    from slr_bench.baseline.overlays import write_overlays
    from slr_bench.baseline.plots import write_plots
    from slr_bench.baseline.tracking import LEFT, RIGHT, Track, TrackStore

_FIRST_LOOK = 24  # clips tracked before the rest, so that a large dataset without gloves is refused quickly
_OVERLAYS = 4


class _Model(Section):
    options: Options


class _Settings(Section):
    """Gives a wrong option its whole name in the message."""

    model: _Model


def checked_options(options: Mapping[str, Any]) -> Options:
    return validated(_Settings, {"model": {"options": options}}).model.options


def _store(options: Options) -> TrackStore:
    return TrackStore(cache_path("tracks"), (options.right, options.left))


def _spread(samples: Sequence[Sample], count: int) -> list[Sample]:
    return list(dict.fromkeys(samples[len(samples) * place // count] for place in range(count)))


@dataclass(frozen=True)
class _Gloves:
    """The baseline's inputs: the tracks of both gloves and of the head."""

    sections: ClassVar[tuple[str, ...]] = ()
    label = ""

    dataset: str
    store: TrackStore

    @property
    def cache_key(self) -> TrackStore:
        return self.store

    def prepare(self, samples: Sequence[Sample]) -> dict[str, str]:
        """A clip in which the tracker finds nothing stays, since leaving it out would flatter the score."""
        store, first = self.store, _spread(samples, _FIRST_LOOK)
        failed = store.prepare(first)
        looked_at = [store.open(sample) for sample in first if sample.id not in failed]
        require_gloves(looked_at, f"clips taken from all over {self.dataset}")
        failed |= store.prepare([sample for sample in samples if sample.id not in failed])
        readable = [sample for sample in samples if sample.id not in failed]
        require_gloves_throughout(self.dataset, readable, {s.id: store.open(s) for s in readable})
        return failed

    def cache_bytes(self, samples: Sequence[Sample]) -> float:
        return 0

    def digest(self, samples: Sequence[Sample]) -> None:
        return None

    def without_person(self, samples: Sequence[Sample]) -> list[str]:
        return []

    def padding(self, manifest: Manifest) -> float:
        return 0


class HiddenMarkov(Method):
    def __init__(self, settings: Settings, once: Once) -> None:
        if settings.task.name != "classification":
            raise InputError(f"{settings.model.name} is for single signs, not task={settings.task.name}.")
        self.settings, self._options = settings, checked_options(settings.model.options)

    @staticmethod
    def inputs_of(settings: Settings, manifest: Manifest) -> _Gloves:
        return _Gloves(manifest.name, _store(checked_options(settings.model.options)))

    def describe(self, record: Record, manifest: Manifest) -> None:
        for key in ("recipe", "trainer", "loss", "optimizer"):
            record.config.pop(key, None)
        record.config["seed"] = 0  # nothing in it is left to chance

    def run(self, job: Job, record: Record, hardware: Hardware, turn: Turn) -> None:
        if hardware.leads:
            _fit(job, record, self._options)


def _fit(job: Job, record: Record, options: Options) -> None:
    manifest, splits = job.manifest, job.settings.trainer.splits
    store, train = _store(options), manifest.split("train")
    tracks = {sample.id: store.open(sample) for sample in manifest.samples if sample.split in splits}
    hands = locate_hands(tracks, train)
    by_class: dict[int, list[Hands]] = defaultdict(list)
    for index, sample in zip(class_indices(manifest.classes, train).tolist(), train, strict=True):
        by_class[index].append(hands[sample.id])

    began = time.perf_counter()
    model = SignModel(by_class, len(manifest.classes), options)
    seconds = time.perf_counter() - began

    scored = [sample for split in splits[1:] for sample in manifest.split(split)]
    likelihoods = model.log_likelihoods([hands[sample.id] for sample in scored])
    scores = dict(zip((s.id for s in scored), model.combine(likelihoods, options.parts), strict=True))
    hardware = Hardware(torch.device("cpu"), torch.float64, torch.get_num_threads())
    record.metrics = save_scores(
        job.folder, manifest, scores, temperature=temperature_on_val(manifest, scores), splits=splits[1:]
    )
    record.environment = describe_environment(hardware) | {
        name: version(name) for name in ("hmmlearn", "scikit-learn", "scikit-image")
    }
    record.cost = Cost(
        device=hardware.name,
        devices=1,
        peak_memory_mb=peak_memory_mb(hardware),
        train_seconds=seconds,
        **dict.fromkeys(("parameters", "gflops", "latency_ms", "clips_per_second", "data_wait_share"), 0),
    )

    _write_ablation(job, scored, model, likelihoods)
    _write_tracking(job, tracks, model)
    signs = {
        manifest.classes[index]: (
            shown(clips, RIGHT),
            shown(clips, LEFT) if index in model.two_handed else [],
        )
        for index, clips in by_class.items()
    }
    write_plots(job.folder, signs, f"{manifest.name}, training clips")
    worst = min(train, key=lambda sample: tracks[sample.id].share_seen(RIGHT) + tracks[sample.id].shows_head)
    write_overlays(job.folder, list(dict.fromkeys([*_spread(train, _OVERLAYS - 1), worst])), tracks)
    record.status = "finished"


def _write_ablation(job: Job, scored: Sequence[Sample], model: SignModel, likelihoods: Floats) -> None:
    labels, rows = class_indices(job.manifest.classes, scored), []
    for parts in (parts for count in (1, 2, 3) for parts in combinations(PARTS, count)):
        right = ranks_of(labels, model.combine(likelihoods, parts).astype("float32")) == 1
        for split in dict.fromkeys(sample.split for sample in scored):
            own = right[[sample.split == split for sample in scored]]
            rows.append(("+".join(parts), split, round(own.mean(), 6), len(own)))
    _write_table(job.folder / "ablation.csv", ("parts", "split", "top1", "count"), rows)


def _write_tracking(job: Job, tracks: Mapping[str, Track], model: SignModel) -> None:
    two_handed = {job.manifest.classes[index] for index in model.two_handed}
    rows = [
        (
            sample.id,
            sample.split,
            sample.label,
            1 + (sample.label in two_handed),
            *(round(tracks[sample.id].share_seen(hand), 3) for hand in (RIGHT, LEFT)),
            str(tracks[sample.id].shows_head).lower(),
        )
        for sample in job.manifest.samples
        if sample.id in tracks
    ]
    header = ("id", "split", "label", "hands", "right_seen", "left_seen", "head_found")
    _write_table(job.folder / "tracking.csv", header, rows)
    right, left = (sum(track.shows(hand) for track in tracks.values()) for hand in (RIGHT, LEFT))
    console.print(
        f"{job.record.name}: of {len(tracks):,} clips, {right:,} show the right glove, {left:,} the left and "
        f"{sum(track.shows_head for track in tracks.values()):,} the head; "
        f"{len(two_handed):,} of {len(job.manifest.classes):,} classes are two-handed"
    )


def _write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(render_table(header, rows))
