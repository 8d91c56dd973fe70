"""What an adapter returns: the clips that a dataset should have, before any video is opened."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from slr_bench.manifest import Absent, Sample, Split
from slr_bench.manifest.glosses import gloss_tokens
from slr_bench.manifest.protocols import Protocol
from slr_bench.video.probing import VideoInfo

# Given the readable clips, decides which span of its file each one is. Also returns notes.
Trimmer = Callable[[Sequence[tuple[Sample, VideoInfo]]], tuple[list[Sample | Absent], list[str]]]

SPLIT_NAMES: dict[str, Split] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}


@dataclass(frozen=True)
class Listing:
    classes: Sequence[str]  # none for continuous signing, whose samples have an empty label
    samples: Sequence[Sample]  # a missing clip has the path where it was expected
    protocols: Mapping[str, Protocol]  # the first is the default
    remedy: str  # what to do when no video is there
    fps: float | None = None  # as stated, which also times frames and arrays. None: the clips' median
    total_classes: int | None = None  # when the annotations hold only a part of the dataset
    notes: Sequence[str] = ()
    trim: Trimmer | None = None
    counts_frames: bool = False  # its spans count from a video's first frame, and not as a player does
    sentences: Mapping[str, str] = field(default_factory=dict)  # by id
    glosses: Mapping[str, str] = field(default_factory=dict)  # by id, as they are written
    gloss_tokens: Callable[[str], list[str]] = gloss_tokens
    uncut: Sequence[Sample] = ()  # the samples as spans of full videos, where some may be ready-cut clips
    id_column: str = "id"  # what a table of glosses calls a sample's id


def examples(ids: Sequence[str]) -> str:
    """The first few of a long list, for a message."""
    return ", ".join(ids[:3]) + (", ..." if len(ids) > 3 else "")
