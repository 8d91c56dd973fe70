"""Getting a Manifest's clips ready to be read, and saying which of them cannot be."""

from collections.abc import Sequence

from slr_bench.adapters.listing import class_names
from slr_bench.console import console
from slr_bench.data.preprocessing import Inputs
from slr_bench.manifest import SPLITS, Manifest

_NAMED = 5


def prepare_clips(manifest: Manifest, inputs: Inputs, splits: Sequence[str] = SPLITS) -> Manifest:
    """Fill the cache, and return the Manifest less the clips that fail to decode."""
    return manifest.without(inputs.prepare([sample for sample in manifest.samples if sample.split in splits]))


def announce_absent(manifest: Manifest) -> None:
    for kind in ("missing", "unreadable"):
        absent = [clip for clip in manifest.absent if clip.kind == kind]
        if absent:
            total = len(manifest.samples) + len(manifest.absent)
            console.print(f"{manifest.name}: {len(absent):,} of {total:,} clips are {kind} and left out:")
            for clip in absent[:_NAMED]:
                console.print(f"  {clip.sample.path}: {clip.reason}")
            if len(absent) > _NAMED:
                console.print(f"  and {len(absent) - _NAMED:,} more; slr-bench inspect lists them all")


def announce(manifest: Manifest) -> None:
    if manifest.classes:
        console.print(f"{manifest.name}: {class_names(manifest.classes)}")
    announce_absent(manifest)
    for note in manifest.notes:
        console.print(f"{manifest.name}: {note}")
