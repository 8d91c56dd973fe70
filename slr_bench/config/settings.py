"""A run's settings, as `conf/` composes them."""

from pathlib import Path
from typing import Literal

from pydantic import ConfigDict, Field, model_validator

from slr_bench.card import TaskName
from slr_bench.config.dataset import DatasetSettings
from slr_bench.config.inputs import CacheSettings, PoseSettings, SamplerSettings, TransformSettings
from slr_bench.config.model import ModelSettings
from slr_bench.config.recipe import RecipeSettings
from slr_bench.config.validation import Pluggable, Section, incidental, unless_default
from slr_bench.manifest import SPLITS, Split
from slr_bench.video.reading import Reader


class TrainerSettings(Section):
    epochs: int = Field(ge=1)
    batch_size: int = Field(ge=1)
    # Planning spells this out for a model that mixes clips, and clears it for any other.
    batch_norm_size: int | None = unless_default(None, ge=1)
    micro_batch_size: int | None = Field(ge=1)  # it and `devices` change the rounding and the random draws
    probe: bool
    precision: Literal["auto", "fp32", "bf16", "fp16"]
    devices: int = Field(ge=1)
    select: Literal["best", "last"] = unless_default("best")
    patience: int | None = unless_default(None, ge=1)
    score_test: bool = incidental(True)  # the weights are the same either way
    device: Literal["auto", "cuda", "mps", "cpu"] = incidental("auto")
    workers: int | None = incidental(None, ge=0)
    compile: bool = incidental(False)
    checkpoint_activations: bool = incidental(False)
    checkpoint_seconds: float = incidental(0, ge=0)
    mid_epoch_seconds: float = incidental(300, ge=0)

    @property
    def splits(self) -> tuple[Split, ...]:
        """Those that the run reads."""
        return SPLITS if self.score_test else ("train", "val")


class SweepSettings(Section):
    parallel: int | None = Field(ge=1)
    dry_run: bool
    halving: bool


class TaskSettings(Section):
    name: TaskName = "classification"
    beam: int = Field(default=1, ge=1, le=64)


_TARGETS = {
    "classification": (None, "sign"),
    "ctc": ("glosses", "pseudo_glosses"),
    "translation": ("sentence",),
}


class Settings(Section):
    model_config = ConfigDict(coerce_numbers_to_str=True)  # as in label=2

    seed: int = Field(ge=0)
    dataset: DatasetSettings
    model: ModelSettings
    sampler: SamplerSettings
    recipe: RecipeSettings
    transform: TransformSettings
    cache: CacheSettings
    reader: Reader
    trainer: TrainerSettings
    task: TaskSettings = unless_default(TaskSettings())
    pose: PoseSettings = PoseSettings()
    loss: Pluggable = unless_default(Pluggable())
    optimizer: Pluggable = unless_default(Pluggable())
    also: dict[str, DatasetSettings] = incidental({})  # planning says what counts of these
    corruption: str | None = unless_default(None)
    strength: int | None = unless_default(None, ge=1, le=5)
    retrieval: bool = unless_default(False)
    embeddings: bool = incidental(False)
    output: Path = incidental()
    label: str | None = incidental(None)
    display_name: str | None = incidental(None)
    logger: Literal["none", "wandb", "tensorboard"] = incidental()
    sweep: SweepSettings = incidental()

    @model_validator(mode="after")
    def _parts_agree(self) -> "Settings":
        task, sentences = self.task.name, self.task.name != "classification"
        if sentences != self.sampler.kind.whole:
            raise ValueError("sampler=whole goes with task=ctc and task=translation, and no other does.")
        if self.dataset.target not in _TARGETS[task]:
            fitting = next(name for name, targets in _TARGETS.items() if self.dataset.target in targets)
            raise ValueError(
                f"task={task} cannot learn dataset.target={self.dataset.target}. Use task={fitting}."
            )
        if sentences and (self.trainer.probe or self.sampler.views > 1 or self.loss.code):
            raise ValueError(f"trainer.probe, sampler.views and loss are for single signs, not task={task}.")
        if task == "ctc" and self.recipe.label_smoothing:
            raise ValueError("task=ctc has no label smoothing. Set recipe.label_smoothing=0.")
        if sentences and self.pose.mirror_view:
            raise ValueError("A sentence is scored from one view. Set pose.mirror_view=false.")
        if sentences and self.recipe.mix:
            raise ValueError("recipe.mix blends the pixels of single signs. Set it to 0.")
        if self.strength and not self.corruption:
            raise ValueError("strength is that of a corruption. Add corruption=all, or name one.")
        if (self.embeddings or self.retrieval) and (sentences or self.corruption):
            raise ValueError("embeddings and retrieval are for single signs, and go with no corruption.")
        if self.recipe.loss != "cross_entropy" and (sentences or self.loss.code or self.also):
            raise ValueError(
                f"recipe.loss={self.recipe.loss} goes with neither sentences, your own loss nor several "
                "datasets. Set recipe.loss=cross_entropy."
            )
        for key in ("lr", "weight_decay"):
            if key in (self.optimizer.code or ()):
                raise ValueError(
                    f"The recipe sets each layer's {key}. Give recipe.{key}, not optimizer.{key}."
                )
        return self
