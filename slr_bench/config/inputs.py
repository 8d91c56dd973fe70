"""The settings that say how a clip becomes a model's input."""

from typing import Literal

from pydantic import Field, NonNegativeFloat

from slr_bench.config.validation import Section, unless_default
from slr_bench.sampling import Sampler, StridedSampler, UniformSampler, WholeSampler
from slr_bench.video.pictures import FramingMode


class SamplerSettings(Section):
    name: Literal["strided", "uniform", "whole"]
    frames: int = Field(ge=1, le=1024)
    interval: int | None = Field(None, ge=1)
    views: int = Field(1, ge=1, le=64)
    short: Literal["repeat_last", "loop"] = "repeat_last"

    def build(self) -> Sampler:
        if self.name == "uniform":
            return UniformSampler(frames=self.frames, views=self.views)
        if self.name == "whole":
            return WholeSampler(interval=self.interval or 0)
        return StridedSampler(
            frames=self.frames, interval=self.interval or 0, views=self.views, short=self.short
        )


class TransformSettings(Section):
    size: int = Field(ge=8, le=1024)
    framing: FramingMode
    margin: float = Field(ge=1, le=2)
    fade: float = Field(0, ge=0, le=1)


class CacheSettings(Section):
    enabled: bool
    quality: int = Field(ge=1, le=100)


class PoseSettings(Section):
    trim: bool = True
    mirror_view: bool = unless_default(False)
    bridge_seconds: NonNegativeFloat = unless_default(1.5)
