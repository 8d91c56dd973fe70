"""Named ways to split a dataset.

Every split is drawn from the annotations, absent clips included, so that it is the same on every copy.
Files that turn out to hold the same pictures are then gathered into one split, which moves nothing else.
Sentences are split before they get their labels, so that every target has the same split.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from slr_bench.errors import InputError
from slr_bench.manifest.drawing import deal, gather, hold_out, hold_out_evenly
from slr_bench.manifest.grouping import (
    Group,
    Link,
    chained,
    linked,
    same_file,
    same_footage,
    same_recording,
    same_signer,
)
from slr_bench.manifest.samples import Sample, Split

ONE_IN: dict[Split, int] = {"test": 5, "val": 10}  # of the clips that are still in train
WHOLE = "whole"  # the protocol that tests every clip
SIGNER_FOLDS = 5
RANDOM_FOLDS = 30  # as in the LSA64 paper
CLIP_LINKS: tuple[Link, ...] = (same_footage, same_recording)
SIGNER_LINKS: tuple[Link, ...] = (*CLIP_LINKS, same_signer)


class Request(NamedTuple):
    fold: int
    folds: int | None
    seed: int


class Plan(NamedTuple):
    splits: dict[str, Split]  # by id
    folds: int = 1
    disjoint_folds: bool = False
    notes: tuple[str, ...] = ()
    drawn: tuple[Split, ...] = ("test", "val")  # from train; the others are given


Protocol = Callable[[Sequence[Sample], Request], Plan]


def official(samples: Sequence[Sample], request: Request) -> Plan:
    """The listed split. A val or test split that it lacks is drawn from train, class by class."""
    return _complete(samples, request, CLIP_LINKS)


def official_by_signer(samples: Sequence[Sample], request: Request) -> Plan:
    """The listed split. A val or test split that it lacks is drawn from train, signer by signer."""
    return _complete(samples, request, SIGNER_LINKS)


def signer_holdout(samples: Sequence[Sample], request: Request) -> Plan:
    """One drawn split whose test signers are unseen."""
    _people(samples, at_least=2)
    splits: dict[str, Split] = {sample.id: "train" for sample in samples}
    notes = _draw(splits, samples, "test", SIGNER_LINKS, f"{request.seed}", signers_apart=True)
    notes += _draw(splits, samples, "val", SIGNER_LINKS, f"{request.seed}")
    return Plan(splits, notes=notes)


def random(samples: Sequence[Sample], request: Request) -> Plan:
    """Stratified 80/20 splits, one a fold, with signers on both sides. Val comes out of the 80."""
    splits: dict[str, Split] = {sample.id: "train" for sample in samples}
    seed = f"{request.seed}/{request.fold}"
    notes = _draw(splits, samples, "test", CLIP_LINKS, seed) + _draw(splits, samples, "val", CLIP_LINKS, seed)
    return Plan(splits, request.folds or RANDOM_FOLDS, notes=notes)


def random_holdout(samples: Sequence[Sample], request: Request) -> Plan:
    """`random` with one split, unless more folds are asked for."""
    return random(samples, request._replace(folds=request.folds or 1))


def signer_folds(samples: Sequence[Sample], request: Request) -> Plan:
    """Every clip is tested in one fold, and no signer is in two of a fold's splits."""
    people = _people(samples, at_least=3)
    folds = request.folds or min(SIGNER_FOLDS, len(people))
    if not 2 <= folds <= len(people):
        raise InputError(
            f"dataset.folds={folds} is impossible with {len(people)} separate signers. "
            f"Give 2 to {len(people)}."
        )
    seed = f"{request.seed}"
    dealt = deal(linked(samples, *SIGNER_LINKS), folds, seed)
    places = gather(dealt, people, seed)
    if len(set(places.values())) < folds:  # gathering emptied a fold
        places = deal(people, folds, seed)
    splits: dict[str, Split] = {i: "test" if fold == request.fold else "train" for i, fold in places.items()}
    notes = _moved(dealt, places)
    notes += _draw(splits, samples, "val", SIGNER_LINKS, f"{seed}/{request.fold}", signers_apart=True)
    return Plan(splits, folds, disjoint_folds=True, notes=notes)


def leave_one_signer_out(samples: Sequence[Sample], request: Request) -> Plan:
    """Fold k tests signer k + 1, of signers numbered from 1, and validates on the signer before."""
    count = len({sample.signer for sample in samples})
    roles: dict[str | None, Split] = {str(request.fold + 1): "test", str(request.fold or count): "val"}
    return Plan({s.id: roles.get(s.signer, "train") for s in samples}, count, disjoint_folds=True, drawn=())


def last_signer_out(samples: Sequence[Sample], request: Request) -> Plan:
    """The last fold of `leave_one_signer_out` alone: for LSA64, signers 1-8 / 9 / 10."""
    last = len({sample.signer for sample in samples}) - 1
    return Plan(leave_one_signer_out(samples, request._replace(fold=last)).splits, drawn=())


def apply_protocol(
    samples: Sequence[Sample], name: str, protocols: Mapping[str, Protocol], request: Request
) -> Plan:
    """Split by one of a dataset's `protocols`, by `trainval` (the first, with val in train) or by `whole`."""
    if name == "trainval":
        plan = next(iter(protocols.values()))(samples, request)
        splits: dict[str, Split] = {i: "test" if s == "test" else "train" for i, s in plan.splits.items()}
        notes = tuple(note for note in plan.notes if not note.startswith("val: "))
        plan = plan._replace(splits=splits, notes=notes, drawn=tuple(s for s in plan.drawn if s != "val"))
    elif name == WHOLE:
        plan = Plan({sample.id: "test" for sample in samples}, drawn=())
    elif name in protocols:
        plan = protocols[name](samples, request)
    else:
        choices = ", ".join([*protocols, "trainval", WHOLE])
        raise InputError(f"This dataset has no protocol {name!r}. Set dataset.protocol to one of: {choices}.")
    if request.folds not in (None, plan.folds):
        raise InputError(
            f"dataset.folds={request.folds} does not apply to the protocol {name}, which has {plan.folds}. "
            "Leave it out, or use dataset.protocol=signer_folds."
        )
    if request.fold >= plan.folds:
        remedy = f"Give 0 to {plan.folds - 1}." if plan.folds > 1 else "It has one split: leave the fold out."
        raise InputError(f"The protocol {name} has no dataset.fold={request.fold}. {remedy}")
    return plan


def _complete(samples: Sequence[Sample], request: Request, links: tuple[Link, ...]) -> Plan:
    splits: dict[str, Split] = {sample.id: sample.listed_split or "train" for sample in samples}
    listed = set(splits.values())
    notes: tuple[str, ...] = ()
    drawn = tuple(split for split in ONE_IN if split not in listed and "train" in listed)
    for split in drawn:
        notes += _draw(splits, samples, split, links, f"{request.seed}")
    return Plan(splits, notes=notes, drawn=drawn)


def _draw(
    splits: dict[str, Split],
    samples: Sequence[Sample],
    split: Split,
    links: tuple[Link, ...],
    seed: str,
    *,
    signers_apart: bool = False,
) -> tuple[str, ...]:
    """Move a part of train to `split`, in place, and return notes on it.

    When no signer can be spared, `signers_apart` gives up a class of train; otherwise clips are drawn.
    """
    pool = [sample for sample in samples if splits[sample.id] == "train"]

    def inside(group: Group) -> bool:  # what is linked to another split's clip stays in train
        return all(splits[sample.id] == "train" for sample in group)

    groups = list(filter(inside, chained(samples, *links)))
    by_video = same_signer not in links and not any(sample.label for sample in pool)
    drawn = (hold_out_evenly if by_video else hold_out)(groups, ONE_IN[split], f"{seed}/{split}")
    if not drawn and signers_apart:
        drawn = [min(groups, key=lambda group: (len(group), group[0].id))] if len(groups) > 1 else []
    elif not drawn and same_signer in links:
        return _draw(splits, samples, split, CLIP_LINKS, seed)
    chosen = {sample.id for group in drawn for sample in group}
    places: dict[str, Split] = {sample.id: split if sample.id in chosen else "train" for sample in pool}
    gathered = places
    files = list(filter(None, map(same_file, samples)))
    if len(set(files)) < len(files):
        gathered = dict.fromkeys(places, "train")
        gathered |= gather(places, filter(inside, linked(samples, *links, same_file)), seed)
        if _worth(pool, gathered) < _worth(pool, places):  # too little data to mend: draw again
            return _draw(splits, samples, split, (*links, same_file), seed, signers_apart=signers_apart)
    splits.update(gathered)
    count = sum(place == split for place in gathered.values())
    if not count:
        return (f"{split}: empty, because train has too few separate clips or signers to spare any.",)
    unit = (
        "whole signers" if same_signer in links else "whole source videos" if by_video else "class by class"
    )
    moved = (f"{split}: {note}" for note in _moved(places, gathered))
    return (f"{split}: {count:,} clips were drawn, {unit}.", *moved)


def _worth(pool: Sequence[Sample], places: Mapping[str, Split]) -> tuple[bool, int]:
    """(whether both sides have clips, how many classes train keeps)"""
    kept = [sample.label for sample in pool if places[sample.id] == "train"]
    return 0 < len(kept) < len(pool), len(set(kept))


def _moved(before: Mapping[str, object], after: Mapping[str, object]) -> tuple[str, ...]:
    count = sum(after[clip_id] != place for clip_id, place in before.items())
    return (f"{count:,} clips changed sides so that identical files stay together.",) if count else ()


def _people(samples: Sequence[Sample], *, at_least: int) -> list[Group]:
    """Signers who share a clip or a recording count as one: they are one person under two ids."""
    unknown = [sample.id for sample in samples if not sample.signer]
    if unknown:
        raise InputError(
            f"Splitting by signer needs every clip's signer, and {len(unknown):,} have none, such as "
            f"{unknown[0]!r}. Fill them in, or choose another dataset.protocol."
        )
    groups = linked(samples, *SIGNER_LINKS, same_file)
    if len(groups) < at_least:
        raise InputError(
            f"This protocol needs {at_least} separate signers, and the data has {len(groups)} (signers who "
            "share a recording or an identical file count as one). Choose another dataset.protocol."
        )
    return groups
