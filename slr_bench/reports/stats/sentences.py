"""Scoring gloss sequences and translations, where a clip's outcome is a line of counts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from slr_bench.reports.stats.clips import Clips, Columns, in_order_of_text, recordings_as_in
from slr_bench.reports.stats.pairs import Spread
from slr_bench.reports.stats.resampling import Formula, bootstrap, resampled_spread, swapped_p
from slr_bench.reports.stats.uncertainty import Score
from slr_bench.sampling import evenly_spaced

EXAMPLES = 5
FEWEST_VIDEOS = 5  # fewer cannot be resampled


class Example(NamedTuple):
    id: str
    reference: str
    predicted: str


@dataclass(frozen=True)
class Corpus:
    count: Callable[[Sequence[str], Sequence[str], str], np.ndarray]  # references, outputs and rules
    formulas: Mapping[str, Formula]  # by the name of the score; the first ranks
    badness: Formula  # of one sentence
    ceiling: float  # of every score

    @property
    def _ranking(self) -> Formula:
        return next(iter(self.formulas.values()))

    def outcomes(self, columns: Columns, rules: Mapping[str, str]) -> np.ndarray:
        """Counted as the run counted them, whatever is usual now."""
        usual = next(iter(rules.values()), "")  # for rows of a split that the record lacks
        rows = zip(columns["label"], columns["predicted"], columns["split"], strict=True)
        counts = [self.count([], [], usual)]
        for split, group in groupby(rows, key=itemgetter(2)):
            references, outputs, _ = zip(*group, strict=True)
            counts.append(self.count(references, outputs, rules.get(split, usual)))
        return np.concatenate(counts).astype(np.int32)

    def value(self, clips: Clips) -> float:
        return float(self._ranking(clips.outcome.sum(0)))

    def scores(
        self, clips: Clips, repeat: np.ndarray, texts: Sequence[str]
    ) -> tuple[dict[str, Score], dict[int, Score]]:
        def of(which: np.ndarray, formulas: Mapping[str, Formula]) -> dict[str, Score]:
            part = clips.take(which)
            size = len(np.unique(part.id))
            found = bootstrap(_by_unit(part, repeat[which], texts), formulas)
            return {
                name: Score(x, low, min(high, self.ceiling), size) for name, (x, low, high) in found.items()
            }

        scores = of(np.ones(len(repeat), bool), self.formulas)
        for name in clips.subsets.dtype.names or ():
            if clips.subsets[name].any():
                scores |= of(clips.subsets[name], {name: self._ranking})
        signers = np.unique(clips.signer).tolist()
        return scores, {code: of(clips.signer == code, {"": self._ranking})[""] for code in signers}

    def paired_p(self, first: Clips, second: Clips, seeds: tuple[int, int], texts: Sequence[str]) -> float:
        second = second._replace(recording=recordings_as_in(first, second))
        ours, theirs = (
            _by_unit(clips, np.zeros(len(clips.id), int), texts)[:, 0] / count
            for clips, count in zip((first, second), seeds, strict=True)
        )
        return swapped_p(ours, theirs, self._ranking)

    def spread(self, clips: Clips, repeat: np.ndarray, texts: Sequence[str]) -> Spread:
        return resampled_spread(_by_unit(clips, repeat, texts), self._ranking)

    def merits(self, clips: Clips) -> np.ndarray:
        return -self.badness(clips.outcome)

    def examples(self, clips: Clips, texts: Sequence[str]) -> list[Example]:
        """Evenly spaced from the best output to the worst, so that they flatter no one."""
        order = np.lexsort((in_order_of_text(clips.id, texts), self.badness(clips.outcome)))
        chosen = clips.take(order[evenly_spaced(len(order), EXAMPLES)])
        return [
            Example(texts[a], texts[b], texts[c])
            for a, b, c in zip(chosen.id, chosen.label, chosen.predicted, strict=True)
        ]


def units(clips: Clips) -> np.ndarray:
    """What is resampled [N]. The sentences of a video share its signer and topic, so they go together."""
    return clips.recording if len(np.unique(clips.recording)) >= FEWEST_VIDEOS else clips.id


def _by_unit(clips: Clips, repeat: np.ndarray, texts: Sequence[str]) -> np.ndarray:
    """Summed counts [units, repeats, K]."""
    unit = in_order_of_text(units(clips), texts)
    repeats, repeat = np.unique(repeat, return_inverse=True)
    counts = np.zeros((unit.max() + 1, len(repeats), clips.outcome.shape[1]))
    np.add.at(counts, (unit, repeat), clips.outcome.astype(float))
    return counts
