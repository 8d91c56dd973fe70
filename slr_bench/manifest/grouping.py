"""Which samples belong together: repeats of a clip, cuts of one recording, clips of one signer."""

from collections.abc import Callable, Hashable, Iterable

from slr_bench.manifest.samples import Sample

Group = list[Sample]
Link = Callable[[Sample], Hashable]  # samples with the same value are linked; an empty value links nothing


def same_footage(sample: Sample) -> Hashable:
    return sample.footage


def same_file(sample: Sample) -> Hashable:
    """A copy or a remux of a file is that file."""
    return sample.pictures or sample.digest


def same_pictures(sample: Sample) -> Hashable:
    return same_file(sample) and (same_file(sample), *sample.span)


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
    """A number for every id, shared by samples with the same footage, or the same pictures and span."""
    groups = linked(samples, same_footage, same_pictures)
    return {sample.id: number for number, group in enumerate(groups) for sample in group}
