"""`fusion.json`: how a fusion's model combines the models in its `parts` folder."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel, Field, ValidationError, model_validator

from slr_bench.card import FUSION_FILE, PARTS_FOLDER, read_card
from slr_bench.errors import InputError
from slr_bench.results.fusion import Fusion
from slr_bench.storage import read_versioned, value_digest, write_versioned

FORMAT_VERSION = 1


class StoredPart(BaseModel):
    name: str
    temperature: float = Field(gt=0, allow_inf_nan=False)
    weight: float = Field(ge=0, allow_inf_nan=False)
    digest: str  # see `model_digest`
    columns: list[int] | None = None  # its output for each of the fusion's classes, if their orders differ


class FusionCard(BaseModel):
    name: str
    classes: list[str]
    calibrated: bool  # False for equal weights, which no validation clips chose
    parts: list[StoredPart] = Field(min_length=2)

    @model_validator(mode="after")
    def _columns_are_the_classes(self) -> Self:
        if any(p.columns and sorted(p.columns) != list(range(len(self.classes))) for p in self.parts):
            raise ValueError("a part's columns are not the classes in another order")
        return self

    @property
    def fusion(self) -> Fusion:
        return Fusion([part.temperature for part in self.parts], [part.weight for part in self.parts])


def part_folder(fusion: Path, index: int) -> Path:
    """By number, so that no stored name can lead out of the folder."""
    return fusion / PARTS_FOLDER / str(index + 1)


def is_fusion(folder: Path) -> bool:
    return (folder / FUSION_FILE).is_file()


def model_digest(folder: Path) -> str:
    """Stands for the weights of a model or of a whole fusion, and is the same in their export."""
    if not is_fusion(folder):
        return read_card(folder).sha256 or ""
    return value_digest([part.model_dump(exclude={"name"}) for part in read_fusion_card(folder).parts])


def part_folders(fusion: Path) -> list[Path]:
    """Each is checked to hold the model that was fused in its place."""
    folders = []
    for index, part in enumerate(read_fusion_card(fusion).parts):
        folders.append(folder := part_folder(fusion, index))
        if not folder.is_dir() or model_digest(folder) != part.digest:
            raise InputError(
                f"{folder} is missing, or is not the model {part.name} that was fused. Copy the whole of "
                f"{fusion} again, or repeat slr-bench fuse."
            )
    return folders


def model_folders(folder: Path) -> list[Path]:
    """Of the single models in a fusion, however deep. A single model gives its own."""
    if not is_fusion(folder):
        return [folder]
    return [model for part in part_folders(folder) for model in model_folders(part)]


def fusion_files(folder: Path) -> list[Path]:
    """A fusion's card and those of the fusions in it, relative to `folder`. A single model has none."""
    if not is_fusion(folder):
        return []
    inner = (part.relative_to(folder) / file for part in part_folders(folder) for file in fusion_files(part))
    return [Path(FUSION_FILE), *inner]


def write_fusion_card(folder: Path, card: FusionCard) -> None:
    write_versioned(folder / FUSION_FILE, FORMAT_VERSION, card.model_dump(mode="json"))


def read_fusion_card(folder: Path) -> FusionCard:
    return read_versioned(folder / FUSION_FILE, FORMAT_VERSION, _parse)


def _parse(fields: dict) -> FusionCard:
    try:
        return FusionCard.model_validate(fields)
    except ValidationError as error:
        raise KeyError(f"valid {'.'.join(map(str, error.errors()[0]['loc'])) or 'columns'}") from None
