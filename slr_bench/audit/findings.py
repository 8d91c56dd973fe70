"""The numbers of an audit, as they are written to `audit.json`."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from slr_bench.adapters.keypoints import probe_clips
from slr_bench.audit.texts import describe_texts
from slr_bench.manifest import SPLITS, Manifest, Sample
from slr_bench.manifest.grouping import linked, same_footage, same_pictures
from slr_bench.sampling import StridedSampler, length_at
from slr_bench.video.cache import has_video
from slr_bench.video.probing import VideoInfo

FORMAT_VERSION = 1
Findings = dict[str, Any]


class Clip(NamedTuple):
    sample: Sample
    info: VideoInfo
    size: str  # such as 1280x720


def measure_clips(samples: Sequence[Sample], keypoints: Path | None) -> list[Clip]:
    probes = probe_clips(samples, keypoints)
    return [
        Clip(sample, info, f"{info.width}x{info.height}" if has_video(sample) else "keypoints only")
        for sample in samples
        if isinstance(info := probes.get(sample.path), VideoInfo)
    ]


def collect(manifest: Manifest, clips: Sequence[Clip], samplings: Sequence[tuple[int, int]]) -> Findings:
    """`annotated` describes every listed clip, and `usable` those that a run would see."""
    annotated = manifest.listed
    lengths = Counter(length_at(clip.sample.seconds, manifest.fps) for clip in clips)
    windowed = clips and manifest.target == "sign"  # a sentence is read whole
    listed = Counter(sample.listed_split for sample in annotated)
    return {
        "format_version": FORMAT_VERSION,
        "dataset": manifest.name,
        "synthetic": manifest.synthetic,
        "target": manifest.target,
        "protocol": manifest.protocol,
        "fold": manifest.fold,
        "fingerprint": manifest.fingerprint,
        "fps": manifest.fps,
        "classes": list(manifest.classes),
        "total_classes": manifest.total_classes or len(manifest.classes),
        "notes": list(manifest.notes),
        "listed_splits": {split: listed[split] for split in SPLITS if listed[split]},
        "coverage": {split: manifest.coverage(split)._asdict() for split in SPLITS},
        "annotated": _describe(annotated, manifest),
        "usable": _describe(manifest.samples, manifest),
        "videos": _videos(clips) if clips else None,
        "sampling": [_sampling(lengths, frames, interval) for frames, interval in samplings if windowed],
        "absent": [
            {"id": s.id, "split": s.split, "label": s.label, "kind": kind, "reason": why, "path": str(s.path)}
            for s, kind, why in manifest.absent
        ],
    }


def _describe(samples: Sequence[Sample], manifest: Manifest) -> Findings:
    isolated = manifest.target == "sign"
    return {
        "clips": len(samples),
        "signers": _signers(samples),
        "repeats": _repeats(samples),
        "balance": _balance(samples, manifest.classes) if isolated else None,
        "text": None if isolated else describe_texts(samples, manifest.target),
    }


def _signers(samples: Sequence[Sample]) -> Findings | None:
    """A test signer is shared if train or val has them too. None if no signer is known."""
    known = [sample for sample in samples if sample.signer]
    if not known:
        return None
    signers = {split: {sample.signer for sample in known if sample.split == split} for split in SPLITS}
    shared = signers["test"] & (signers["train"] | signers["val"])
    return {
        "count": len({sample.signer for sample in known}),
        "per_split": {split: len(names) for split, names in signers.items()},
        "shared_with_test": len(shared),
        "shared_by_train_and_val": len(signers["train"] & signers["val"]),
        "test_clips_of_shared_signers": sum(s.split == "test" and s.signer in shared for s in known),
        "clips_without_signer": len(samples) - len(known),
    }


def _repeats(samples: Sequence[Sample]) -> Findings:
    groups = [group for group in linked(samples, same_footage, same_pictures) if len(group) > 1]
    crossing = [group for group in groups if len({sample.split for sample in group}) > 1]
    return {
        "test_clips_repeating_train_or_val": sum(s.split == "test" for group in crossing for s in group),
        "groups_across_splits": len(crossing),
        "groups_across_labels": sum(len({sample.label for sample in group}) > 1 for group in groups),
        "groups": [
            [{"id": s.id, "split": s.split, "label": s.label, "signer": s.signer} for s in group]
            for group in sorted(groups, key=lambda group: not _leaks(group))
        ],
    }


def _leaks(group: Sequence[Sample]) -> bool:
    return 0 < sum(sample.split == "test" for sample in group) < len(group)


def _balance(samples: Sequence[Sample], classes: Sequence[str]) -> Findings:
    """`per_class` follows the order of `classes`."""
    counts = Counter((sample.split, sample.label) for sample in samples)
    balance: Findings = {}
    for split in SPLITS:
        per_class = [counts[split, label] for label in classes]
        empty = [label for label in classes if not counts[split, label]]
        balance[split] = {**_spread(per_class), "classes_without_clips": empty, "per_class": per_class}
    return balance


def _videos(clips: Sequence[Clip]) -> Findings:
    return {
        "seconds": _spread([clip.sample.seconds for clip in clips]),
        "rates": dict(Counter(f"{round(clip.info.fps, 2):g}" for clip in clips).most_common()),
        "resolutions": dict(Counter(clip.size for clip in clips).most_common()),
        "portrait": sum(clip.info.height > clip.info.width for clip in clips),
    }


def _sampling(lengths: Counter[int], frames: int, interval: int) -> Findings:
    """Means over the clips, given how many there are of each length."""
    sampler = StridedSampler(frames=frames, interval=interval)
    total = lengths.total()
    return {
        "frames": frames,
        "interval": interval,
        "padding": sum(sampler.padding(length) * count for length, count in lengths.items()) / total,
        "covered": sum(sampler.covered(length) * count for length, count in lengths.items()) / total,
    }


def _spread(values: Sequence[float]) -> dict[str, float]:
    return {"min": min(values), "median": float(np.median(values)), "max": max(values)}
