"""The metric that ranks each task. The rest of the report is written once, for any of them."""

from collections.abc import Mapping, Sequence
from functools import partial
from math import inf
from typing import NamedTuple, Protocol

import numpy as np

from slr_bench.reports.stats.clips import Clips, Columns
from slr_bench.reports.stats.counts import bleu, chrf, error_rate, ngram_counts
from slr_bench.reports.stats.pairs import Spread
from slr_bench.reports.stats.sentences import Corpus
from slr_bench.reports.stats.signs import Accuracy
from slr_bench.reports.stats.uncertainty import Score
from slr_bench.results.word_errors import error_counts


class Scorer(Protocol):
    """Scores are fractions."""

    def outcomes(self, columns: Columns, rules: Mapping[str, str]) -> np.ndarray:
        """`Clips.outcome`, by `Record.rules`. A ValueError says how the columns are damaged."""

    def value(self, clips: Clips) -> float:
        """The ranking score of one run."""

    def scores(
        self, clips: Clips, repeat: np.ndarray, texts: Sequence[str]
    ) -> tuple[dict[str, Score], dict[int, Score]]:
        """A row's scores by name, and its ranking score by signer, as means over `repeat` [N]."""

    def paired_p(self, first: Clips, second: Clips, seeds: tuple[int, int], texts: Sequence[str]) -> float:
        """The chance of a gap as wide between two rows on the same clips, were they equally good."""

    def spread(self, clips: Clips, repeat: np.ndarray, texts: Sequence[str]) -> Spread:
        """Of a row's ranking score, for its paired difference from other rows."""

    def merits(self, clips: Clips) -> np.ndarray:
        """How well each clip was answered [N]; higher is better."""


class Metric(NamedTuple):
    key: str  # in a record's metrics, and after "val_" in its history
    title: str
    sign: int  # 1 if higher is better, -1 if lower is
    scale: int  # what a record holds for a fraction of 1
    noun: str  # for one test clip
    scorer: Scorer

    @property
    def word(self) -> str:
        """The title within a sentence."""
        return self.title if self.title.isupper() else self.title.lower()

    @property
    def unit(self) -> str:
        return "%" if self.scale == 1 else ""

    @property
    def axis(self) -> str:
        return " (%)" if self.unit else ""


_ERRORS = {
    name: partial(error_rate, kinds=(kind,))
    for kind, name in enumerate(["substitution_rate", "deletion_rate", "insertion_rate"])
}
_BLEUS = {f"bleu{order}": partial(bleu, order=order) for order in (4, 1, 2, 3)}
_GLOSSES = Corpus(error_counts, {"wer": error_rate, **_ERRORS}, badness=error_rate, ceiling=inf)
# One sentence's BLEU-4 is too often 0 to order examples by.
_TEXT = Corpus(ngram_counts, {**_BLEUS, "chrf": chrf}, badness=lambda counts: -chrf(counts), ceiling=1)

METRICS = {  # by task
    "classification": Metric("top1", "Top-1", sign=1, scale=1, noun="clip", scorer=Accuracy()),
    "ctc": Metric("wer", "WER", sign=-1, scale=1, noun="sentence", scorer=_GLOSSES),
    "translation": Metric("bleu4", "BLEU-4", sign=1, scale=100, noun="sentence", scorer=_TEXT),
}
