"""WER, BLEU and chrF as functions of counts that add up over sentences, so that resampling is only a sum.

The formulas are jiwer's and sacrebleu's, over arrays [..., K] and as fractions.
"""

from collections.abc import Sequence

import numpy as np


def error_rate(counts: np.ndarray, kinds: tuple[int, ...] = (0, 1, 2)) -> np.ndarray:
    """`counts` are substitutions, deletions, insertions and hits."""
    tokens = counts[..., 0] + counts[..., 1] + counts[..., 3]
    return counts[..., kinds].sum(-1) / np.where(tokens > 0, tokens, 1)


def ngram_counts(references: Sequence[str], hypotheses: Sequence[str], tokeniser: str = "13a") -> np.ndarray:
    """[N, 28]: for BLEU two lengths, four matches and four totals; for chrF, six times hyp, ref and match."""
    from sacrebleu import BLEU, CHRF

    if tokeniser not in ("13a", "zh", "char"):  # others need more packages, or go online
        raise ValueError(f"its BLEU has the tokeniser {tokeniser!r}, which this version does not use")
    metrics = BLEU(force=True, tokenize=tokeniser), CHRF()
    # Only this method gives chrF's counts. sacrebleu's own significance tests are built on it.
    words, letters = (metric._extract_corpus_statistics for metric in metrics)
    pairs = zip(hypotheses, references, strict=True)
    return np.array([words([h], [[r]])[0] + letters([h], [[r]])[0] for h, r in pairs]).reshape(-1, 28)


def bleu(counts: np.ndarray, order: int = 4) -> np.ndarray:
    written, wanted = counts[..., 0], counts[..., 1]
    matches, totals = counts[..., 2 : 2 + order], counts[..., 6 : 6 + order]
    smoothed = np.where(matches > 0, matches, 0.5 ** np.cumsum(matches == 0, -1))
    with np.errstate(divide="ignore", invalid="ignore"):
        score = np.exp(np.minimum(1 - wanted / written, 0) + np.log(smoothed / totals).mean(-1))
    return np.where(matches.any(-1) & totals.all(-1), score, 0)


def chrf(counts: np.ndarray) -> np.ndarray:
    written, wanted, matches = (counts[..., start::3] for start in (10, 11, 12))
    used = (written > 0) & (wanted > 0)
    precision, recall = (
        (matches / np.where(used, total, np.inf)).sum(-1) / np.maximum(used.sum(-1), 1)
        for total in (written, wanted)
    )
    return 5 * precision * recall / np.where(precision > 0, 4 * precision + recall, 1)
