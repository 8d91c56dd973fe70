"""What `slr-bench compare` prints."""

from typing import Any

import numpy as np

from slr_bench.console import printable
from slr_bench.reports.comparing import Pair, answers_of, gaps_of
from slr_bench.reports.listing import aligned
from slr_bench.reports.render import display
from slr_bench.reports.render.answers import full_name
from slr_bench.reports.render.exports import named_score


def comparison(pair: Pair) -> dict[str, Any]:
    """Scores are on the scale of the records, and `difference` is the first's less the second's."""
    table, first, second, texts = pair
    answers, scale = answers_of(table, texts), table.metric.scale
    value, low, high = (scale * float(matrix[first, second]) for matrix in gaps_of(table, texts))
    judged = next(row for row in table.rows if row is not table.leader)
    starts = np.searchsorted(answers.clip, np.arange(len(answers.id) + 1))

    def said(row: int, clip: int) -> list[str]:
        return [texts[code] for code in answers.predicted[row][:, starts[clip] : starts[clip + 1]].ravel()]

    def about(index: int) -> dict[str, Any]:
        row = table.rows[index]
        runs = [run.name for run in row.runs]
        return {"name": full_name(table, row), "runs": runs, "score": scale * row.score.value}

    lead = answers.merit[first] - answers.merit[second]
    return {
        "table": table.title,
        "metric": named_score(table, table.metric.key),
        "clips": table.clips,
        "caveats": table.caveats,
        "first": about(first),
        "second": about(second),
        "difference": value,
        "low": low,
        "high": high,
        "p_clips": judged.p_clips,
        "p_seeds": judged.p_seeds,
        "disagreements": [
            {
                "id": texts[answers.id[clip]],
                "signer": texts[answers.signer[clip]],
                "label": texts[answers.label[clip]],
                "better": "first" if lead[clip] > 0 else "second",
                "first": said(first, clip),
                "second": said(second, clip),
            }
            for clip in np.argsort(-lead, kind="stable")
            if lead[clip]
        ],
    }


def comparison_lines(pair: Pair) -> list[str]:
    table, found = pair.table, comparison(pair)
    metric, clips, letters = table.metric, found["disagreements"], {"first": "A", "second": "B"}
    rows = [
        [letter, display.with_bounds(row.score), found[side]["name"], " ".join(found[side]["runs"])]
        for (side, letter), row in zip(letters.items(), (table.rows[i] for i in pair[1:3]), strict=True)
    ]
    gap = display.gap_with_bounds(*(found[name] / metric.scale for name in ("difference", "low", "high")))
    p = display.p_value(max(found["p_clips"], found["p_seeds"] or 0))
    wins = sum(clip["better"] == "first" for clip in clips)
    lines = [
        *map(printable, [f"{table.title}: {display.size(table)}", *table.caveats]),
        "",
        *aligned([["", display.score_title(table), "Model", "Runs"], *rows]),
        "",
        f"A − B, with its 95% interval: {gap} points. Paired test: p {p if '<' in p else f'= {p}'}.",
        *[display.FEW_SEEDS] * (found["p_seeds"] is None),
        f"A does better on {display.counted(wins, metric.noun)}, and B on {len(clips) - wins:,}.",
    ]
    cells = [
        [
            *(clip[name] for name in ("id", "signer", "label")),
            *(" | ".join(dict.fromkeys(clip[side])) for side in letters),
            letters[clip["better"]],
        ]
        for clip in clips
    ]
    return lines + ["", *aligned([["Clip", "Signer", "Truth", "A", "B", "Better"], *cells])] * bool(cells)
