"""From a dataset's name and folder to its Manifest: list, probe, trim, split."""

import math
import os
import statistics
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from inspect import Parameter, signature
from pathlib import Path
from typing import Any

from slr_bench.adapters.catalog import CUSTOM, find_spec
from slr_bench.adapters.custom import as_listing
from slr_bench.adapters.gloss_files import with_glosses
from slr_bench.adapters.keypoints import on_both_clocks, probe_clips, untimed_note
from slr_bench.adapters.listing import Listing, examples
from slr_bench.adapters.spec import DatasetSpec
from slr_bench.adapters.targets import choose_target, labels_of
from slr_bench.errors import InputError
from slr_bench.machine import collector_paused
from slr_bench.manifest import Absent, Manifest, Sample, Target
from slr_bench.manifest.drawing import few_shots
from slr_bench.manifest.grouping import same_file
from slr_bench.manifest.history import near_repeats
from slr_bench.manifest.protocols import Request, apply_protocol
from slr_bench.manifest.spelling import plain_label, plain_signer, require_one_spelling
from slr_bench.plugins import TARGET
from slr_bench.video.probing import Unreadable, VideoInfo

OVERRUN_SECONDS = 0.5  # annotators round, and copies differ by a few frames at the end
FPS_WITHOUT_VIDEOS = 25.0


@collector_paused()
def load_manifest(
    name: str | Callable[..., Any],
    root: str | os.PathLike[str] | None = None,
    *,
    protocol: str | None = None,
    fold: int = 0,
    folds: int | None = None,
    max_classes: int | None = None,
    shots: int | None = None,
    fps: float | None = None,
    split_seed: int = 0,
    target: Target | None = None,
    keypoints: str | os.PathLike[str] | None = None,
    glosses: str | os.PathLike[str] | None = None,
    tiers: str | None = None,
    view: str | None = None,
    pattern: str | None = None,
    columns: Mapping[str, str | None] | None = None,
    distinct_labels: bool = False,
    distinct_signers: bool = False,
    title: str | None = None,
    caveat: str | None = None,
    require_videos: bool = True,
    **code: Any,
) -> Manifest:
    """The clips of a dataset that are present and readable, split by `protocol` (None: its default).

    The others are in `Manifest.absent`. `require_videos=False` accepts annotations without any video.
    `target` is what the labels are (None: the dataset's own). Files in `keypoints` can stand in for
    videos. `glosses` is a table or a folder of ELAN files, with the `tiers` to read. `view` is How2Sign's
    camera. `pattern` says where a folder's paths hold the label, and `columns` what a table calls ours.
    A user's function that lists the clips is given as `name`, or as `_target_` beside a name for the data.
    Keywords that are not ours go to it.
    """
    if callable(name):
        name, code = CUSTOM, {TARGET: name, **code}
    spec = find_spec(name, code)
    _check_numbers(fps, fold=fold, folds=folds, max_classes=max_classes, shots=shots)
    points = _existing(keypoints, "dataset.keypoints to the folder of keypoint files") if keypoints else None
    named = {ours: theirs for ours, theirs in (columns or {}).items() if theirs}
    listing = _list(name, spec, root, points, view=view, pattern=pattern or None, columns=named)
    if not spec.family:  # the makers' names are as they meant them
        _check_spelling(listing, root or name, distinct_labels, distinct_signers)
    if glosses:
        listing = with_glosses(listing, _existing(glosses, "dataset.glosses to a table or ELAN files"), tiers)
    elif tiers and target == "glosses" and not listing.glosses:
        raise InputError("dataset.tiers names tiers of ELAN files. Give their folder as dataset.glosses.")
    target = choose_target(name, listing, target)
    for key, count in (("max_classes", max_classes), ("shots", shots)):
        if count and target != "sign":
            raise InputError(f"dataset.{key} is {count}, and sentences have no classes. Leave it out.")
    classes, listed = _ordered(listing, target, max_classes)
    probes = probe_clips(listed, points, stated=listing.fps, fps=fps)
    usable, absent, trim_notes = _check_files(listed, probes, listing)
    if target != "sign":
        texts = labels_of(listing, target)
        for empty in [clip_id for clip_id in usable if not texts.get(clip_id)]:
            absent[empty] = Absent(usable.pop(empty), "unreadable", f"it has no {target.replace('_', '-')}")
    if require_videos and not usable:
        raise _no_videos(name, list(absent.values()), listing.remedy + listing.hint())

    protocol = protocol or next(iter(listing.protocols))
    samples = [usable.get(sample.id) or absent[sample.id].sample for sample in listed]
    plan = apply_protocol(samples, protocol, listing.protocols, Request(fold, folds, split_seed))
    notes = [*listing.notes, *trim_notes, *plan.notes]
    if require_videos and "test" not in plan.splits.values() and not samples[0].listed_split:
        notes.append(_why_no_test(list(usable.values()), root or name))
    samples = [s if s.split == plan.splits[s.id] else s._replace(split=plan.splits[s.id]) for s in samples]
    if target != "sign":
        samples = [sample._replace(label=texts.get(sample.id, "")) for sample in samples]
    present = tuple(sample for sample in samples if sample.id in usable)
    total_classes = max(listing.total_classes or 0, len(listing.classes)) if classes else 0
    # One rate for all folds, or their runs could not be pooled.
    typical = [s for s in present if s.split == "train" or plan.folds > 1] or present
    notes += [] if fps or listing.fps else untimed_note(probes)
    if not usable and (hint := listing.hint()):
        notes.append(f"No clip can be used.{hint}")
    if shots:  # last, so that the other splits and the rate are those of the whole data
        samples = few_shots(samples, shots, f"{split_seed}/shots", usable)
        present = tuple(sample for sample in samples if sample.id in usable)
        notes += _shots_kept(present, shots)
    return Manifest(
        name=name,
        classes=classes,
        samples=present,
        fps=float(fps or listing.fps or _median_fps(typical, probes)),
        protocol=protocol,
        fold=fold if plan.folds > 1 else None,
        folds=plan.folds,
        disjoint_folds=plan.disjoint_folds,
        absent=tuple(absent[s.id]._replace(sample=s) for s in samples if s.id in absent),
        synthetic=spec.synthetic,
        total_classes=total_classes if total_classes > len(classes) else None,
        notes=(*notes, *(_untrained(present) if classes else ())),
        target=target,
        family=spec.family,
        wer_rules=spec.wer_rules,
        drawn=plan.drawn,
        near_repeats=near_repeats(present),
        title=title,
        caveat=caveat,
    )


def _ordered(
    listing: Listing, target: Target, max_classes: int | None
) -> tuple[tuple[str, ...], list[Sample]]:
    """The classes that are kept, and their samples in class order. Sentences have neither class nor label."""
    if target != "sign":
        return (), sorted((sample._replace(label="") for sample in listing.samples), key=lambda s: s.id)
    classes = tuple(listing.classes[:max_classes])
    order = {label: index for index, label in enumerate(classes)}
    kept = (sample for sample in listing.samples if sample.label in order)
    return classes, sorted(kept, key=lambda sample: (order[sample.label], sample.id))


def _check_numbers(fps: float | None, **counts: int | None) -> None:
    for key, value in counts.items():
        least = 0 if key == "fold" else 1
        if (value is not None or key == "fold") and not (isinstance(value, int) and value >= least):
            raise InputError(f"dataset.{key} is {value!r}. Give a whole number, {least} or above.")
    if fps is not None and not (isinstance(fps, int | float) and 0 < fps < math.inf):
        raise InputError(f"dataset.fps is {fps!r}. Give frames a second, above 0.")


def _existing(place: str | os.PathLike[str], setting: str) -> Path:
    path = Path(place).expanduser().absolute()
    if not path.exists():
        raise InputError(f"{path} does not exist. Set {setting}.")
    return path


def _list(
    name: str,
    spec: DatasetSpec,
    root: str | os.PathLike[str] | None,
    keypoints: Path | None,
    **options: object,
) -> Listing:
    takes = signature(spec.list_clips).parameters
    for key, value in options.items():
        if value and key not in takes:
            raise InputError(
                f"dataset.{key} is {value!r}, and {name} has no {key.rstrip('s')}s. Leave it out."
            )
    if spec.synthetic and root is not None:
        raise InputError(
            f"The {name} dataset is built in and takes no root, yet {root} was given. "
            "Name the dataset that is there, such as dataset=folder."
        )
    if not root and "root" in takes and takes["root"].default is Parameter.empty:
        raise InputError(f"The dataset {name} needs its place on disk. Give dataset.root=PATH.")
    path = _existing(root, f"dataset.root to where the {name} dataset is") if root else None
    offered = {"root": path, "keypoints": keypoints, **options}
    returned = spec.list_clips(**{key: value for key, value in offered.items() if value and key in takes})
    return as_listing(returned, getattr(spec.list_clips, "__name__", name), path)


def _check_spelling(listing: Listing, place: object, distinct_labels: bool, distinct_signers: bool) -> None:
    if not distinct_labels:
        require_one_spelling(listing.classes, plain_label, kind="labels", place=place)
    if not distinct_signers:
        signers = (sample.signer for sample in listing.samples if sample.signer)
        require_one_spelling(signers, plain_signer, kind="signers", place=place)


def _check_files(
    listed: Sequence[Sample], probes: Mapping[Path, VideoInfo | Unreadable], listing: Listing
) -> tuple[dict[str, Sample], dict[str, Absent], list[str]]:
    """(usable clips with their digests and spans, absent clips, notes); the first two by id."""
    readable: dict[str, tuple[Sample, VideoInfo]] = {}
    absent: dict[str, Absent] = {}
    for sample in listed:
        info = probes.get(sample.path)
        if info is None:
            absent[sample.id] = Absent(sample, "missing", "no such file")
        elif isinstance(info, Unreadable):
            absent[sample.id] = Absent(sample, "unreadable", info.reason)
        else:
            measured = sample._replace(
                digest=info.digest,
                pictures=info.pictures,
                seconds=info.seconds,
                fps=info.fps if info.retimed else 0.0,
                mended=info.mended,
            )
            readable[sample.id] = measured, info
    clips = list(readable.values())
    results, notes = listing.trim(clips) if listing.trim else ([sample for sample, _ in clips], [])
    usable = {}
    for result in results:
        if isinstance(result, Absent):
            absent[result.sample.id] = result._replace(sample=result.sample._replace(seconds=0.0))
            continue
        info = readable[result.id][1]
        result = on_both_clocks(result, info.lead, counted_in_frames=listing.counts_frames)
        if fault := _span_fault(result, info):
            absent[result.id] = Absent(result._replace(seconds=0.0), "unreadable", fault)
        elif result.start_seconds or result.end_seconds:
            start, end = result.span
            usable[result.id] = result._replace(seconds=min(end or math.inf, info.seconds) - start)
        else:
            usable[result.id] = result
    return usable, absent, notes


def _span_fault(sample: Sample, info: VideoInfo) -> str | None:
    start, end = sample.span[0], info.seconds if sample.span[1] is None else sample.span[1]
    if start > info.seconds - 0.5 / info.fps or end > info.seconds + OVERRUN_SECONDS:
        reach, last = max(start, end) + info.lead, info.seconds + info.lead
        return f"its span reaches {reach:g} s, and the video ends at {last:.2f} s"
    if info.lead and end < 0.5 / info.fps:
        return f"its span ends at {end + info.lead:g} s, and the first frame is shown at {info.lead:.2f} s"
    if end - start < 0.5 / info.fps:
        return f"its span, {start:g} to {end:g} s, is shorter than a frame"
    return None


def _no_videos(name: str, absent: Sequence[Absent], remedy: str) -> InputError:
    for sample, kind, reason in absent:
        if kind == "unreadable":
            return InputError(
                f"None of the {name} videos can be used. For one, {sample.path}: {reason}. "
                "slr-bench inspect lists them all."
            )
    example = f", such as {absent[0].sample.path}" if absent else ""
    return InputError(f"None of the {len(absent):,} videos of {name} was found{example}. {remedy}")


def _why_no_test(samples: Sequence[Sample], place: object) -> str:
    """Copies of one video are worth inspecting, so they get a note, and only training refuses them."""
    remedy = "Add some, or state the split: a split column, or train/ and test/ folders."
    files = {sample.path: same_file(sample) for sample in samples}
    if (different := len(set(files.values()))) < len(files):
        return f"test: the {len(files):,} files hold only {different:,} different videos. {remedy}"
    raise InputError(
        f"{place} has too few separate clips, recordings or signers to draw a test split from. {remedy}"
    )


def _median_fps(samples: Sequence[Sample], probes: Mapping[Path, VideoInfo | Unreadable]) -> float:
    """A rate that some clip really has, so that a mix of 25 and 30 does not give 27.5."""
    infos = (probes[sample.path] for sample in samples)
    rates = [info.fps for info in infos if isinstance(info, VideoInfo)]
    return round(statistics.median_low(rates), 3) if rates else FPS_WITHOUT_VIDEOS


def _shots_kept(samples: Sequence[Sample], shots: int) -> list[str]:
    counts = Counter(sample.label for sample in samples if sample.split == "train")
    short = [label for label, count in counts.items() if count < shots]
    fewer = f" {len(short):,} classes have fewer: {examples(short)}" if short else ""
    return [f"train: {counts.total():,} clips are kept, {shots:,} a class.{fewer}"] if counts else []


def _untrained(samples: Sequence[Sample]) -> list[str]:
    trained = {sample.label for sample in samples if sample.split == "train"}
    labels = list(dict.fromkeys(sample.label for sample in samples if sample.label not in trained))
    if not (trained and labels):
        return []
    return [f"{len(labels):,} classes are scored but have no training clip: {examples(labels)}"]
