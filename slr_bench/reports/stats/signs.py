"""Scoring isolated signs, where a clip's outcome is the rank of its label."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from slr_bench.reports.stats.clips import Clips, Columns
from slr_bench.reports.stats.pairs import Spread
from slr_bench.reports.stats.uncertainty import Score, estimate, paired_p
from slr_bench.results.metrics import GAINS

CONFUSIONS = 10


class Confusion(NamedTuple):
    label: str
    predicted: str
    mistakes: int  # summed over the row's runs
    chances: int  # predictions made on clips of `label`


class Accuracy:
    def outcomes(self, columns: Columns, rules: Mapping[str, str]) -> np.ndarray:
        ranks = np.array(columns["rank"], float)
        right = np.fromiter(map(str.__eq__, columns["label"], columns["predicted"]), bool)
        if np.any(ranks < 1) or np.any((ranks == 1) != right):
            raise ValueError("its ranks contradict its predictions")
        return ranks

    def value(self, clips: Clips) -> float:
        return float(np.mean(clips.outcome == 1))

    def scores(
        self, clips: Clips, repeat: np.ndarray, texts: Sequence[str]
    ) -> tuple[dict[str, Score], dict[int, Score]]:
        right = clips.outcome == 1
        equal, everyone = np.ones(len(right)), np.zeros(len(right), int)

        def by(group: np.ndarray, hit: np.ndarray = right, weight: np.ndarray = equal) -> dict[int, Score]:
            return estimate(hit, weight=weight, clip=clips.id, repeat=repeat, group=group)

        _, label, class_size = np.unique(repeat << 32 | clips.label, return_inverse=True, return_counts=True)
        scores = {
            **{name: by(everyone, gain(clips.outcome))[0] for name, gain in GAINS.items()},
            "mean_class_top1": by(everyone, weight=1 / class_size[label])[0],
            "macro_f1": by(everyone, weight=_f1_weights(clips, repeat))[0],
            **{name: by(clips.subsets[name].astype(int)).get(1) for name in clips.subsets.dtype.names or ()},
        }
        return {name: score for name, score in scores.items() if score}, by(clips.signer)

    def paired_p(self, first: Clips, second: Clips, seeds: tuple[int, int], texts: Sequence[str]) -> float:
        # Cross-multiplied, the differences of the per-clip means are whole numbers.
        return paired_p((_hits(first) * seeds[1] - _hits(second) * seeds[0]) // np.gcd(*seeds))

    def spread(self, clips: Clips, repeat: np.ndarray, texts: Sequence[str]) -> Spread:
        ids, clip = np.unique(clips.id, return_inverse=True)
        hit, sizes = self.merits(clips), np.bincount(repeat)
        by_repeat = np.bincount(repeat, hit) / sizes
        deviations = np.zeros((len(sizes), len(ids)))
        deviations[repeat, clip] = (hit - by_repeat[repeat]) / sizes[repeat]
        return Spread(by_repeat, deviations, len(ids))

    def merits(self, clips: Clips) -> np.ndarray:
        return (clips.outcome == 1).astype(float)


def confusions(clips: Clips, texts: Sequence[str]) -> list[Confusion]:
    wrong = clips.outcome > 1
    pairs = Counter(zip(clips.label[wrong].tolist(), clips.predicted[wrong].tolist(), strict=True))
    chances = np.bincount(clips.label).tolist()
    worst = sorted((-count, chances[a], texts[a], texts[b]) for (a, b), count in pairs.items())[:CONFUSIONS]
    return [Confusion(label, predicted, -count, total) for count, total, label, predicted in worst]


def _f1_weights(clips: Clips, repeat: np.ndarray) -> np.ndarray:
    """Those that make the share of hits macro F1: a class's F1 is the share of its mentions that are hits."""
    mentions = (repeat << 32 | np.stack([clips.label, clips.predicted])).ravel()
    _, named, counts = np.unique(mentions, return_inverse=True, return_counts=True)
    return (1 / counts[named]).reshape(2, -1).sum(0)


def _hits(clips: Clips) -> np.ndarray:
    """How many of a row's runs got each clip right [clips], in order of id."""
    _, clip = np.unique(clips.id, return_inverse=True)
    return np.bincount(clip, clips.outcome == 1).astype(np.int64)
