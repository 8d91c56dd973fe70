"""Checking settings, with a short message for each one that is wrong."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from slr_bench.errors import InputError
from slr_bench.plugins import TARGET, Code

Model = TypeVar("Model", bound=BaseModel)


class Section(BaseModel):
    """A group of settings. A key that is not listed is an error, never ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Pluggable(Section):
    """A section that may name the user's code. With `_target_`, its unlisted keys are the arguments."""

    model_config = ConfigDict(extra="allow")

    @model_validator(mode="before")
    @classmethod
    def _arguments_need_a_target(cls, fields: Any) -> Any:
        if not isinstance(fields, Mapping) or fields.get(TARGET):
            return fields
        fields = {key: value for key, value in fields.items() if key != TARGET}
        if unknown := [key for key in fields if key not in cls.model_fields]:
            faults: Any = [
                {"type": "extra_forbidden", "loc": (key,), "input": fields[key]} for key in unknown
            ]
            raise ValidationError.from_exception_data(cls.__name__, faults)
        return fields

    @property
    def code(self) -> Code | None:
        return self.model_extra or None


def incidental(default: Any = ..., **bounds: Any) -> Any:
    """A setting that is no part of a run's identity: it changes only speed or place, or another echoes it."""
    return Field(default, exclude=True, **bounds)


def unless_default(default: Any, **bounds: Any) -> Any:
    """A setting that is left out of records and run names while it has its default.

    So a setting that most runs never touch can be added without renaming, and so repeating, finished runs.
    """
    return Field(default, exclude_if=lambda value: value == default, **bounds)


def validated(kind: type[Model], fields: Mapping[str, Any]) -> Model:
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        lines = []
        for fault in error.errors():
            key = ".".join(map(str, fault["loc"]))
            if fault["type"] == "extra_forbidden":
                lines.append(f"There is no setting {key}. Check its spelling; --cfg job lists them all.")
            elif not key or (
                isinstance(fault["input"], Mapping) and fault["type"] == "value_error"
            ):  # settings that do not go together
                lines.append(str(fault["ctx"]["error"]))
            else:
                lines.append(f"{key} cannot be {fault['input']!r}. {fault['msg']}.")
        raise InputError("\n".join(lines)) from None
