"""`export.json`: where an exported model came from, and how its ONNX file was checked."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from slr_bench.card import EXPORT_FILE
from slr_bench.results.record import Metrics, Record
from slr_bench.storage import read_versioned, write_versioned

FORMAT_VERSION = 2  # of a fusion. A single model's is still 1, which earlier releases read
ONNX_FILE = "model.onnx"


class Int8Cost(BaseModel):
    """Both forms of a model on the same validation clips."""

    float32: Metrics
    int8: Metrics
    changed: int  # clips whose best guess differs
    float32_bytes: int
    int8_bytes: int


class Export(BaseModel):
    files: dict[str, str] = {}  # the SHA-256 of each other file, by its path in the folder
    logit_error: float  # the float32 form's largest difference from torch
    int8: Int8Cost | None = None
    versions: dict[str, str]
    run: Record

    @property
    def precision(self) -> Literal["float32", "int8"]:
        return "int8" if self.int8 else "float32"


def is_export(folder: Path) -> bool:
    return (folder / EXPORT_FILE).is_file()


def write_export(folder: Path, export: Export) -> None:
    write_versioned(
        folder / EXPORT_FILE, FORMAT_VERSION if export.run.parts else 1, export.model_dump(mode="json")
    )


def read_export(folder: Path) -> Export:
    return read_versioned(folder / EXPORT_FILE, FORMAT_VERSION, _parse)


def _parse(fields: dict) -> Export:
    try:
        export = Export.model_validate(fields)
    except ValidationError as error:
        raise KeyError(f"valid {'.'.join(map(str, error.errors()[0]['loc']))}") from None
    if ONNX_FILE not in export.files and not export.run.parts:
        raise KeyError(f"checksum of {ONNX_FILE}")
    return export
