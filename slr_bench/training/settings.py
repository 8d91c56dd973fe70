"""A run's settings, as `conf/` composes them, and which of them make it the run it is."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from slr_bench.adapters import load_manifest
from slr_bench.data.augmentation import AugmentationSettings
from slr_bench.data.preprocessing import CacheSettings, Preprocessing, SamplerSettings, TransformSettings
from slr_bench.data.validation import Section
from slr_bench.manifest import Manifest
from slr_bench.video.reading import Reader


def _incidental(default: Any = ..., **bounds: Any) -> Any:
    """A setting that is no part of a run's identity: it changes only speed or place, or another echoes it."""
    return Field(default, exclude=True, **bounds)


class DatasetSettings(Section):
    name: str
    protocol: str | None
    fold: int
    folds: int | None
    split_seed: int = Field(ge=0)
    max_classes: int | None
    fps: float | None
    root: Path | None = _incidental(None)
    framing: str = _incidental("")
    flip: bool = _incidental(False)

    def load(self, *, require_videos: bool = True) -> Manifest:
        return load_manifest(root=self.root, require_videos=require_videos, **self.model_dump())


class ModelSettings(Section):
    name: str
    weights: str | None
    normalization: Literal["imagenet", "kinetics"] | None
    family: str = _incidental("")
    size: int = _incidental(0)


class RecipeSettings(AugmentationSettings):
    name: str
    lr: float = Field(gt=0)
    betas: tuple[float, float]
    weight_decay: float = Field(ge=0)
    warmup: float = Field(ge=0, le=1)
    schedule: Literal["cosine", "constant"]
    backbone_lr: float = Field(ge=0)
    layer_decay: float = Field(gt=0, le=1)
    clip_grad: float | None = Field(gt=0)
    label_smoothing: float = Field(ge=0, lt=1)
    dropout: float | None = Field(ge=0, lt=1)
    drop_path: float | None = Field(ge=0, lt=1)
    ema_decay: float = Field(ge=0, lt=1)
    mix: float = Field(ge=0, le=1)
    epochs: int = _incidental(0)
    margin: float = _incidental(0)
    families: dict[str, Any] = _incidental({})


class TrainerSettings(Section):
    epochs: int = Field(ge=1)
    batch_size: int = Field(ge=1)
    micro_batch_size: int | None = Field(ge=1)  # batch norm makes this and `devices` affect the result
    probe: bool
    precision: Literal["auto", "fp32", "bf16", "fp16"]
    devices: int = Field(ge=1)
    device: Literal["auto", "cuda", "mps", "cpu"] = _incidental("auto")
    workers: int | None = _incidental(None, ge=0)
    compile: bool = _incidental(False)
    checkpoint_activations: bool = _incidental(False)
    checkpoint_seconds: float = _incidental(0, ge=0)


class SweepSettings(Section):
    parallel: int | None = Field(ge=1)
    dry_run: bool
    halving: bool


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
    output: Path = _incidental()
    logger: Literal["none", "wandb"] = _incidental()
    sweep: SweepSettings = _incidental()

    def preprocessing(self, manifest: Manifest) -> Preprocessing:
        return Preprocessing(
            sampler=self.sampler,
            transform=self.transform,
            cache=self.cache,
            reader=self.reader,
            fps=manifest.fps,
        )

    def identity(self, manifest: Manifest, weights: str) -> dict[str, Any]:
        """What affects the result, with defaults spelled out so that stating one makes no new run."""
        config = self.model_dump(mode="json")
        config["dataset"] |= {"protocol": manifest.protocol, "folds": manifest.folds, "fps": manifest.fps}
        config["model"]["weights"] = weights
        if self.sampler.name == "uniform":
            del config["sampler"]["interval"], config["sampler"]["short"]
        return config
