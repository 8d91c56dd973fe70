"""The settings under `model`."""

from typing import Any, Literal

from slr_bench.card import Blueprint
from slr_bench.config.validation import Section, incidental, unless_default


class ModelSettings(Section):
    name: str
    weights: str | None
    normalization: Literal["imagenet", "kinetics"] | None
    options: dict[str, Any] = unless_default({})
    library: str | None = unless_default(None)
    net: dict[str, Any] | None = unless_default(None)
    inputs: Literal["pixels", "keypoints", "landmarks", "crops"] = incidental("pixels")
    method: str = incidental("")  # the import path of a `runs.method.Method`
    family: str = incidental("")
    rates: str = incidental("")
    size: int | None = incidental(None)

    @property
    def blueprint(self) -> Blueprint:
        return Blueprint(self.name, self.library, self.net, self.inputs, self.options)
