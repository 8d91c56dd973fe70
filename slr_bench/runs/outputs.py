"""What a job's model is to put out, and which sentences it cannot learn from."""

import math
from collections.abc import Sequence
from typing import Any

from slr_bench.adapters.catalog import known_spec
from slr_bench.config.settings import Settings
from slr_bench.errors import InputError
from slr_bench.manifest import Manifest, Sample
from slr_bench.manifest.text import bleu_tokeniser, split_by_script
from slr_bench.models import find_spec
from slr_bench.sampling import length_at
from slr_bench.tasks.classification import Classification
from slr_bench.tasks.ctc import Ctc, steps_needed
from slr_bench.tasks.own_loss import OwnLoss
from slr_bench.tasks.sentences import tokens_of
from slr_bench.tasks.step_loss import BinarySteps
from slr_bench.tasks.task import Task
from slr_bench.tasks.translation import Translation


def make_task(settings: Settings, outputs: list[str], *, beam: int = 1, training: bool = False) -> Task:
    smoothing = settings.recipe.label_smoothing
    if settings.task.name == "ctc":
        dataset = known_spec(settings.dataset.name)
        return Ctc(outputs, beam=beam, wer_rules=dataset.wer_rules if dataset else "")
    if settings.task.name == "translation":
        return Translation(outputs, beam=beam, label_smoothing=smoothing)
    mix, average = 0 if settings.trainer.probe else settings.recipe.mix, settings.sampler.average
    if training and settings.loss.code:
        return OwnLoss(outputs, settings.loss.code, label_smoothing=smoothing, mix=mix, average=average)
    if training and settings.recipe.loss == "binary_steps":
        return BinarySteps(
            outputs, settings.sampler.frames, label_smoothing=smoothing, mix=mix, average=average
        )
    return Classification(outputs, label_smoothing=smoothing, mix=mix, average=average)


def output_names(settings: Settings, manifest: Manifest) -> list[str]:
    """The classes, or the tokens of the training sentences."""
    if settings.task.name == "classification":
        return list(manifest.classes)
    return tokens_of((sample.label for sample in manifest.split("train")), settings.task.name)


def text_identity(settings: Settings, manifest: Manifest, *, trains: bool) -> dict[str, Any]:
    """For a run's config: what its script changes. A text of plain letters and spaces adds nothing."""
    if settings.task.name != "translation":
        return {}
    labels = {split: [sample.label for sample in manifest.split(split)] for split in settings.trainer.splits}
    tokenisers = {bleu_tokeniser(labels[split]) for split in labels if split != "train"} - {"13a"}
    found = {"bleu": " ".join(sorted(tokenisers))} if tokenisers else {}
    if trains and any(map(split_by_script, [*labels["train"], *labels.get("val", ())])):
        found["tokens"] = "by script"
    return {"text": found} if found else {}


def _steps(settings: Settings, manifest: Manifest, samples: Sequence[Sample]) -> tuple[list[int], int]:
    """How many feature vectors the encoder gives for each sentence, and how many frames it reads for one."""
    sampler, spec = settings.sampler, find_spec(settings.model.blueprint)
    step = (sampler.interval or 1) * spec.frames_per_step(sampler.frames)
    steps = [math.ceil(length_at(sample.seconds, manifest.fps) / step) for sample in samples]
    return steps, 1 if spec.stepwise else sampler.frames


def frames_encoded(settings: Settings, manifest: Manifest, samples: Sequence[Sample]) -> list[int]:
    """For one view of each. A frame of a sentence counts in every window that holds it."""
    if not settings.sampler.kind.whole:
        return [settings.sampler.frames] * len(samples)
    steps, frames = _steps(settings, manifest, samples)
    return [count * frames for count in steps]


def too_long(settings: Settings, manifest: Manifest) -> list[str]:
    """The training clips with more glosses than CTC can fit in their steps."""
    if settings.task.name != "ctc":
        return []
    train = manifest.split("train")
    steps = _steps(settings, manifest, train)[0]
    ids = [s.id for s, count in zip(train, steps, strict=True) if steps_needed(s.label.split()) > count]
    if len(ids) == len(train):
        raise InputError(
            f"Every training sentence, such as {ids[0]}, has more glosses than the model has steps in it. "
            "Lower sampler.interval or, for an RGB model, sampler.frames."
        )
    return ids
