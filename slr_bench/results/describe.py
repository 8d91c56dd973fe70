"""What a record keeps of its Manifest, so that a report needs neither the dataset nor its videos."""

from collections.abc import Iterable, Sequence
from typing import Any

from slr_bench.manifest import SPLITS, History, Manifest, Sample
from slr_bench.manifest.history import history_of
from slr_bench.results.predictions import Prediction
from slr_bench.results.record import Data, SplitCoverage
from slr_bench.storage import value_digest


def describe_data(manifest: Manifest, *, padding: float) -> Data:
    return Data(
        name=manifest.name,
        protocol=manifest.protocol,
        fold=manifest.fold,
        folds=manifest.folds,
        disjoint_folds=manifest.disjoint_folds,
        fingerprint=manifest.fingerprint,
        clips_digest=clips_digest(manifest.samples),
        test_digest=clips_digest(manifest.split("test")),
        synthetic=manifest.synthetic,
        fps=manifest.fps,
        classes=list(manifest.classes),
        total_classes=manifest.total_classes or len(manifest.classes),
        coverage={split: SplitCoverage(**manifest.coverage(split)._asdict()) for split in SPLITS},
        absent={absent.sample.id: absent.kind for absent in manifest.absent},
        padding=padding,
        target=manifest.target,
        overlap=manifest.overlap,
        title=manifest.title or None,
        caveat=manifest.caveat or None,
    )


def label_predictions(
    manifest: Manifest,
    samples: Sequence[Sample],
    *,
    predicted: Sequence[str],
    ranks: Sequence[int],
    scores: Sequence[float],
) -> list[Prediction]:
    """Join a model's answers on `samples` to what the Manifest knows of each clip."""
    return [
        Prediction(**facts, predicted=answer, rank=int(rank), score=float(score))
        for facts, answer, rank, score in zip(
            describe_clips(manifest, samples), predicted, ranks, scores, strict=True
        )
    ]


def describe_clips(manifest: Manifest, samples: Sequence[Sample]) -> list[dict[str, Any]]:
    """The columns of `predictions.csv` that every task has, and that do not depend on the model's answers."""
    met = manifest.history or History(frozenset(), frozenset(), frozenset(), trains=True)
    signers, repeats = met.signers, met.repeats
    if met.trains:
        own = history_of(manifest.samples)
        signers, repeats = signers | own.signers, repeats | own.repeats
    unsure = met.unsure - signers
    return [
        {
            "id": sample.id,
            "split": sample.split,
            "signer": sample.signer or "",
            "label": sample.label,
            "seen_signer": sample.signer in signers
            if sample.signer and sample.signer not in unsure
            else None,
            "repeats_train": sample.id in repeats,
        }
        for sample in samples
    ]


def clips_digest(samples: Iterable[Sample]) -> str:
    return value_digest(sorted((s.id, s.label, *s.content) for s in samples))[:16]
