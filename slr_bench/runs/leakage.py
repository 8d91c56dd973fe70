"""The clips that a model has met, kept beside its weights so that it is never scored on them."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from slr_bench.errors import InputError
from slr_bench.manifest import Manifest
from slr_bench.storage import read_versioned, value_digest, write_versioned

FORMAT_VERSION = 1
SEEN_FILE = "seen_clips.json"
_OWN_IDS = ("csv", "folder")  # their ids are file names, which other data may have too


def _keys(manifest: Manifest, split: str) -> list[set[str]]:
    """What each clip is recognised by. A published id holds in any copy, even one of keypoints alone."""
    source, keys = manifest.name.rstrip("0123456789"), []
    for s in manifest.split(split):
        # With the id, because some official splits have the same bytes on both sides under two ids.
        facts = [[s.id, s.digest, s.start_seconds, s.end_seconds], [source, s.id]]
        keys.append({value_digest(fact)[:12] for fact in facts[: 1 if source in _OWN_IDS else 2]})
    return keys


class Seen(NamedTuple):
    train: frozenset[str] = frozenset()
    val: frozenset[str] = frozenset()

    def after(self, manifest: Manifest) -> "Seen":
        """What the model has met once it has been trained on `manifest` too."""
        return Seen(self.train.union(*_keys(manifest, "train")), self.val.union(*_keys(manifest, "val")))

    def refuse_overlap(self, manifest: Manifest, *, run: str) -> None:
        for split, met in (("test", self.train | self.val), ("val", self.train)):
            if met and (leaked := sum(not met.isdisjoint(keys) for keys in _keys(manifest, split))):
                raise InputError(
                    f"{run} was trained or selected on {leaked:,} of these {split} clips, so a score on "
                    "them would be too high. Use the protocol and fold of that run, or other data."
                )


def require_same_classes(manifest: Manifest, classes: Sequence[str], *, run: str) -> None:
    if list(manifest.classes) != list(classes):
        pairs = enumerate(zip(classes, manifest.classes, strict=False))
        difference = next(
            (f"class {index} is {a!r} in the run and {b!r} in the data" for index, (a, b) in pairs if a != b),
            f"the run has {len(classes)} classes and the data {len(manifest.classes)}",
        )
        raise InputError(
            f"{run} cannot be scored on {manifest.name}: {difference}. Give data with the same "
            "classes in the same order, or fine-tune with slr-bench train model.weights=RUN."
        )


def write_seen(folder: Path, seen: Seen) -> None:
    write_versioned(
        folder / SEEN_FILE, FORMAT_VERSION, {"train": sorted(seen.train), "val": sorted(seen.val)}
    )


def read_seen(folder: Path) -> Seen:
    """Nothing, for a model saved by someone's own training loop."""
    path = folder / SEEN_FILE
    if not path.exists():
        return Seen()
    return read_versioned(
        path, FORMAT_VERSION, lambda seen: Seen(frozenset(seen["train"]), frozenset(seen["val"]))
    )
