"""What an adapter returns: the clips that a dataset should have, before any video is opened."""

import re
import shlex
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
_SPLIT_WORD = re.compile(rf"(?<![a-z])({'|'.join(SPLIT_NAMES)})(?:set|data|list|videos|split)?(?![a-z])")
_CLASSES_SHOWN = 12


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
    hint: Callable[[], str] = str  # adds to `remedy` what takes a search to find


def examples(ids: Sequence[str]) -> str:
    """The first few of a long list, for a message."""
    return ", ".join(ids[:3]) + (", ..." if len(ids) > 3 else "")


def class_names(classes: Sequence[str]) -> str:
    more = f" and {len(classes) - _CLASSES_SHOWN:,} more" if len(classes) > _CLASSES_SHOWN else ""
    names = ", ".join(map(repr, classes[:_CLASSES_SHOWN]))
    return f"{len(classes):,} class{'es' * (len(classes) != 1)}: {names}{more}"


def setting(key: str, value: str) -> str:
    """For a message, as it is typed in a shell."""
    return f"dataset.{key}={shlex.quote(value)}"


def split_named(name: str) -> Split | None:
    """The one split that a file or folder such as `train_data` or `lsa64_val` is named after."""
    splits = {SPLIT_NAMES[word] for word in _SPLIT_WORD.findall(name.lower())}
    return splits.pop() if len(splits) == 1 else None
