"""Every answer of every row, for the page to compare rows and list errors from.

It is gzipped JSON, which the page unpacks on demand: as HTML, 36 runs of 33,000 clips would stall a browser.
"""

import gzip
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic_core import to_json

from slr_bench.reports.board import Table
from slr_bench.reports.comparing import answers_of
from slr_bench.reports.stats.clips import in_order_of_text
from slr_bench.reports.stats.pairs import Gaps

if TYPE_CHECKING:
    from slr_bench.reports.videos import Videos


def page_data(table: Table, texts: Sequence[str], gaps: Gaps, videos: "Videos | None") -> bytes:
    answers = answers_of(table, texts)
    used = np.zeros(len(texts), bool)
    for codes in answers.label, *answers.predicted:
        used[codes] = True
    codes, number = np.flatnonzero(used), np.zeros(len(texts), int)
    number[codes] = in_order_of_text(codes, texts)
    words, truth = sorted(texts[code] for code in codes.tolist()), answers.label[answers.clip]
    ids = [texts[code] for code in answers.id]
    data: dict[str, Any] = {
        "noun": table.metric.noun,
        "signs": table.task == "classification",
        "words": words,
        "ids": ids,
        "labels": number[answers.label].tolist(),
        "signers": [texts[code] for code in answers.signer],
        "clips": answers.clip.tolist(),
        # By row, seed and answer: an index into `words`, or -1 for the label, which packs better.
        "guesses": [np.where(row == truth, -1, number[row]).tolist() for row in answers.predicted],
        "merits": np.round(1e4 * answers.merit).astype(int).tolist(),
        "scores": [row.score.value for row in table.rows],
        "lows": gaps.low.round(6).tolist(),
    }
    if videos:
        data |= {
            "videos": list(map(videos.clips.get, ids)),
            "examples": list(map(videos.examples.get, words)),
        }
    return gzip.compress(to_json(data), compresslevel=5, mtime=0)
