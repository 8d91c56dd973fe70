"""The settings under `recipe`."""

from typing import Annotated, Any, Literal

from pydantic import Field, PositiveInt

from slr_bench.config.validation import Section, incidental, unless_default


class TimeSettings(Section):
    """See `sampling.warp_time`. With `steps`, each clip's interval is drawn from them."""

    speed: float = Field(0, ge=0, le=3)
    shift: float = Field(0, ge=0, lt=0.5)
    drop: float = Field(0, ge=0, le=0.5)
    repeat: float = Field(0, ge=0, le=0.5)
    steps: list[PositiveInt] = []


class PointSettings(Section):
    """See `conf/recipe/pose.yaml`."""

    mirror: float = Field(ge=0, le=1)
    rotate: float = Field(ge=0, le=180)
    scale: float = Field(ge=0, le=1)
    drop: int = Field(ge=0)


class AugmentationSettings(Section):
    flip: bool
    time: TimeSettings
    augment: list[dict[str, Any]]
    points: PointSettings | None = unless_default(None)


class RecipeSettings(AugmentationSettings):
    name: str
    lr: float = Field(gt=0)
    betas: tuple[float, float]
    weight_decay: float = Field(ge=0)
    warmup: float = Field(ge=0, le=1)
    schedule: Literal["cosine", "constant", "step", "plateau", "periodic"]  # see conf/recipe/plain.yaml
    milestones: list[Annotated[float, Field(gt=0, lt=1)]] = unless_default([0.6, 0.8])
    lr_factor: float = unless_default(0.1, gt=0, le=1)
    lr_patience: int = unless_default(5, ge=0)
    half_period: int = unless_default(10, ge=1)
    loss: Literal["cross_entropy", "binary_steps"] = unless_default("cross_entropy")
    backbone_lr: float = Field(ge=0)
    layer_decay: float = Field(gt=0, le=1)
    clip_grad: float | None = Field(gt=0)
    label_smoothing: float = Field(ge=0, lt=1)
    dropout: float | None = Field(ge=0, lt=1)
    drop_path: float | None = Field(ge=0, lt=1)
    ema_decay: float = Field(ge=0, lt=1)
    mix: float = Field(ge=0, le=1)
    epochs: int = incidental(0)
    margin: float = incidental(0)
    families: dict[str, Any] = incidental({})
