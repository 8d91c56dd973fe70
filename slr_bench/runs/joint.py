"""Training on several datasets at once. Each gets a head, and a run of its own that is like any other."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from functools import partial, reduce
from pathlib import Path

import numpy as np
from torch import nn

from slr_bench.adapters.listing import examples
from slr_bench.config.dataset import DatasetSettings
from slr_bench.config.settings import Settings
from slr_bench.data.preprocessing import Augmenter
from slr_bench.errors import InputError
from slr_bench.manifest import Manifest, Sample
from slr_bench.manifest.history import with_history
from slr_bench.results.record import Record
from slr_bench.runs.fitting import Fitting, Lesson, save_trained
from slr_bench.runs.leakage import Seen, recall, write_seen
from slr_bench.runs.method import Job, Once, Turn
from slr_bench.runs.state import save_record
from slr_bench.runs.training import Training
from slr_bench.runs.unseen import data_for, history_with
from slr_bench.tasks.joint import Heads, JointClassification
from slr_bench.training.hardware import Hardware


class JointTraining(Training):
    """One dataset's part. The job of the first part trains, and writes the others' runs too."""

    def __init__(self, settings: Settings, once: Once) -> None:
        if settings.task.name != "classification" or settings.trainer.probe or settings.loss.code:
            raise InputError(
                "Several datasets are trained on together only for single signs, with the encoder and our "
                "loss. Leave out also, or else task, trainer.probe and loss."
            )
        super().__init__(settings, once)
        self._others: list[Manifest] = []

    def companions(self, once: Once) -> list["JointTraining"]:
        settings, transform = self.settings, self.settings.transform
        everything = {"": settings.dataset, **settings.also}
        parts = []
        for key, dataset in settings.also.items():
            own_framing = transform.framing == settings.dataset.framing  # so the user has not chosen one
            changes = {
                "dataset": dataset,
                "also": {name: other for name, other in everything.items() if name != key},
                "transform": transform.model_copy(update={"framing": dataset.framing} if own_framing else {}),
            }
            parts.append(JointTraining(settings.model_copy(update=changes), once))
        return parts

    def data(self, once: Once) -> Manifest:
        datasets = [self.settings.dataset, *self.settings.also.values()]
        self._others = [once(data_for, each, self.source_folder, evaluate=False) for each in datasets[1:]]
        return once(_beside, datasets, self.source_folder, once)

    def augmenter(self, job: Job) -> Augmenter:
        """Each dataset keeps its own frame rate, framing and keypoints."""
        by_sample: dict[Sample, Augmenter] = {}
        for each in (job, *job.parts):
            own = each.inputs.augmenter(self.settings.recipe, self.settings.seed)
            by_sample |= dict.fromkeys(each.manifest.split("train"), own)
        return partial(_augmented, by_sample)

    def remember(self, folder: Path, manifest: Manifest) -> None:
        write_seen(folder, _met(self.source_folder, manifest, self._others).after(manifest))

    def run(self, job: Job, record: Record, hardware: Hardware, turn: Turn) -> None:
        _JointFitting(job, record, hardware, turn, skips_parameters=self.skips_parameters).complete()


def _augmented(by_sample: Mapping[Sample, Augmenter], sample: Sample, epoch: int) -> np.ndarray:
    return by_sample[sample](sample, epoch)


def _met(source: Path | None, own: Manifest, others: Sequence[Manifest]) -> Seen:
    return reduce(Seen.after, others, recall(source, own) if source else Seen())


def _beside(datasets: Sequence[DatasetSettings], source: Path | None, once: Once) -> Manifest:
    """The first dataset, knowing the signers and clips that the model meets in the others."""
    own, *others = (once(data_for, dataset, source, evaluate=False) for dataset in datasets)
    for other in others:
        refuse_leak(other, own)
    return with_history(own, history_with(_met(source, own, others), own, None, trains=True))


def refuse_leak(learnt: Manifest, scored: Manifest) -> None:
    def refusal(cause: str) -> InputError:
        return InputError(
            f"{learnt.name} cannot be mixed with {scored.name}, as {cause}. Leave one of the two out, or "
            "give both splits that agree."
        )

    if learnt.fingerprint == scored.fingerprint:
        raise InputError(f"{scored.name} is given twice. Name each dataset once.")
    try:
        Seen().after(learnt).refuse_overlap(scored, run="it")
    except InputError as leak:
        raise refusal(str(leak).partition(". ")[0]) from None
    if learnt.family and scored.family and learnt.family != scored.family:
        # Makers who took the same video from the web have cut and encoded it each in their own way.
        signs = {(s.recording, s.label.casefold()) for s in learnt.split("train") if s.recording}
        held_out = (*scored.split("test"), *scored.split("val"))
        if ids := [s.id for s in held_out if (s.recording, s.label.casefold()) in signs]:
            raise refusal(
                f"it trains on the same sign in the same video as {len(ids):,} clips: {examples(ids)}"
            )


class _JointFitting(Fitting):
    _heads: Heads

    def _lesson(self) -> Lesson:
        jobs, recipe = (self.job, *self.job.parts), self.job.settings.recipe
        manifests = [job.manifest for job in jobs]
        self._heads = Heads(self.model, [len(m.classes) for m in manifests[1:]]).to(self.hardware.device)
        task = JointClassification(
            manifests,
            label_smoothing=recipe.label_smoothing,
            mix=recipe.mix,
            average=self.job.settings.sampler.average,
        )
        train = [sample for manifest in manifests for sample in manifest.split("train")]
        return Lesson(self._heads, task, self.scorer.feed, train, list(self._heads.others.parameters()))

    def complete(self) -> None:
        super().complete()
        if self.record.status != "finished":
            return
        for number, part in enumerate(self.job.parts):
            shared = ("history", "selected_epoch", "cost", "weights", "environment", "date", "status")
            record = part.record.model_copy(update={key: getattr(self.record, key) for key in shared})
            if self.hardware.leads and not self.trained:
                with self._wearing(self._heads.others[number], part):
                    save_trained(self.model, part, list(part.manifest.classes), None)
            self.hardware.gather(None)  # the other ranks read what the leader has written
            unlogged = copy(part.method)
            unlogged.settings = part.settings.model_copy(update={"logger": "none"})
            Fitting(replace(part, method=unlogged), record, self.hardware, self.turn).complete()
            if self.hardware.leads:
                save_record(part.folder, record)

    @contextmanager
    def _wearing(self, head: nn.Module, part: Job) -> Iterator[None]:
        own = self.model.head, self.model.num_classes
        self.model.head, self.model.num_classes = head, len(part.manifest.classes)
        yield
        self.model.head, self.model.num_classes = own
