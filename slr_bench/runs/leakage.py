"""The clips that a model has met, kept beside its weights so that it is never scored on them."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from slr_bench.adapters.listing import SPLIT_NAMES, examples
from slr_bench.errors import InputError
from slr_bench.inference.exported import is_export, read_export
from slr_bench.manifest import SPLITS, Manifest, Sample, Split
from slr_bench.manifest.history import EARLIER, history_of, mostly_overlap, span_of
from slr_bench.manifest.spelling import plain_signer
from slr_bench.results.describe import clips_digest
from slr_bench.results.predictions import PREDICTIONS_FILE, Prediction, SentencePrediction, read_columns
from slr_bench.results.record import RECORD_FILE, Record, read_record
from slr_bench.storage import read_versioned, value_digest, write_versioned

FORMAT_VERSION = 2
SEEN_FILE = "seen_clips.json"

_LENGTH_SECONDS = 0.1  # re-encoding changes a clip's length by less
_TELLING_LENGTHS = 10  # so many different lengths do not agree by chance


def hidden(*facts: object) -> str:
    """The file travels with an export, so it holds no names of files or people."""
    return value_digest(facts)[:12]


class Mark(NamedTuple):
    """What a clip is recognised by. What is not known is empty."""

    family: str  # see `Manifest.family`
    name: str
    footage: str
    digest: str
    pictures: str
    start: float
    end: float | None
    signer: str

    @classmethod
    def of(cls, sample: Sample, family: str) -> "Mark":
        start, end = span_of(sample)
        return cls(
            family,
            hidden(family, sample.id),
            hidden(family, sample.footage) if family and sample.footage else "",
            sample.digest[:16],
            sample.pictures[:16],
            round(start, 3),
            round(end, 3) if end < math.inf else None,
            hidden(plain_signer(sample.signer)) if sample.signer else "",
        )

    @property
    def span(self) -> tuple[float, float]:
        return self.start, math.inf if self.end is None else self.end


class Marks:
    """A set of clips in which to look for one."""

    def __init__(self, marks: Iterable[Mark] = ()) -> None:
        self.all = list(dict.fromkeys(marks))
        self.by_name = {mark.name: mark for mark in self.all}
        self._by_content: dict[str, list[Mark]] = defaultdict(list)
        for mark in self.all:
            for content in filter(None, (mark.footage, mark.digest, mark.pictures)):
                self._by_content[content].append(mark)

    def published(self, mark: Mark) -> bool:
        """A published id holds in any copy, even one of keypoints alone. A user's ids are only file names."""
        return bool(mark.family) and mark.name in self.by_name

    def twins(self, mark: Mark) -> Iterator[Mark]:
        """The clips that show the same, whatever their names."""
        yield from self._by_content.get(mark.footage, ())
        for content in (mark.digest, mark.pictures):
            yield from (m for m in self._by_content.get(content, ()) if mostly_overlap(m.span, mark.span))

    def __contains__(self, mark: Mark) -> bool:
        return self.published(mark) or any(self.twins(mark))


@dataclass(frozen=True)
class Seen:
    """The splits of a model's run and of the runs that it began from. It has not met the test clips."""

    clips: Mapping[Split, Marks] = field(default_factory=lambda: dict.fromkeys(SPLITS, Marks()))
    # Format 1 had only digests of a clip's id together with its bytes and span, or with its family.
    train: frozenset[str] = frozenset()
    val: frozenset[str] = frozenset()
    lists_splits: bool | None = None  # whether the run's data stated its splits; format 1 does not tell
    whole: bool = True  # False if the model, or one that it began from, came without this list

    def after(self, manifest: Manifest) -> "Seen":
        """What the model has met once it has been trained on `manifest` too."""
        new = {split: Marks(Mark.of(s, manifest.family) for s in manifest.split(split)) for split in SPLITS}
        clips = {}
        for split in SPLITS:  # an earlier test clip that is learnt now is a test clip no more
            kept = (m for m in self.clips[split].all if not any(m in new[e] for e in EARLIER[split]))
            clips[split] = Marks([*kept, *new[split].all])
        return replace(self, clips=clips, lists_splits=any(s.listed_split for s in manifest.samples))

    def place(self, mark: Mark) -> Split | None:
        """The split that held this clip. Of several that held its pictures, the one that had its name."""
        if not self._any:
            return None
        splits = [split for split in SPLITS if mark in self.clips[split]]
        named = (split for split in splits if mark.name in self.clips[split].by_name)
        return next(named, splits[-1] if splits else None)

    def repeats(self, mark: Mark, split: Split) -> bool:
        return any(mark in self.clips[earlier] for earlier in EARLIER[split])

    def refuse_overlap(self, manifest: Manifest, *, run: str) -> None:
        """A repeat that the run's own split had, or that a published split has, is marked and not refused."""
        for split in ("test", "val"):
            marks = {s.id: Mark.of(s, manifest.family) for s in manifest.split(split)} if self._any else {}
            leaked = [clip for clip, mark in marks.items() if self._leaks(mark, split)]
            if leaked and manifest.family:
                makers = history_of(manifest.listed).repeats
                leaked = [i for i in leaked if not self._published_repeat(marks[i], split, i in makers)]
            if leaked:
                raise InputError(
                    f"{run} was trained or selected on {len(leaked):,} of these {split} clips, under these "
                    f"names or others, so a score on them would be too high: {examples(leaked)}. Use the "
                    f"protocol and fold of that run, or take them out of the {split} split."
                )

    def _leaks(self, mark: Mark, split: Split) -> bool:
        if any(self.clips[earlier].published(mark) for earlier in EARLIER[split]):
            return True
        return self.repeats(mark, split) and not any(
            mark in self.clips[s] for s in SPLITS[SPLITS.index(split) :]
        )

    def _published_repeat(self, mark: Mark, split: Split, repeats_own_train: bool) -> bool:
        met = [self.clips[earlier] for earlier in EARLIER[split]]
        if any(marks.published(mark) for marks in met):
            return False
        return repeats_own_train or all(t.family == mark.family for marks in met for t in marks.twins(mark))

    @cached_property
    def _any(self) -> bool:
        return any(marks.all for marks in self.clips.values())

    def including(self, found: Iterable[tuple[Split, Mark]]) -> "Seen":
        marks = {split: list(self.clips[split].all) for split in SPLITS}
        for split, mark in found:
            marks[split].append(mark)
        return replace(self, clips={split: Marks(marks[split]) for split in SPLITS})


def remember_clips(folder: Path, manifest: Manifest, source: Path | None) -> None:
    """Write what the model in `folder` has met: `manifest`, and all that the model in `source` had."""
    write_seen(folder, (recall(source, manifest) if source else Seen()).after(manifest))


def recall(source: Path, manifest: Manifest) -> Seen:
    """What the model in `source` has met, with those of `manifest` that are known only by their names."""
    seen = read_seen(source)
    if seen.train or seen.val:
        seen = seen.including(_by_format_1(seen, manifest, source))
    return seen if manifest.family else seen.including(_re_encoded(seen, manifest))


def record_of(source: Path) -> Record | None:
    """None for a model saved by someone's own training loop."""
    if is_export(source):
        return read_export(source).run
    return read_record(source) if (source / RECORD_FILE).exists() else None


def _re_encoded(seen: Seen, manifest: Manifest) -> list[tuple[Split, Mark]]:
    """Other data may have the same file names, but not with the same lengths throughout."""
    marks = [Mark.of(sample, "") for sample in manifest.samples]
    named = [(s, m, old) for m in marks for s in SPLITS if (old := seen.clips[s].by_name.get(m.name))]
    alike = [(s, m) for s, m, old in named if m.end and old.end and abs(m.end - old.end) < _LENGTH_SECONDS]
    lengths = {round((mark.span[1] - mark.start) / _LENGTH_SECONDS) for _, mark in alike}
    if len(lengths) < _TELLING_LENGTHS or len(alike) < 0.9 * len(named):
        return []
    return [(split, mark) for split, mark in alike if seen.place(mark) is None]


def _by_format_1(seen: Seen, manifest: Manifest, source: Path) -> list[tuple[Split, Mark]]:
    marks = {sample.id: Mark.of(sample, manifest.family) for sample in manifest.listed}

    def holding(keys: Collection[str]) -> Split | None:
        return "train" if not seen.train.isdisjoint(keys) else None if seen.val.isdisjoint(keys) else "val"

    def keys(sample: Sample, names: Iterable[str]) -> list[str]:
        return [hidden(name, sample.digest, sample.start_seconds, sample.end_seconds) for name in names]

    unknown = [sample for sample in manifest.listed if seen.place(marks[sample.id]) is None]
    places = {s.id: holding([*keys(s, [s.id]), hidden(manifest.family, s.id)]) for s in unknown}
    rest = [sample for sample in unknown if not places[sample.id]]
    tested, certain = _tested(source, manifest, rest)
    for sample in rest:
        if sample.digest and not (certain and sample.id in tested):
            places[sample.id] = holding(keys(sample, _other_ids(sample)))
    found = [(split, marks[clip]) for clip, split in places.items() if split]
    met = Marks(mark for _, mark in found)
    # Without the digest to vouch for it, a test clip's name may since have been given to a training clip.
    tested = {clip for clip in tested if certain or (found and marks[clip] not in met)}
    return [*found, *(("test", marks[clip]) for clip in sorted(tested))]


def _tested(source: Path, manifest: Manifest, samples: Sequence[Sample]) -> tuple[set[str], bool]:
    """(those of `samples` with the ids of the run's test clips, whether they are just what it scored)"""
    if (record := record_of(source)) is None:
        return set(), False
    scored = (source / PREDICTIONS_FILE).exists()
    if scored:
        columns = read_columns(source, Prediction if record.task == "classification" else SentencePrediction)
        ids = {clip for clip, split in zip(columns["id"], columns["split"], strict=True) if split == "test"}
        clips = [sample for sample in samples if sample.id in ids]
    else:  # an export: the test clips are the listed ones, or all that it has not met
        clips = [sample for sample in samples if sample.digest and sample.listed_split == "test"]
        clips = clips or [sample for sample in samples if sample.digest]
    certain = clips_digest(clips) == record.data.test_digest
    return {sample.id for sample in clips if scored or certain}, certain


def _other_ids(sample: Sample) -> set[str]:
    """The ids that this file has under another adapter, root or split folder."""
    parts, span = sample.path.parts, ""
    if sample.start_seconds or sample.end_seconds is not None:
        span = f"#{sample.start_seconds}-{'' if sample.end_seconds is None else sample.end_seconds}"
    tails = {"/".join(parts[-count:]) for count in range(1, len(parts))} | {f"{sample.label}/{parts[-1]}"}
    folders = [name for name, split in SPLIT_NAMES.items() if split != "test"] + ["videos"]
    moved = {f"{top}/{tail}" for top in folders for tail in (parts[-1], f"{sample.label}/{parts[-1]}")}
    return {sample.path.stem, *(name + span for name in tails | moved)}


def write_seen(folder: Path, seen: Seen) -> None:
    fields = {
        "clips": {split: seen.clips[split].all for split in SPLITS},
        "train": sorted(seen.train),
        "val": sorted(seen.val),
        "lists_splits": seen.lists_splits,
        "whole": seen.whole,
    }
    write_versioned(folder / SEEN_FILE, FORMAT_VERSION, fields)


def read_seen(folder: Path) -> Seen:
    path = folder / SEEN_FILE
    return read_versioned(path, FORMAT_VERSION, _parse) if path.exists() else Seen(whole=False)


def _parse(fields: dict[str, Any]) -> Seen:
    seen = Seen(train=frozenset(fields["train"]), val=frozenset(fields["val"]))
    if fields["format_version"] == 1:
        return seen
    clips = {split: Marks(map(_parse_mark, fields["clips"][split])) for split in SPLITS}
    return replace(seen, clips=clips, lists_splits=fields["lists_splits"], whole=fields["whole"])


def _parse_mark(row: list[Any]) -> Mark:
    mark = Mark(*row)
    return mark._replace(start=float(mark.start), end=None if mark.end is None else float(mark.end))
