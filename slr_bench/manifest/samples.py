"""Samples and the Manifest that lists them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from slr_bench.storage import value_digest

Split = Literal["train", "val", "test"]
# What a label is: one class, glosses with spaces between, glosses derived from a sentence, or the sentence.
Target = Literal["sign", "glosses", "pseudo_glosses", "sentence"]
SPLITS: tuple[Split, ...] = ("train", "val", "test")


class Sample(NamedTuple):
    """A labelled time span of a recording."""

    id: str
    path: Path
    label: str
    signer: str | None
    split: Split
    start_seconds: float = 0.0
    end_seconds: float | None = None  # excluded; None is the end of the file
    digest: str = ""  # of the file's bytes
    footage: str = ""  # equal for samples known to show the same pictures; empty if nothing is known
    recording: str = ""  # equal for samples cut from one recording; empty if nothing is known
    listed_split: Split | None = None  # what the annotations say, before any protocol
    seconds: float = 0.0  # how long the span lasts; 0 until its file has been opened
    pictures: str = ""  # digest of the file's pictures, the same in any container; empty if it is not known
    # Frames and arrays state no rate. `load_manifest` gives them `Listing.fps`, or else `dataset.fps`.
    fps: float = 0.0  # 0 for a clip that keeps its own times, or the default ones
    mended: str = ""  # as in `VideoInfo`
    # Times are a player's. Where the first frame comes late, this is the span counted from that frame.
    frame_span: tuple[float, float | None] | None = None

    @property
    def span(self) -> tuple[float, float | None]:
        """From the first frame, and so the same in any container."""
        return self.frame_span or (self.start_seconds, self.end_seconds)

    @property
    def content(self) -> tuple[object, ...]:
        """All that decides its frames or points."""
        reading = self.fps, self.mended
        return self.digest, *self.span, *(reading if any(reading) else ())

    def starting_late(self, lead: float) -> "Sample":
        """Of a recording whose first frame a player shows after `lead` seconds."""
        start, end = self.start_seconds, self.end_seconds
        if not lead or self.frame_span or (start, end) == (0, None):
            return self
        return self._replace(frame_span=(max(0.0, start - lead), None if end is None else end - lead))


class Absent(NamedTuple):
    """A clip that the annotations list and that cannot be used."""

    sample: Sample
    kind: Literal["missing", "unreadable"]
    reason: str


class Coverage(NamedTuple):
    """Clips of one split: listed in the annotations, found on disk, and usable."""

    expected: int
    present: int
    readable: int


class History(NamedTuple):
    """What a model had met of a Manifest's clips before it came to them."""

    signers: frozenset[str]  # it was trained on these
    unsure: frozenset[str]  # nothing tells whether it was trained on these signers
    repeats: frozenset[str]  # ids of test clips that repeat its train or val, and of val clips its train
    trains: bool  # it now learns the train split too


@dataclass(frozen=True)
class Overlap:
    """Of a dataset's classes with those of a model that was trained on other data."""

    shared: int
    model_classes: int
    data_classes: int
    test_clips: int  # of the shared classes
    all_test_clips: int
    respelled: dict[str, str] = field(hash=False)  # the data's name -> the model's
    cut_from: int | None = None  # the whole dataset's classes, if the data is only their first part

    def __str__(self) -> str:
        return (
            f"Classes matched by name: the model knows {self.shared:,} of the data's {self.data_classes:,}, "
            f"which have {self.test_clips:,} of its {self.all_test_clips:,} test clips. Only those are "
            f"scored, and it chooses among all its own {self.model_classes:,}."
        ) + (f" The data is itself a part of {self.cut_from:,} classes." if self.cut_from else "")


@dataclass(frozen=True)
class Manifest:
    """The clips of a dataset that are really there, split by one protocol."""

    name: str
    classes: tuple[str, ...]  # in index order, fixed before absent clips are dropped
    samples: tuple[Sample, ...]
    fps: float  # the stated rate, at which intervals are counted
    protocol: str
    fold: int | None = None  # None for a protocol with one split
    folds: int = 1
    disjoint_folds: bool = False  # the folds' test sets do not overlap, so their predictions can be pooled
    absent: tuple[Absent, ...] = ()
    synthetic: bool = False
    total_classes: int | None = None  # of the whole dataset, when `classes` is only its first part
    notes: tuple[str, ...] = ()  # what was decided about this copy, such as whether it is already cut
    target: Target = "sign"  # any other has no `classes`
    family: str = ""  # shared by datasets in which an id is the same clip on any copy; empty for a user's
    wer_rules: str = ""  # see `DatasetSpec.wer_rules`
    drawn: tuple[Split, ...] = ()  # the splits that the protocol drew from train
    near_repeats: tuple[str, ...] = ()  # ids that repeat an earlier split with other bytes or another span
    history: History | None = None  # None for a model that meets the train and val splits and nothing else
    overlap: Overlap | None = None  # set where `classes` are a model's, and not the dataset's own
    title: str | None = None  # the user's name for the data
    caveat: str | None = None  # and a warning to show beside its scores

    def split(self, name: str) -> list[Sample]:
        return [sample for sample in self.samples if sample.split == name]

    @property
    def listed(self) -> list[Sample]:
        """Present or absent."""
        return [*self.samples, *(absent.sample for absent in self.absent)]

    def resplit(self, splits: Mapping[str, Split]) -> "Manifest":
        """This Manifest with some clips moved, given as id -> split."""

        def moved(sample: Sample) -> Sample:
            return sample._replace(split=splits[sample.id]) if sample.id in splits else sample

        absent = tuple(clip._replace(sample=moved(clip.sample)) for clip in self.absent)
        return replace(self, samples=tuple(map(moved, self.samples)), absent=absent)

    def coverage(self, split: str) -> Coverage:
        readable = len(self.split(split))
        kinds = [absent.kind for absent in self.absent if absent.sample.split == split]
        return Coverage(readable + len(kinds), readable + kinds.count("unreadable"), readable)

    def without(self, unreadable: Mapping[str, str]) -> "Manifest":
        """This Manifest less the clips that failed to decode, given as id -> reason."""
        lost = [Absent(s, "unreadable", unreadable[s.id]) for s in self.samples if s.id in unreadable]
        kept = tuple(sample for sample in self.samples if sample.id not in unreadable)
        return replace(self, samples=kept, absent=(*self.absent, *lost))

    @cached_property
    def fingerprint(self) -> str:
        """Changes with the classes and with any present clip's bytes, span or annotation; not with paths."""
        rows = sorted((s.id, s.label, s.signer or "", s.split, *s.content) for s in self.samples)
        history = self.history  # where it stands in for the train split, it counts as that does
        met = [sorted(part) for part in history[:3]] if history and not history.trains else []
        return value_digest([self.classes, rows, *met, *self.near_repeats])[:16]
