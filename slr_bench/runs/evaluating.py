"""Scoring a model that is already trained: a run, an export or a released ONNX file. The result is a run."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from slr_bench.card import ModelCard, read_card
from slr_bench.console import console
from slr_bench.data.corruptions import Corruption, corruptions
from slr_bench.data.preprocessing import Preprocessing
from slr_bench.data.restoring import KINDS, preprocessing_for, preprocessing_of
from slr_bench.errors import InputError
from slr_bench.inference.classifiers import Network
from slr_bench.inference.exported import ONNX_FILE, is_export, read_export
from slr_bench.inference.networks import load_network, model_place
from slr_bench.inference.released import ReleasedNetwork, data_for_released
from slr_bench.manifest import Manifest
from slr_bench.models import load_model, resolve_weights, tune_process
from slr_bench.models.runtime import move_model
from slr_bench.models.weights.sources import Source
from slr_bench.plugins import revision_of
from slr_bench.results.embeddings import save_embeddings
from slr_bench.results.fusion_card import is_fusion
from slr_bench.results.record import Record, Weights
from slr_bench.runs.embedding import embed, retrieve
from slr_bench.runs.leakage import SEEN_FILE
from slr_bench.runs.method import Job, Method, Once, Turn
from slr_bench.runs.outputs import frames_encoded
from slr_bench.runs.reusing import Changes, overridden, reused, trained_record
from slr_bench.runs.scoring import Scorer, cost_of
from slr_bench.runs.unseen import data_for
from slr_bench.storage import file_digest
from slr_bench.training.hardware import Hardware
from slr_bench.training.passes import pass_size

_TORCH_ONLY = ("trainer.precision", "trainer.micro_batch_size", "embeddings", "retrieval")


def stored_task(path: Path) -> str:
    if is_fusion(path):
        raise InputError(
            f"{path} is a fusion, and evaluate scores one network. Evaluate the runs that it was made of, "
            "and fuse the results. slr-bench predict takes the fusion itself."
        )
    return "classification" if path.is_file() or is_export(path) else trained_record(path).task


def evaluation_of(path: Path, changes: Changes, once: Once) -> "Evaluation":
    place = model_place(path)
    kind = _OfReleased if place.is_file() else _OfExport if is_export(place) else _OfRun
    return kind(place, changes, once)


class Evaluation(Method):
    trains = False
    card: ModelCard
    _split_given = False
    _corruption: Corruption | None = None

    def variants(self) -> list["Evaluation"]:
        """Itself, or one for each corruption and strength that its settings stand for."""
        name, pictures = self.settings.corruption, KINDS[self.settings.model.inputs].sees_pictures
        return (
            list(map(self._under, corruptions(name, self.settings.strength, pictures=pictures)))
            if name
            else [self]
        )

    def _under(self, corruption: Corruption) -> "Evaluation":
        twin, chosen = copy(self), {"corruption": corruption.name, "strength": corruption.strength or None}
        twin.settings, twin._corruption = self.settings.model_copy(update=chosen), corruption
        return twin

    def _begin_from(self, record: Record, folder: Path, changes: Changes) -> None:
        self.card, self._trained, self._split_given = read_card(folder), record, changes.name_a_split
        preprocessing_of(self.card, folder, trust_code=changes.trust_code)  # refuses a changed sampler
        settings = reused(record, self.card, folder, changes)
        self.settings = settings.model_copy(
            update={"display_name": settings.display_name or record.display_name}
        )

    @property
    def code(self) -> object:
        return self.settings.sampler.code

    def data(self, once: Once) -> Manifest:
        dataset, folder = self.settings.dataset, self.source_folder
        return once(data_for, dataset, folder, evaluate=True, split_given=self._split_given)

    def inputs(self, manifest: Manifest) -> Preprocessing:
        return preprocessing_for(self.settings, manifest.fps, self.card)

    def describe(self, record: Record, manifest: Manifest) -> None:
        record.config["evaluated"] = self.source.name
        if self._corruption:
            record.config["corruption_amount"] = self._corruption.amount
        self._describe_source(record)

    def _describe_source(self, record: Record) -> None:
        config, trained = record.config, self._trained
        if revision := trained.config["model"].get("revision"):
            config["model"]["revision"] = revision
        config |= {key: trained.config[key] for key in ("code", "trained_with") if key in trained.config}
        if self.card.net or self.settings.sampler.code:  # which may have changed since, by consent
            config["evaluated_with"] = revision_of(self.code)
        if trained.status != "finished":
            config["unfinished"] = True
        if record.data.test_digest == trained.data.test_digest:  # the same data keeps its name and caveat
            record.data.title = record.data.title or trained.data.title
            record.data.caveat = record.data.caveat or trained.data.caveat

    def _weights(self) -> Weights:
        return Weights(
            name=self.source.name, sha256=self.source.sha256, mean=self.card.mean, std=self.card.std
        )


class _OfRun(Evaluation):
    def __init__(self, folder: Path, changes: Changes, once: Once) -> None:
        record = trained_record(folder)
        once(_loads, folder, changes.trust_code)
        self._begin_from(record, folder, changes)
        self.source = once(resolve_weights, self.card.blueprint, folder)
        if record.status != "finished":
            once(console.print, f"{record.name} is unfinished: these are its best weights so far.")

    @property
    def code(self) -> object:
        return [self.card.net, super().code]

    def data(self, once: Once) -> Manifest:
        manifest = super().data(once)
        if self.settings.retrieval and manifest.history:  # a test clip may repeat one in the dictionary
            return replace(manifest, history=manifest.history._replace(trains=True))
        return manifest

    def check(self, manifest: Manifest) -> None:
        if self.settings.retrieval and not manifest.split("train"):
            raise InputError(
                f"retrieval=true looks signs up among the training clips, and {manifest.name} has none under "
                f"the protocol {manifest.protocol}. Give a dataset.protocol that has some."
            )

    def run(self, job: Job, record: Record, hardware: Hardware, turn: Turn) -> None:
        assert self.source_folder
        tune_process(hardware.device)
        model = load_model(self.source_folder, trust_code=True)[0]
        move_model(model, hardware.device)
        self.require_source(model.origin.sha256)
        frames = max(frames_encoded(self.settings, job.manifest, job.manifest.samples))
        size = pass_size(model, self.settings.trainer, hardware, frames=frames)
        scorer = Scorer(job, hardware, batch_size=size, show=turn.show_progress)
        vectors = embed(model, scorer, job) if self.settings.embeddings or self.settings.retrieval else {}
        if self.settings.embeddings:
            samples = [sample for split in vectors for sample in job.manifest.split(split)]
            save_embeddings(job.folder, samples, np.concatenate(list(vectors.values())))
        if self.settings.retrieval:
            record.metrics = retrieve(vectors, job)
        else:
            scorer.score(model, self.card.classes, record, self.card.temperature)
        record.cost = None if self._corruption else cost_of(model, hardware)  # which takes seconds
        record.weights, record.status = self._weights(), "finished"


def _loads(folder: Path, trust_code: bool) -> None:
    load_model(folder, trust_code=trust_code)


class _OfOnnx(Evaluation):
    _network: Callable[[], Network]

    @staticmethod
    def _refuse_torch_settings(changes: Changes) -> None:
        if unused := [key for key in changes.keys if key in _TORCH_ONLY]:
            raise InputError(f"{unused[0]} does not apply to an ONNX file. Leave it out.")

    def run(self, job: Job, record: Record, hardware: Hardware, turn: Turn) -> None:
        import onnxruntime

        network = self._network()

        def logits(clips: Tensor) -> Tensor:
            found = torch.from_numpy(network(clips.cpu().numpy()))
            if not found.isfinite().all():
                raise InputError(f"The scores of {self.source.name} are not finite. Give another model.")
            return found

        scorer = Scorer(job, hardware, batch_size=1, show=turn.show_progress)
        scorer.score(logits, self.card.classes, record, self.card.temperature)
        record.environment |= {"onnxruntime": onnxruntime.__version__, "precision": "float32"}
        record.weights, record.status = self._weights(), "finished"


class _OfExport(_OfOnnx):
    def __init__(self, folder: Path, changes: Changes, once: Once) -> None:
        self._refuse_torch_settings(changes)
        export = read_export(folder)
        if not (folder / SEEN_FILE).exists() or file_digest(folder / SEEN_FILE) != export.files.get(
            SEEN_FILE
        ):
            raise InputError(f"{folder / SEEN_FILE} has changed since the export. Copy or export it again.")
        self._begin_from(export.run, folder, changes)
        self._precision = export.precision
        self.source = Source(export.run.name, export.files[ONNX_FILE], folder / ONNX_FILE, self.card)
        once(_opens, folder, self.settings.trainer.device)

    def _network(self) -> Network:
        assert self.source_folder
        self.require_source(read_export(self.source_folder).files[ONNX_FILE])
        return load_network(self.source_folder, device=self.settings.trainer.device).members[0].network

    def _describe_source(self, record: Record) -> None:
        super()._describe_source(record)
        record.config["onnx"] = self._precision
        if self.settings.sampler.table:
            record.config["sampler"] = self._trained.config["sampler"]


def _opens(folder: Path, device: str) -> None:
    load_network(folder, device=device)


class _OfReleased(_OfOnnx):
    def __init__(self, path: Path, changes: Changes, once: Once) -> None:
        self._refuse_torch_settings(changes)
        network = ReleasedNetwork(path, device=changes.config["trainer"]["device"])
        fixed: dict[str, Any] = {"model": changes.config["model"] | {"name": network.name}}
        self.settings = overridden(network.preprocessing | fixed, path, changes)
        self.source = Source(path.name, once(file_digest, path), path)
        self.card = network.card(self.data(once).classes)

    def data(self, once: Once) -> Manifest:
        assert self.source.path
        return once(data_for_released, self.settings.dataset, self.source.path)

    def _network(self) -> Network:
        assert self.source.path
        return ReleasedNetwork(self.source.path, device=self.settings.trainer.device)

    def _describe_source(self, record: Record) -> None:
        for key in ("seed", "recipe", "trainer"):
            del record.config[key]
        record.config["onnx"] = "float32"
