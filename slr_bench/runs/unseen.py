"""The data for a run that uses another run's weights, split so that it is scored on clips new to them."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from slr_bench.card import read_card
from slr_bench.config.dataset import DatasetSettings
from slr_bench.errors import InputError
from slr_bench.manifest import SPLITS, History, Manifest, Split
from slr_bench.manifest.grouping import chained, same_file
from slr_bench.manifest.history import with_history
from slr_bench.manifest.protocols import CLIP_LINKS, WHOLE
from slr_bench.manifest.spelling import alike, plain_signer
from slr_bench.results.record import Record
from slr_bench.runs.leakage import SEEN_FILE, Mark, Seen, hidden, recall, record_of
from slr_bench.runs.matching import with_classes_of

Places = Mapping[str, Split]  # by id


def data_for(
    dataset: DatasetSettings, source: Path | None, *, evaluate: bool, split_given: bool = False
) -> Manifest:
    """`source` is the run or export whose weights are used, and None for any other weights.

    To `evaluate`, `dataset` holds the run's settings under the user's overrides. `split_given` says that
    those name a protocol, fold or split seed, which is then drawn on other data too.
    """
    if source is None:
        return dataset.load()
    record = record_of(source)
    if evaluate:  # the classes are held against the model's own
        dataset = dataset.model_copy(update={"distinct_labels": True})
    if not (source / SEEN_FILE).exists() and record:
        manifest = _only_own_data(dataset, source, record)
        seen = Seen().after(manifest)
    elif evaluate and not split_given and not _other_split_asked(dataset, record):
        manifest, seen = _to_evaluate(dataset, source, record)
    else:
        manifest = dataset.load()
        seen = recall(source, manifest)
        if record and _split_as_in(record, manifest, dataset):
            manifest = _keep_splits(manifest, _places(seen, manifest))
    if evaluate and manifest.target == "sign":
        manifest = with_classes_of(manifest, read_card(source).classes, run=source.name)
    seen.refuse_overlap(manifest, run=source.name)
    manifest = with_history(manifest, history_with(seen, manifest, record, trains=not evaluate))
    return replace(manifest, notes=(*manifest.notes, *_limits(seen, manifest, source, record)))


def _only_own_data(dataset: DatasetSettings, source: Path, record: Record) -> Manifest:
    manifest = dataset.load()
    failed = dict.fromkeys(record.data.absent, "the run did not have it")
    if manifest.without(failed).fingerprint != record.data.fingerprint:
        raise InputError(
            f"{source} has no {SEEN_FILE}, and this is not the data and split of that run, so nothing tells "
            "whether it was trained on these clips. Copy the run again with that file, or train it again."
        )
    return manifest


def _other_split_asked(dataset: DatasetSettings, record: Record | None) -> bool:
    if record is None or dataset.protocol is None:
        return bool(dataset.protocol or dataset.fold or dataset.folds)
    asked = dataset.protocol, dataset.fold, dataset.split_seed
    return asked != (record.data.protocol, record.data.fold or 0, _split_seed(record))


def _split_seed(record: Record) -> int:
    return int(record.config.get("dataset", {}).get("split_seed", 0))


def _split_as_in(record: Record, manifest: Manifest, dataset: DatasetSettings) -> bool:
    """A published dataset's other sizes have splits of their own, which must stay comparable."""
    data = record.data
    if manifest.family and (manifest.name, list(manifest.classes)) != (data.name, data.classes):
        return False
    drawn = manifest.protocol, manifest.fold, manifest.folds, dataset.split_seed
    return drawn == (data.protocol, data.fold, data.folds, _split_seed(record))


def _places(seen: Seen, manifest: Manifest) -> Places:
    found = ((s.id, seen.place(Mark.of(s, manifest.family))) for s in manifest.listed)
    return {clip: split for clip, split in found if split}


def _to_evaluate(dataset: DatasetSettings, source: Path, record: Record | None) -> tuple[Manifest, Seen]:
    """The run's own data keeps its split. Other data is scored on its listed test split, or whole."""
    whole = dataset.model_copy(update={"protocol": WHOLE, "fold": 0, "folds": None}).load()
    seen = recall(source, whole)
    places, listed = _places(seen, whole), {s.id: s.listed_split for s in whole.listed if s.listed_split}
    met = set(places.values())
    own = bool(met) if whole.family else "train" in met and ("test" in met or not seen.clips["test"].all)
    if own and record and whole.name == record.data.name and seen.lists_splits in (None, bool(listed)):
        drawn = {"protocol": record.data.protocol, "fold": record.data.fold or 0, "folds": record.data.folds}
        manifest = _keep_splits(dataset.model_copy(update=drawn).load(), places)
        if whole.family:
            return manifest, seen
        known = places.keys() | record.data.absent.keys()
        if "test" not in manifest.drawn:  # validation stays what the run had
            added = (s.id for s in manifest.split("val") if s.id not in known and "val" in manifest.drawn)
            return manifest.resplit(dict.fromkeys(added, "train")), seen
        if all(sample.id in known for sample in manifest.samples):
            return manifest, seen
    elif "test" in listed.values():
        return replace(whole.resplit(listed), protocol="official"), seen
    if not own or all(places.get(sample.id, "test") != "test" for sample in whole.samples):
        return whole, seen
    new = sum(sample.id not in places for sample in whole.samples)
    note = f"The run's own clips keep their splits, and {new:,} new ones are scored with its test clips."
    return replace(whole.resplit(places), notes=(*whole.notes, note)), seen


def _keep_splits(manifest: Manifest, places: Places) -> Manifest:
    """Put earlier clips back where they were, as far as the protocol drew and did not read their splits.

    A new clip goes with the earlier ones that it may not be parted from, or else stays where it was drawn.
    """
    free = ("train", *manifest.drawn)
    movable = [sample for sample in manifest.listed if sample.split in free]
    kept: dict[str, Split] = {
        s.id: places[s.id] if places[s.id] in free else "train" for s in movable if s.id in places
    }
    signers = {split: {s.signer for s in movable if s.split == split and s.signer} for split in free}
    signers_apart = any(signers[s] and signers[s].isdisjoint(signers["train"]) for s in manifest.drawn)
    by_signer: dict[str | None, set[Split]] = defaultdict(set)
    for sample in movable:
        if signers_apart and sample.signer and sample.id in kept:
            by_signer[sample.signer].add(kept[sample.id])
    for group in chained(movable, *CLIP_LINKS, same_file):
        allowed = {kept[s.id] for s in group if s.id in kept}
        allowed = allowed or {split for s in group for split in by_signer.get(s.signer, ())}
        if allowed:
            split = group[0].split if group[0].split in allowed else min(allowed, key=SPLITS.index)
            kept |= {sample.id: split for sample in group if sample.id not in kept}
    moved = {s.id: kept[s.id] for s in movable if kept.get(s.id, s.split) != s.split}
    result = manifest.resplit(moved)
    if not moved or not result.split("test"):  # with nothing left to test, the leak is the thing to report
        return manifest
    notes = (note for note in manifest.notes if not note.startswith(("val: ", "test: ")))
    earlier = sum(sample.id in places for sample in manifest.samples)
    return replace(
        result, notes=(*notes, f"{earlier:,} clips keep the splits that they had in the earlier run.")
    )


def history_with(seen: Seen, manifest: Manifest, record: Record | None, *, trains: bool) -> History:
    marks = [(sample, Mark.of(sample, manifest.family)) for sample in manifest.listed]
    learnt = seen.clips["train"]
    # Two datasets may both have a signer 1. A user's tables are taken to name people alike.
    named = {mark.signer for mark in learnt.all if mark.family == manifest.family}
    elsewhere = {mark.signer for mark in learnt.all if mark.family != manifest.family}
    trained = [sample for sample, mark in marks if seen.place(mark) == "train"]
    scored = {sample.signer for sample in manifest.samples if sample.signer and sample.split != "train"}
    namesakes = alike((sample.signer for sample, _ in marks if sample.signer), plain_signer)
    keys = {name: hidden(plain_signer(name)) for name in scored}
    signers = {name for name in scored.difference(*namesakes) if keys[name] in named}
    signers |= scored & {sample.signer for sample in trained}
    unsure: set[str] = set()
    if not trains and not (record and len(trained) >= record.data.coverage["train"].readable):
        unnamed = not learnt.all or not seen.whole or seen.lists_splits is None or "" in named | elsewhere
        unsure = {name for name in scored - signers if unnamed or keys[name] in named | elsewhere}
    present = marks[: len(manifest.samples)]
    repeats = {s.id for s, mark in present if seen.repeats(mark, s.split)}
    return History(frozenset(signers), frozenset(unsure), frozenset(repeats), trains)


def _limits(seen: Seen, manifest: Manifest, source: Path, record: Record | None) -> list[str]:
    if not seen.whole:
        return [
            f"{source.name}, or a model that it began from, has no {SEEN_FILE}. Nothing can check that it "
            "was not trained on these test clips."
        ]
    if (
        seen.train
        and not manifest.family
        and not (record and record.data.fingerprint == manifest.fingerprint)
    ):
        return [
            f"{source.name}, or a run that it began from, lists its clips by file name and bytes together, "
            "as slr-bench did up to 0.2.1. A training clip under another file name is not recognised."
        ]
    return []
