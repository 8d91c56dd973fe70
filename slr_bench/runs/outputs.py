"""What a job's model is to put out, and which sentences it cannot learn from."""

import math

from slr_bench.card import ModelCard
from slr_bench.config.settings import Settings
from slr_bench.errors import InputError
from slr_bench.manifest import Manifest
from slr_bench.models import find_spec
from slr_bench.sampling import length_at
from slr_bench.tasks.classification import Classification
from slr_bench.tasks.ctc import Ctc, steps_needed
from slr_bench.tasks.sentences import tokens_of
from slr_bench.tasks.task import Task
from slr_bench.tasks.translation import Translation


def make_task(settings: Settings, outputs: list[str], *, beam: int = 1) -> Task:
    recipe = settings.recipe
    if settings.task.name == "ctc":
        return Ctc(outputs, beam=beam)
    if settings.task.name == "translation":
        return Translation(outputs, beam=beam, label_smoothing=recipe.label_smoothing)
    mix = 0 if settings.trainer.probe else recipe.mix
    return Classification(outputs, label_smoothing=recipe.label_smoothing, mix=mix)


def output_names(settings: Settings, manifest: Manifest, evaluated: ModelCard | None) -> list[str]:
    """The classes, or the tokens of the training sentences."""
    if evaluated:
        return evaluated.classes
    if settings.task.name == "classification":
        return list(manifest.classes)
    return tokens_of((sample.label for sample in manifest.split("train")), settings.task.name)


def steps_in(settings: Settings, seconds: float, fps: float) -> int:
    """How many feature vectors the encoder gives for a sentence."""
    sampler = settings.sampler
    step = (sampler.interval or 1) * find_spec(settings.model.name).frames_per_step(sampler.frames)
    return math.ceil(length_at(seconds, fps) / step)


def too_long(settings: Settings, manifest: Manifest) -> list[str]:
    """The training clips with more glosses than CTC can fit in their steps."""
    if settings.task.name != "ctc":
        return []
    train = manifest.split("train")
    ids = [s.id for s in train if steps_needed(s.label.split()) > steps_in(settings, s.seconds, manifest.fps)]
    if len(ids) == len(train):
        raise InputError(
            f"Every training sentence, such as {ids[0]}, has more glosses than the model has steps in it. "
            "Lower sampler.interval or, for an RGB model, sampler.frames."
        )
    return ids
