"""From settings to jobs. Everything that can be wrong with the input is found here, before any training."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from slr_bench.adapters.listing import examples
from slr_bench.config.dataset import READING
from slr_bench.config.settings import Settings
from slr_bench.console import console
from slr_bench.data.preparation import announce, prepare_clips
from slr_bench.data.preprocessing import Inputs
from slr_bench.errors import InputError
from slr_bench.manifest import Manifest
from slr_bench.plugins import locate
from slr_bench.plugins.origins import is_users_file
from slr_bench.plugins.revisions import source_files
from slr_bench.results.describe import describe_data
from slr_bench.results.record import Record
from slr_bench.runs.joint import JointTraining
from slr_bench.runs.locating import Output
from slr_bench.runs.method import Job, Method, Once
from slr_bench.runs.naming import run_name
from slr_bench.runs.outputs import text_identity
from slr_bench.runs.provenance import commit_of
from slr_bench.runs.reusing import OF_EVALUATE
from slr_bench.runs.training import Training
from slr_bench.storage import value_digest

_INPUT_SECTIONS = {"sampler", "transform", "cache", "reader", "pose"}


class Order(NamedTuple):
    """What the user asked for."""

    method: Method
    command: str


class _Prepared(NamedTuple):
    manifest: Manifest  # less the clips that failed to decode
    keypoints: str | None  # their digest
    no_person: int


def method_for(settings: Settings, once: Once) -> Method:
    """The one that trains the model."""
    for key in filter(vars(settings).get, OF_EVALUATE):
        raise InputError(
            f"{key} is a setting of slr-bench evaluate. Train without it, then evaluate the run."
        )
    kind = locate(settings.model.method)
    if settings.also and kind is not Training:
        raise InputError(f"{settings.model.name} learns one dataset at a time. Leave out also.")
    return (JointTraining if settings.also else kind)(settings, once)


def inputs_for(settings: Settings, manifest: Manifest) -> Inputs:
    """What training would read, told without fetching weights or trying the model."""
    return locate(settings.model.method).inputs_of(settings, manifest)


def plan_jobs(orders: Sequence[Order], once: Once, *, decode: bool = True) -> list[Job]:
    """One job for each distinct run. With `decode`, the caches are filled."""
    teams = [[method, *method.companions(once)] for method, _ in orders]
    listed = {}
    for method in (method for team in teams for method in team):  # quick checks on all come before slow work
        manifest = method.data(once)
        _check(method, manifest)
        listed[method] = manifest, method.inputs(manifest)

    prepared, told = {}, set()

    def unnamed(method: Method, command: str) -> Job:
        settings, (manifest, inputs) = method.settings, listed[method]
        key = id(manifest), inputs.cache_key, settings.trainer.splits
        if key not in prepared:
            prepared[key] = _prepare(manifest, inputs, settings.trainer.splits if decode else ())
            if settings.dataset.root not in told:
                told.add(settings.dataset.root)
                announce(prepared[key].manifest)
        manifest = prepared[key].manifest
        _check(method, manifest)
        record, files = _record(method, command, inputs, prepared[key]), once(source_files, method.code)
        record.commit = once(commit_of, next((f.parent for f in files if is_users_file(str(f))), Path.cwd()))
        return Job(method, manifest, inputs, record, Path(), files)

    jobs = {}
    for team, order in zip(teams, orders, strict=True):
        members = [unnamed(method, order.command) for method in team]
        _introduce([member.record for member in members])
        job, *parts = (_named(member, once) for member in members)
        if ids := job.record.too_long:
            console.print(
                f"{job.record.name}: {len(ids):,} training sentences have more glosses than steps, and are "
                f"left out: {examples(ids)}. result.json lists them all; a lower sampler.interval keeps more."
            )
        jobs[job.folder] = replace(job, parts=parts)
    return list(jobs.values())


def _prepare(manifest: Manifest, inputs: Inputs, splits: Sequence[str]) -> _Prepared:
    manifest = prepare_clips(manifest, inputs, splits) if splits else manifest
    empty = set(inputs.without_person([sample for sample in manifest.samples if sample.split in splits]))
    for split in splits:
        if (samples := manifest.split(split)) and all(sample.id in empty for sample in samples):
            raise InputError(
                f"No person was found in any of the {len(samples):,} {split} clips of {manifest.name}, such "
                f"as {samples[0].path}, and this model sees only a signer's keypoints. Give videos that show "
                "the signer's head, shoulders and hands, or choose an RGB model."
            )
    return _Prepared(manifest, inputs.digest(manifest.samples), len(empty))


def identity(settings: Settings, inputs: Inputs, manifest: Manifest) -> dict[str, Any]:
    """What affects the result, with defaults spelled out so that stating one makes no new run."""
    config = settings.model_dump(mode="json") | {"sampler": settings.sampler.identity()}
    config["dataset"] |= {"protocol": manifest.protocol, "folds": manifest.folds, "fps": manifest.fps}
    if settings.model.net:
        config["model"]["inputs"] = settings.model.inputs
    unused = _INPUT_SECTIONS.difference(inputs.sections)
    return {key: value for key, value in config.items() if key not in unused}


def _record(method: Method, command: str, inputs: Inputs, prepared: _Prepared) -> Record:
    settings, source, (manifest, keypoints, no_person) = method.settings, method.source, prepared
    record = Record(
        name="",
        status="running",
        config=identity(settings, inputs, manifest) | ({"keypoints": keypoints} if keypoints else {}),
        command=command,
        label=settings.label,
        display_name=settings.display_name,
        data=describe_data(manifest, padding=inputs.padding(manifest)),
        ready_keypoints=bool(keypoints and settings.dataset.keypoints),
    )
    record.data.no_person = no_person
    record.config["model"]["weights"] = source.name
    record.config |= text_identity(settings, manifest, trains=method.trains)
    method.describe(record, manifest)
    return record


def _introduce(records: Sequence[Record]) -> None:
    """Runs that share an encoder depend on each other's data, and on whose validation chose the epoch."""

    def data(record: Record) -> str:
        facts = [record.config.get(key) for key in ("dataset", "transform", "keypoints")]
        return value_digest([facts, record.data.fingerprint])

    first = records[0]
    for record in records if len(records) > 1 else ():
        others = [other for other in records if other is not record]
        record.config["trained_with"] = {
            "datasets": [other.data.name for other in others],
            "data": value_digest([*map(data, others), records.index(record)])[:12],
            **({} if record is first else {"selected_on": first.data.name}),
        }


def _named(job: Job, once: Once) -> Job:
    settings, config = job.settings, job.record.config
    # The weights count by their bytes, so that renaming their file makes no new run.
    nameless = {**config, "model": {**config["model"], "weights": job.method.source.sha256}}
    nameless["dataset"] = {key: value for key, value in config["dataset"].items() if key not in READING}
    sampling = settings.task.name if settings.sampler.kind.whole else job.inputs.label
    spoilt = f"{settings.corruption or ''}{settings.strength or ''}"
    job.record.name = run_name(
        job.manifest.name,
        settings.model.name,
        sampling,
        spoilt,
        identity=[nameless, job.manifest.fingerprint],
    )
    return replace(job, folder=once(Output, settings.output).folder_of(job.record.name))


def _check(method: Method, manifest: Manifest) -> None:
    if method.trains and manifest.classes and len(labels := {s.label for s in manifest.samples}) == 1:
        raise InputError(
            f"All usable clips of {manifest.name} are of one class, {min(labels)!r}, so any model would "
            "score 100%. Give clips of two classes or more: a folder for each, or dataset.pattern or "
            "dataset.columns.label if the labels stand elsewhere."
        )
    needed = ["train"] * method.trains + ["test"] * method.settings.trainer.score_test
    for split in needed:
        if not manifest.split(split):
            lost = [
                f"For one, {a.sample.path}: {a.reason}. " for a in manifest.absent if a.sample.split == split
            ]
            lost = lost or [f"{note} " for note in reversed(manifest.notes) if note.startswith(f"{split}: ")]
            raise InputError(
                f"{manifest.name} has no usable {split} clips under the protocol {manifest.protocol}. "
                f"{''.join(lost[:1])}slr-bench inspect shows what is there."
            )
    method.check(manifest)
