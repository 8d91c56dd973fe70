"""A run's settings, as `conf/` composes them, and which of them make it the run it is."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, model_validator

from slr_bench.card import ModelCard, TaskName
from slr_bench.config.dataset import DatasetSettings
from slr_bench.config.inputs import CacheSettings, PoseSettings, SamplerSettings, TransformSettings
from slr_bench.config.recipe import RecipeSettings
from slr_bench.config.validation import Section, incidental, unless_default
from slr_bench.data.pose_preprocessing import PosePreprocessing
from slr_bench.data.preparation import prepare_clips
from slr_bench.data.preprocessing import Preprocessing
from slr_bench.manifest import Manifest
from slr_bench.pose.store import KeypointStore
from slr_bench.video.reading import Reader


class ModelSettings(Section):
    name: str
    weights: str | None
    normalization: Literal["imagenet", "kinetics"] | None
    options: dict[str, Any] = unless_default({})
    family: str = incidental("")
    size: int = incidental(0)


class TrainerSettings(Section):
    epochs: int = Field(ge=1)
    batch_size: int = Field(ge=1)
    micro_batch_size: int | None = Field(ge=1)  # batch norm makes this and `devices` affect the result
    probe: bool
    precision: Literal["auto", "fp32", "bf16", "fp16"]
    devices: int = Field(ge=1)
    select: Literal["best", "last"] = unless_default("best")
    device: Literal["auto", "cuda", "mps", "cpu"] = incidental("auto")
    workers: int | None = incidental(None, ge=0)
    compile: bool = incidental(False)
    checkpoint_activations: bool = incidental(False)
    checkpoint_seconds: float = incidental(0, ge=0)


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
# The sections that play no part, by what the model reads.
_UNUSED = {
    "pixels": ("pose",),
    "pose": ("transform", "cache", "reader"),
    "gloves": ("pose", "transform", "cache", "reader", "sampler", "recipe", "trainer"),
}


class Settings(Section):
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
    output: Path = incidental()
    logger: Literal["none", "wandb"] = incidental()
    sweep: SweepSettings = incidental()

    @property
    def reads(self) -> Literal["pixels", "pose", "gloves"]:
        name = self.model.name
        return "gloves" if name == "hmm_gmm" else "pose" if name.startswith("pose_") else "pixels"

    @model_validator(mode="after")
    def _parts_agree(self) -> "Settings":
        task, sentences = self.task.name, self.task.name != "classification"
        if sentences != (self.sampler.name == "whole"):
            raise ValueError("sampler=whole goes with task=ctc and task=translation, and no other does.")
        if self.dataset.target not in _TARGETS[task]:
            fitting = next(name for name, targets in _TARGETS.items() if self.dataset.target in targets)
            raise ValueError(
                f"task={task} cannot learn dataset.target={self.dataset.target}. Use task={fitting}."
            )
        if sentences and (self.trainer.probe or self.reads == "gloves" or self.sampler.views > 1):
            raise ValueError(
                f"trainer.probe, sampler.views and hmm_gmm are for single signs, not task={task}."
            )
        if task == "ctc" and self.recipe.label_smoothing:
            raise ValueError("task=ctc has no label smoothing. Set recipe.label_smoothing=0.")
        if sentences and self.pose.mirror_view:
            raise ValueError("A sentence is scored from one view. Set pose.mirror_view=false.")
        if self.recipe.mix and (sentences or self.reads == "pose"):
            raise ValueError("recipe.mix blends the pixels of single signs. Set it to 0.")
        if self.model.options and self.reads != "gloves":
            raise ValueError(f"{self.model.name} has no model.options. Leave them out.")
        return self

    @property
    def views(self) -> int:
        return self.sampler.views * (2 if self.reads == "pose" and self.pose.mirror_view else 1)

    def preprocessing(
        self, manifest: Manifest, scored: ModelCard | None = None
    ) -> Preprocessing | PosePreprocessing:
        """`scored` is the card of a model that is already trained."""
        keypoints = self.dataset.keypoint_source
        if self.reads == "pose":
            had = {key: scored.preprocessing.get(key, True) for key in ("body", "depth") if scored}
            return PosePreprocessing(
                sampler=self.sampler, pose=self.pose, fps=manifest.fps, keypoints=keypoints, **had
            )
        return Preprocessing(
            sampler=self.sampler,
            transform=self.transform,
            cache=self.cache,
            reader=self.reader,
            fps=manifest.fps,
            keypoints=keypoints,
        )

    @property
    def cache_key(self) -> Hashable:
        """Equal for runs that fill the same cache with the same clips."""
        fitted = self.transform.size, self.transform.margin, self.transform.framing
        return self.dataset, self.reads, fitted, self.cache, self.reader, str(self.model.options)

    def fill_cache(self, manifest: Manifest) -> Manifest:
        """Prepare what the model reads, and return the Manifest less the clips that fail."""
        if self.reads == "gloves":
            from slr_bench.runs.hmm import prepare

            return manifest.without(prepare(manifest, self.model.options))
        return prepare_clips(manifest, self.preprocessing(manifest).store)

    def keypoints_digest(self, manifest: Manifest) -> str | None:
        """Of the keypoints that the result depends on, if any."""
        if self.reads == "pose" or (self.reads == "pixels" and self.transform.framing == "signer"):
            return KeypointStore(self.dataset.keypoint_source).digest(manifest.samples)
        return None

    def identity(self, manifest: Manifest, weights: str, keypoints: str | None = None) -> dict[str, Any]:
        """What affects the result, with defaults spelled out so that stating one makes no new run."""
        config = self.model_dump(mode="json")
        config["dataset"] |= {"protocol": manifest.protocol, "folds": manifest.folds, "fps": manifest.fps}
        config["model"]["weights"] = weights
        if keypoints:
            config["keypoints"] = keypoints
        if self.reads == "gloves":  # nothing in it is left to chance
            config["seed"] = 0
        if self.sampler.name == "uniform":
            del config["sampler"]["interval"], config["sampler"]["short"]
        if self.sampler.name == "whole":
            del config["sampler"]["short"]
        return {key: value for key, value in config.items() if key not in _UNUSED[self.reads]}
