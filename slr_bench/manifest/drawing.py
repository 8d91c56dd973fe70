"""Seeded draws of whole groups of clips. They depend on ids and the seed alone, not on order or versions."""

import hashlib
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from typing import TypeVar

from slr_bench.manifest.grouping import Group
from slr_bench.manifest.samples import Sample

Place = TypeVar("Place")


def _lot(seed: str, clip_id: str) -> bytes:
    return hashlib.blake2b(f"{seed}/{clip_id}".encode(errors="replace"), digest_size=8).digest()


def shuffled(groups: Sequence[Group], seed: str) -> list[Group]:
    return sorted(groups, key=lambda group: _lot(seed, group[0].id))


def hold_out(groups: Sequence[Group], one_in: int, seed: str) -> list[Group]:
    """Groups that hold about one clip in `one_in` of each class, at least one, but never a class's last.

    A group is drawn when most of its clips fill an open quota. If none does, the smallest one is.
    """
    remaining = Counter(sample.label for group in groups for sample in group)
    wanted = {label: max(1, count // one_in) for label, count in remaining.items()}

    def spare(group: Group) -> bool:
        return all(remaining[label] > count for label, count in Counter(s.label for s in group).items())

    drawn: list[Group] = []
    groups = shuffled(groups, seed)
    for group in groups:
        if any(wanted[sample.label] > 0 for sample in group):
            counts = Counter(sample.label for sample in group)
            useful = sum(min(count, max(0, wanted[label])) for label, count in counts.items())
            if 2 * useful > len(group) and spare(group):
                drawn.append(group)
                for label, count in counts.items():
                    wanted[label] -= count
                    remaining[label] -= count
    return drawn or sorted(filter(spare, groups), key=len)[:1]


def hold_out_evenly(groups: Sequence[Group], one_in: int, seed: str) -> list[Group]:
    """One group in `one_in`, whatever its size and labels: at least one, but never the only one."""
    return shuffled(groups, seed)[: max(1, len(groups) // one_in)] if len(groups) > 1 else []


def few_shots(samples: Sequence[Sample], shots: int, seed: str, present: Container[str]) -> list[Sample]:
    """`samples` with `shots` training clips a class, which are among those of any larger number.

    An absent clip stays only where its class has too few that are present.
    """
    counts: Counter[str] = Counter()
    dropped = set()
    train = (sample for sample in samples if sample.split == "train")
    for sample in sorted(train, key=lambda s: (s.id not in present, _lot(seed, s.id))):
        counts[sample.label] += 1
        if counts[sample.label] > shots:
            dropped.add(sample.id)
    return [sample for sample in samples if sample.id not in dropped]


def deal(groups: Sequence[Group], folds: int, seed: str) -> dict[str, int]:
    """id -> fold. The largest group goes first, each to the emptiest fold, so folds are of like size."""
    sizes = [0] * folds
    places: dict[str, int] = {}
    # Groups within a factor of two of each other keep their drawn order: the seed matters at any sizes.
    for group in sorted(shuffled(groups, seed), key=lambda group: -len(group).bit_length()):
        fold = sizes.index(min(sizes))
        sizes[fold] += len(group)
        places.update((sample.id, fold) for sample in group)
    return places


def gather(places: dict[str, Place], groups: Iterable[Group], seed: str) -> dict[str, Place]:
    """The places of the groups' clips, once each scattered group has moved to where most of it is."""
    gathered = {}
    for group in groups:
        ids = [sample.id for sample in group]
        place = places[ids[0]]
        if any(places[clip_id] != place for clip_id in ids[1:]):
            ids.sort(key=lambda clip_id: _lot(seed, clip_id))  # settles a tie
            ((place, _),) = Counter(places[clip_id] for clip_id in ids).most_common(1)
        gathered.update(dict.fromkeys(ids, place))
    return gathered
