"""Scores of gloss sequences, and of translations by sacrebleu, and their `predictions.csv`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from slr_bench.manifest import Manifest
from slr_bench.manifest.text import bleu_tokeniser
from slr_bench.results.describe import describe_clips
from slr_bench.results.predictions import SentencePrediction, read_columns, write_predictions
from slr_bench.results.record import AnyMetrics, GlossMetrics, TranslationMetrics
from slr_bench.results.word_errors import error_counts

COMMON_TOKENS = 500


def word_error_rate(references: Sequence[str], hypotheses: Sequence[str], rules: str = "") -> float:
    """All errors over all reference tokens, as a fraction. Insertions can take it above 1."""
    return _word_errors(references, hypotheses, rules).wer


def bleu4(references: Sequence[str], hypotheses: Sequence[str]) -> float:
    """Corpus BLEU from 0 to 100, of cased and untokenised text."""
    from sacrebleu import BLEU

    _check_pairs(references, hypotheses)
    return (
        BLEU(force=True, tokenize=bleu_tokeniser(references))
        .corpus_score(list(hypotheses), [list(references)])
        .score
    )


def sentence_metrics(
    rows: Sequence[SentencePrediction], *, task: str, wer_rules: str = ""
) -> GlossMetrics | TranslationMetrics:
    """The metrics of one split."""
    references, hypotheses = [row.label for row in rows], [row.predicted for row in rows]
    if task == "translation":
        return _translation_metrics(references, hypotheses)
    if task != "ctc":
        raise ValueError(f"The task {task!r} has no sentences.")
    metrics = _word_errors(references, hypotheses, wer_rules)
    if common := [row for row in rows if row.common]:
        metrics.common = _word_errors(
            [row.label for row in common], [row.predicted for row in common], wer_rules
        )
    return metrics


def save_sentences(
    folder: Path,
    manifest: Manifest,
    predicted: Mapping[str, str],
    *,
    task: str,
    splits: Sequence[str] = ("val", "test"),
) -> dict[str, AnyMetrics]:
    """Write `predictions.csv` from the text of each clip of `splits` by id; return each split's metrics."""
    # Absent clips count too, so that a copy with only the test videos gives the same subsets.
    listed = (*manifest.samples, *(absent.sample for absent in manifest.absent))
    trained = [sample.label for sample in listed if sample.split == "train"]
    counts = Counter(token for label in trained for token in label.split())
    # Equally common tokens go by their spelling, so that the order of the clips plays no part.
    common = set(sorted(counts, key=lambda token: (-counts[token], token))[:COMMON_TOKENS])
    seen = set(trained)
    samples = [sample for split in splits for sample in manifest.split(split)]
    rows = [
        SentencePrediction(
            **facts,
            predicted=predicted[sample.id],
            recording=sample.recording,
            seen_sentence=sample.label in seen if seen else None,
            common=common.issuperset(sample.label.split()),
        )
        for sample, facts in zip(samples, describe_clips(manifest, samples), strict=True)
    ]
    write_predictions(folder, rows, SentencePrediction)
    splits, rules = list(dict.fromkeys(row.split for row in rows)), manifest.wer_rules
    return {
        name: sentence_metrics([row for row in rows if row.split == name], task=task, wer_rules=rules)
        for name in splits
    }


def read_sentences(folder: Path) -> list[SentencePrediction]:
    return list(map(SentencePrediction, *read_columns(folder, SentencePrediction).values()))


def _word_errors(references: Sequence[str], hypotheses: Sequence[str], rules: str) -> GlossMetrics:
    _check_pairs(references, hypotheses)
    substitutions, deletions, insertions, hits = error_counts(references, hypotheses, rules).sum(0).tolist()
    tokens = hits + substitutions + deletions
    return GlossMetrics(
        wer=(substitutions + deletions + insertions) / (tokens or 1),
        substitutions=substitutions,
        deletions=deletions,
        insertions=insertions,
        tokens=tokens,
        count=len(references),
        rules=rules,
    )


def _translation_metrics(references: list[str], hypotheses: list[str]) -> TranslationMetrics:
    from sacrebleu import BLEU, CHRF

    _check_pairs(references, hypotheses)
    tokeniser, chrf = bleu_tokeniser(references), CHRF()
    bleus = [BLEU(max_ngram_order=order, force=True, tokenize=tokeniser) for order in (1, 2, 3, 4)]
    scores = [metric.corpus_score(hypotheses, [references]).score for metric in (*bleus, chrf)]
    return TranslationMetrics.model_validate(
        {
            **dict(zip(("bleu1", "bleu2", "bleu3", "bleu4", "chrf"), scores, strict=True)),
            "count": len(references),
            "bleu_signature": str(bleus[-1].get_signature()),
            "chrf_signature": str(chrf.get_signature()),
        }
    )


def _check_pairs(references: Sequence[str], hypotheses: Sequence[str]) -> None:
    """sacrebleu would score the shorter list without a word, and no sentences would have a perfect WER."""
    if not references or len(references) != len(hypotheses):
        raise ValueError(f"Cannot score {len(hypotheses)} hypotheses against {len(references)} references.")
