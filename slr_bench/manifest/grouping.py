"""Which samples belong together: repeats of a clip, cuts of one recording, clips of one signer."""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence

from slr_bench.manifest.samples import History, Sample

Group = list[Sample]
Link = Callable[[Sample], Hashable]  # samples with the same value are linked; an empty value links nothing


def same_footage(sample: Sample) -> Hashable:
    return sample.footage


def same_bytes(sample: Sample) -> Hashable:
    return sample.digest and (sample.digest, sample.start_seconds, sample.end_seconds)


def same_recording(sample: Sample) -> Hashable:
    return sample.recording


def same_signer(sample: Sample) -> Hashable:
    return sample.signer


def linked(samples: Iterable[Sample], *links: Link) -> list[Group]:
    """The groups that chains of links form. Groups and their members are in the order of their ids."""
    return sorted(chained(samples, *links), key=lambda group: group[0].id)


def chained(samples: Iterable[Sample], *links: Link) -> list[Group]:
    """`linked` with the groups in the samples' order, as they lie in memory: faster to go through."""
    given = list(samples)
    parents = list(range(len(given)))

    def root(index: int) -> int:
        while parents[index] != index:
            parents[index] = parents[parents[index]]
            index = parents[index]
        return index

    for link in links:
        first: dict[Hashable, int] = {}
        for index, value in enumerate(map(link, given)):
            if value and (earlier := first.setdefault(value, index)) != index:
                parents[root(index)] = root(earlier)
    groups: dict[int, Group] = {}
    for index, sample in enumerate(given):
        groups.setdefault(root(index), []).append(sample)
    for group in groups.values():
        group.sort(key=lambda sample: sample.id)
    return list(groups.values())


def repeats(samples: Iterable[Sample]) -> dict[str, int]:
    """A number for every id, shared by samples with the same footage, or the same bytes and span."""
    groups = linked(samples, same_footage, same_bytes)
    return {sample.id: number for number, group in enumerate(groups) for sample in group}


def history_of(samples: Sequence[Sample]) -> History:
    """Of a model that was trained on the train clips among these, and selected on the val clips."""
    group = repeats(samples)
    train, val = ({group[s.id] for s in samples if s.split == split} for split in ("train", "val"))
    earlier = {"train": set(), "val": train, "test": train | val}
    return History(
        signers=frozenset(s.signer for s in samples if s.split == "train" and s.signer),
        unsure=frozenset(),
        repeats=frozenset(s.id for s in samples if group[s.id] in earlier[s.split]),
        trains=False,
    )


def mostly_overlap(first: tuple[float, float], second: tuple[float, float]) -> bool:
    """Whether two spans (start, end) of one recording share over half of the shorter one."""
    shared = min(first[1], second[1]) - max(first[0], second[0])
    return shared >= math.inf or 2 * shared > min(first[1] - first[0], second[1] - second[0])


def span_of(sample: Sample) -> tuple[float, float]:
    """(start, end) in seconds. An end that is not known is infinite."""
    start = sample.start_seconds
    return start, start + sample.seconds if sample.seconds else sample.end_seconds or math.inf
