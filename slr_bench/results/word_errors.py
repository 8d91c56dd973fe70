"""Counting the errors in gloss sequences: by jiwer, or by the rules of a dataset's makers."""

import re
from collections.abc import Callable, Sequence
from itertools import groupby

import numpy as np

Counts = tuple[int, int, int, int]  # substitutions, deletions, insertions and hits

_AFFIXES = re.compile(r"\b(?:__[^_ ]*__\b|loc-|cl-)|-PLUSPLUS\b|(?<=[A-Z])RAUM\b")
# A part of a fingerspelled word, and the space before the next.
_SPELT = re.compile(r"(?<![^ +])(?:[A-Z](?= [A-Z](?![^ +])| NN[ +])|(?:SCH|NN)(?= [A-Z][ +])) ")
_REPEATED = re.compile(r"(?<![\w-])([A-Z]+)(?: \1(?![\w-]))+")


def error_counts(references: Sequence[str], hypotheses: Sequence[str], rules: str = "") -> np.ndarray:
    """[N, 4]: the `Counts` of each sentence. `rules` is a `DatasetSpec.wer_rules`."""
    if rules not in _RULES:
        raise ValueError(f"its WER follows the rules {rules!r}, which this version does not know")
    return np.array(list(map(_RULES[rules], references, hypotheses)), int).reshape(-1, 4)


def _plain(reference: str, hypothesis: str) -> Counts:
    from jiwer import process_words

    found = process_words(reference, hypothesis)
    return found.substitutions, found.deletions, found.insertions, found.hits


def _phoenix2014t(reference: str, hypothesis: str) -> Counts:
    """As the release's evaluation script, which simplifies the two sides differently."""
    reference = " ".join(_AFFIXES.sub("", reference).split()).replace("WIE AUSSEHEN", "WIE-AUSSEHEN")
    reference = _REPEATED.sub(r"\1", _SPELT.sub(lambda part: part[0].replace(" ", "+"), reference))
    written = [gloss.upper() for gloss, _ in groupby(_AFFIXES.sub("", hypothesis).split())]
    return _as_sclite(reference.upper().split(), written)


def _as_sclite(reference: Sequence[str], hypothesis: Sequence[str]) -> Counts:
    """A substitution costs 4 and a gap 3, so this may count more errors than the fewest possible."""

    def cost(counts: Counts) -> int:
        return 4 * counts[0] + 3 * (counts[1] + counts[2])

    # The best alignment of the reference so far with each beginning of the hypothesis.
    row: list[Counts] = [(0, 0, length, 0) for length in range(len(hypothesis) + 1)]
    for done, wanted in enumerate(reference, 1):
        above, row = row, [(0, done, 0, 0)]
        for place, written in enumerate(hypothesis):
            s, d, i, h = above[place]
            paired = (s, d, i, h + 1) if wanted == written else (s + 1, d, i, h)
            s, d, i, h = row[-1]
            inserted = (s, d, i + 1, h)
            s, d, i, h = above[place + 1]
            row.append(min(paired, inserted, (s, d + 1, i, h), key=cost))  # sclite's order among equals
    return row[-1]


_RULES: dict[str, Callable[[str, str], Counts]] = {"": _plain, "phoenix2014t": _phoenix2014t}
