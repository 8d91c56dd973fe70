"""The settings under `model.options`."""

from typing import Annotated, Literal, get_args

from pydantic import Field, field_validator

from slr_bench.config.validation import Section

Part = Literal["position", "movement", "handshape"]
PARTS: tuple[Part, ...] = get_args(Part)
Degrees = Annotated[float, Field(ge=0, le=360)]


class Glove(Section):
    hue: tuple[Degrees, Degrees]  # from, to; (300, 10) runs from magenta through red at 0
    saturation: float = Field(ge=0, le=1)  # the least


class Options(Section):
    parts: tuple[Part, ...]
    states: int = Field(ge=1, le=10)
    mixtures: int = Field(ge=1, le=8)
    right: Glove
    left: Glove

    @field_validator("parts")
    @classmethod
    def _each_once(cls, parts: tuple[Part, ...]) -> tuple[Part, ...]:
        if not parts:
            raise ValueError("name at least one part")
        return tuple(part for part in PARTS if part in parts)
