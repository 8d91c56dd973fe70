"""Which of the scored clips and signers a model has met."""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace

from slr_bench.manifest.grouping import repeats, same_file
from slr_bench.manifest.samples import History, Manifest, Sample, Split

EARLIER: dict[Split, tuple[Split, ...]] = {"train": (), "val": ("train",), "test": ("train", "val")}
Span = tuple[float, float]  # (start, end) in seconds


def span_of(sample: Sample) -> Span:
    """An end that is not known is infinite."""
    start, end = sample.span
    return start, start + sample.seconds if sample.seconds else end or math.inf


def mostly_overlap(first: Span, second: Span) -> bool:
    """Whether two spans of one recording share over half of the shorter one."""
    shared = min(first[1], second[1]) - max(first[0], second[0])
    return shared == math.inf or 2 * shared > min(first[1] - first[0], second[1] - second[0])


def history_of(samples: Sequence[Sample]) -> History:
    """Of a model that was trained on the train clips among these, and selected on the val clips."""
    group = repeats(samples)
    groups = {(sample.split, group[sample.id]) for sample in samples}
    spans: dict[tuple[Split, Hashable], list[Span]] = defaultdict(list)
    for sample in filter(same_file, samples):
        spans[sample.split, same_file(sample)].append(span_of(sample))

    def held_by(split: Split, sample: Sample) -> bool:
        others = spans.get((split, same_file(sample)), ())
        return (split, group[sample.id]) in groups or any(mostly_overlap(span_of(sample), o) for o in others)

    return History(
        signers=frozenset(s.signer for s in samples if s.split == "train" and s.signer),
        unsure=frozenset(),
        repeats=frozenset(s.id for s in samples if any(held_by(split, s) for split in EARLIER[s.split])),
        trains=False,
    )


def near_repeats(samples: Sequence[Sample]) -> tuple[str, ...]:
    """Ids of the repeats that equal bytes and spans do not show: remuxes, and spans that overlap."""
    if len({(same_file(s), s.split) for s in samples}) == len(set(map(same_file, samples))):
        return ()
    exact = [s._replace(pictures=f"{s.digest} {s.start_seconds} {s.end_seconds}") for s in samples]
    return tuple(sorted(history_of(samples).repeats - history_of(exact).repeats))


def with_history(manifest: Manifest, history: History) -> Manifest:
    """A history that tells what the Manifest's own splits tell is left out, and changes no fingerprint."""
    scored = [sample for sample in manifest.samples if sample.split != "train"]
    names, own = {sample.signer for sample in scored}, history_of(manifest.samples)
    signers, repeated = history.signers & names, history.repeats & {sample.id for sample in scored}
    if history.trains:
        same = signers <= own.signers and repeated <= own.repeats
    else:
        same = not history.unsure and (signers, repeated) == (own.signers & names, own.repeats)
    return (
        manifest if same else replace(manifest, history=history._replace(signers=signers, repeats=repeated))
    )


def trained_elsewhere(manifest: Manifest) -> Manifest:
    """For someone else's model, which had the whole train split, whatever part of it this copy holds."""
    history = history_of(manifest.listed)
    if not history.signers:
        history = history._replace(unsure=frozenset(s.signer for s in manifest.samples if s.signer))
    return with_history(manifest, history)
