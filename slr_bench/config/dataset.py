"""The settings under `dataset`."""

from pathlib import Path
from typing import Any

from pydantic import Field

from slr_bench.adapters import load_manifest
from slr_bench.config.validation import Pluggable, Section, incidental, unless_default
from slr_bench.manifest import Manifest
from slr_bench.manifest.samples import Target

# These are stored for `evaluate`, yet name no run: all that they change is in the data's fingerprint.
READING = ("pattern", "columns", "tiers")


class Columns(Section):
    """A table's own names for our columns."""

    path: str | None = unless_default(None)
    label: str | None = unless_default(None)
    sentence: str | None = unless_default(None)
    glosses: str | None = unless_default(None)
    signer: str | None = unless_default(None)
    split: str | None = unless_default(None)
    start: str | None = unless_default(None)
    end: str | None = unless_default(None)
    duration: str | None = unless_default(None)
    recording: str | None = unless_default(None)


class DatasetSettings(Pluggable):
    name: str
    protocol: str | None
    fold: int
    folds: int | None
    split_seed: int = Field(ge=0)
    max_classes: int | None
    fps: float | None
    shots: int | None = unless_default(None)
    target: Target | None = unless_default(None)
    view: str | None = unless_default(None)
    pattern: str | None = unless_default(None)
    columns: Columns = unless_default(Columns())
    tiers: str | None = unless_default(None)
    distinct_labels: bool = unless_default(False)
    distinct_signers: bool = unless_default(False)
    root: Path | None = incidental(None)
    keypoints: Path | None = incidental(None)
    glosses: Path | None = incidental(None)
    framing: str = incidental("")
    flip: bool = incidental(False)
    title: str | None = incidental(None)
    caveat: str | None = incidental(None)

    @property
    def keypoint_source(self) -> Path | None:
        return self.keypoints.expanduser().absolute() if self.keypoints else None

    def load(self, *, to_inspect: bool = False) -> Manifest:
        """`to_inspect` takes the data as it is: of signs or of sentences, and even without videos."""
        options: dict[str, Any] = {"root": self.root, "keypoints": self.keypoints, "glosses": self.glosses}
        options |= {"title": self.title, "caveat": self.caveat}
        options |= {"target": None if to_inspect else "sign"} | self.model_dump()
        return load_manifest(**options, require_videos=not to_inspect)
