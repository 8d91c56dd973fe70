"""The settings that say how a clip becomes a model's input."""

from dataclasses import fields
from functools import lru_cache
from typing import Any, Literal, Self

from pydantic import Field, NonNegativeFloat, model_validator

from slr_bench.config.validation import Pluggable, Section, unless_default
from slr_bench.own_sampler import OwnSampler
from slr_bench.plugins import TARGET, locate, takes
from slr_bench.sampling import Sampler, StridedSampler, UniformSampler, WholeSampler
from slr_bench.video.pictures import FramingMode

_SAMPLERS: dict[str, Any] = {
    "strided": StridedSampler,
    "uniform": UniformSampler,
    "whole": WholeSampler,
    "custom": OwnSampler,
}


class SamplerSettings(Pluggable):
    name: Literal["strided", "uniform", "whole", "custom"]
    frames: int = Field(ge=1, le=1024)
    interval: int | None = Field(default=None, ge=1)
    views: int = Field(default=1, ge=1, le=64)
    short: Literal["repeat_last", "loop"] = "repeat_last"
    average: Literal["probabilities", "logits"] = unless_default("probabilities")  # of the views
    table: tuple[str, ...] = unless_default(())  # stands for the user's code in an export

    @model_validator(mode="after")
    def _code_is_custom(self) -> Self:
        if (self.kind is OwnSampler) != bool(self.code or self.table):
            raise ValueError(f"sampler=custom and sampler.{TARGET} go together. Give both or neither.")
        return self

    @property
    def kind(self) -> type[Sampler]:
        return _SAMPLERS[self.name]

    @property
    def _arguments(self) -> set[str]:
        return {field.name for field in fields(_SAMPLERS[self.name])}

    def build(self) -> Sampler:
        if self.table:
            return OwnSampler.from_table(self.table, frames=self.frames, views=self.views)
        if self.code:
            return _own(self, locate(self.code[TARGET]))
        return _SAMPLERS[self.name](**{name: getattr(self, name) for name in self._arguments})

    def identity(self) -> dict[str, Any]:
        """Without the settings that this sampler ignores."""
        used = self._arguments | ({"interval"} if self.code and takes(self.code, "interval") else set())
        return self.model_dump(mode="json", exclude={"interval", "short", "table"} - used)

    def with_one_view(self) -> Self:
        """A table's views are fixed."""
        return self if self.table else self.model_copy(update={"views": 1})

    def without_code(self) -> "SamplerSettings":
        """A sampler that gives the same test indices, and needs none of the user's code."""
        sampler = self.build()
        if not (self.code and isinstance(sampler, OwnSampler)):
            return self
        kept = self.model_dump(include={"name", "frames", "views", "average"})
        return SamplerSettings(**kept, table=sampler.table())


@lru_cache(maxsize=256)
def _own(settings: SamplerSettings, _target: object) -> Sampler:
    """Also by the target itself, which a notebook may define anew."""
    assert settings.code
    return OwnSampler.of(
        settings.code, frames=settings.frames, views=settings.views, interval=settings.interval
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
