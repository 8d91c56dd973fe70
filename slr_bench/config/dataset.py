"""The settings under `dataset`."""

from pathlib import Path
from typing import Any

from pydantic import Field

from slr_bench.adapters import load_manifest
from slr_bench.config.validation import Pluggable, incidental, unless_default
from slr_bench.manifest import Manifest
from slr_bench.manifest.samples import Target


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
