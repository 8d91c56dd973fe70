"""Another dataset's classes, matched to a model's by name."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from slr_bench.adapters.listing import examples
from slr_bench.errors import InputError
from slr_bench.manifest import Manifest
from slr_bench.manifest.samples import Overlap
from slr_bench.manifest.spelling import plain_label


def with_classes_of(manifest: Manifest, classes: Sequence[str], *, run: str) -> Manifest:
    """Only the clips of signs that the model knows, under its names. It still chooses among all `classes`."""
    if list(manifest.classes) == list(classes):
        return manifest
    names = _matches(manifest.classes, classes, run)
    samples = tuple(s._replace(label=names[s.label]) for s in manifest.samples if s.label in names)
    scored = {sample.label for sample in samples if sample.split == "test"}
    if not names or (manifest.split("test") and not scored):
        raise InputError(
            f"{run} knows the sign of no test clip of {manifest.name}: it has {examples(classes)}, and the "
            f"data {examples(manifest.classes)}. Give the same signs the same names, or fine-tune with "
            "slr-bench train model.weights=RUN."
        )
    overlap = Overlap(
        shared=len(names),
        model_classes=len(classes),
        data_classes=len(manifest.classes),
        cut_from=manifest.total_classes,
        test_clips=sum(sample.split == "test" for sample in samples),
        all_test_clips=len(manifest.split("test")),
        respelled={theirs: ours for theirs, ours in names.items() if theirs != ours},
    )
    respelled = [f"{theirs!r} is {ours!r}" for theirs, ours in overlap.respelled.items()]
    return replace(
        manifest,
        classes=tuple(classes),
        total_classes=None,
        samples=samples,
        absent=tuple(
            clip._replace(sample=clip.sample._replace(label=names[clip.sample.label]))
            for clip in manifest.absent
            if clip.sample.label in names
        ),
        overlap=overlap,
        notes=(
            *manifest.notes,
            str(overlap),
            *[f"Spelled otherwise: {examples(respelled)}"] * bool(respelled),
        ),
    )


def _plain(name: str) -> str:
    return plain_label(name.replace("_", " "))


def _matches(theirs: Sequence[str], ours: Sequence[str], run: str) -> dict[str, str]:
    """The data's name -> the model's. The same spelling comes first."""
    alike, claims = defaultdict(list), defaultdict(list)
    for name in ours:
        alike[_plain(name)].append(name)
    for name in theirs:
        found = alike.get(_plain(name), [])
        found = [same for same in found if same == name] or found
        if len(found) > 1:
            raise InputError(
                f"The data's class {name!r} could be {' or '.join(map(repr, found))} of {run}. In the data, "
                "spell it as the one that is meant, or give it a name that the model lacks."
            )
        if found:
            claims[found[0]].append(name)
    for name, rivals in claims.items():
        if len(rivals) > 1:
            raise InputError(
                f"The data's classes {' and '.join(map(repr, rivals))} could each be {name!r} of {run}. In "
                "the data, use one spelling for that sign, and another name for any other."
            )
    return {rivals[0]: name for name, rivals in claims.items()}
