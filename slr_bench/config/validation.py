"""Checking settings, with a short message for each one that is wrong."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from slr_bench.errors import InputError

Model = TypeVar("Model", bound=BaseModel)


class Section(BaseModel):
    """A group of settings. A key that is not listed is an error, never ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def unless_default(default: Any) -> Any:
    """A setting that is left out of records and run names while it has its default.

    So a setting that most runs never touch can be added without renaming, and so repeating, finished runs.
    """
    return Field(default, exclude_if=lambda value: value == default)


def validated(kind: type[Model], fields: Mapping[str, Any]) -> Model:
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        lines = []
        for fault in error.errors():
            key = ".".join(map(str, fault["loc"]))
            if fault["type"] == "extra_forbidden":
                lines.append(f"There is no setting {key}. Check its spelling; --cfg job lists them all.")
            elif not key:  # settings that do not go together
                lines.append(str(fault["ctx"]["error"]))
            else:
                lines.append(f"{key} cannot be {fault['input']!r}. {fault['msg']}.")
        raise InputError("\n".join(lines)) from None
