"""The tables and the card of a curated dataset."""

import statistics
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import fields

from slr_bench.adapters.columns import PROVENANCE
from slr_bench.adapters.listing import examples
from slr_bench.curation.crowd import TABLES, Crowd, Ignored
from slr_bench.curation.output import CLIPS
from slr_bench.curation.planning import Clip
from slr_bench.curation.selection import Dropped, Selection, Waiting
from slr_bench.curation.settings import Rules, flag
from slr_bench.curation.workers import Standing
from slr_bench.machine import collector_paused
from slr_bench.manifest.spelling import alike, plain_label
from slr_bench.results.predictions import escape_formula, render_table

# Not `start` and `end`, which dataset=csv would apply to the clip.
CLIP_COLUMNS = [*"path label signer split recording part frames speed".split(), *PROVENANCE]


@collector_paused()
def render_tables(crowd: Crowd, selection: Selection, clips: dict[str, Clip]) -> dict[str, bytes]:
    return {
        "clips.csv": render_table(CLIP_COLUMNS, (_clip_row(name, clip) for name, clip in clips.items())),
        "dropped.csv": render_table(Dropped._fields, selection.dropped),
        "waiting.csv": render_table(Waiting._fields, selection.waiting),
        "workers.csv": render_table(
            ("worker", *Standing._fields), ((name, *own) for name, own in crowd.standings.items())
        ),
        "ignored.csv": render_table(Ignored._fields, sorted(selection.ignored)),
    }


def _clip_row(name: str, clip: Clip) -> Sequence[object]:
    recording = clip.sign.recording
    numbers = (
        clip.frames,
        round(clip.speed, 3),
        round(clip.start / clip.fps, 3),
        round(clip.end / clip.fps, 3),
    )
    return f"{CLIPS}/{name}", clip.label, recording.signer, clip.split, recording.video, clip.part, *numbers


def summarise(crowd: Crowd, selection: Selection, clips: Sequence[Clip]) -> list[str]:
    """Counts alone, so that no text of the crowd's reaches the card."""
    signs = [clip for clip in clips if clip.part == "sign"]
    train, test = ([clip for clip in signs if clip.split == split] for split in ("train", "test"))
    trained, tested = ({clip.sign.recording.signer for clip in side} for side in (train, test))
    seen = sum(clip.sign.recording.signer in trained for clip in test)
    speeds = [clip.speed for clip in signs if clip.speed > 1]
    labels = {clip.label for clip in signs}
    lost = {recording.label for recording in crowd.recordings.values()} - labels
    lines = [
        f"Signs: {len(signs):,} of {len(labels):,} classes (train {len(train):,}, test {len(test):,})",
        _counted("no_event clips", (clip.split for clip in clips if clip.part != "sign")),
        f"Signers: {len(trained | tested):,}; on both sides {len(trained & tested):,}, "
        f"who supply {seen:,} of the test signs",
        f"Sped up: {len(speeds):,}" + (f", by {statistics.mean(speeds):.2f} on average" if speeds else ""),
        _counted("Dropped", (row.reason for row in selection.dropped)),
        _counted("Waiting", (f"for a {row.needs}" for row in selection.waiting)),
        _counted("Workers removed", (own.fault for own in crowd.standings.values() if own.fault)),
        _counted("Rows ignored", (row.table for row in selection.ignored)),
    ]
    if lost:
        lines.append(f"Classes left without a clip: {len(lost):,}")
    if untested := labels - {clip.label for clip in test}:
        lines.append(f"Classes without a test clip: {len(untested):,}")
    if absent := [f"{name}.csv" for name in TABLES if name not in crowd.tables]:
        lines.append(f"Tables not found, and taken as empty: {', '.join(absent)}")
    return lines


def label_warnings(crowd: Crowd) -> list[str]:
    labels = sorted({recording.label for recording in crowd.recordings.values()})
    kinds = {
        "look alike, so training needs one spelling of each or dataset.distinct_labels=true": [
            label for group in alike(labels, plain_label) for label in group
        ],
        "get an apostrophe in front, or a spreadsheet would run them": [
            label for label in labels if escape_formula(label) != label
        ],
    }
    return [f"These labels {what}: {examples(list(map(repr, some)))}" for what, some in kinds.items() if some]


def _counted(title: str, kinds: Iterable[str]) -> str:
    counts = Counter(kinds)
    parts = ", ".join(f"{kind} {n:,}" for kind, n in sorted(counts.items(), key=lambda kn: (-kn[1], kn[0])))
    return f"{title}: {counts.total():,}" + (f" ({parts})" if parts else "")


def render_card(about: str, summary: Sequence[str], rules: Rules) -> bytes:
    settings = [
        f"| `{flag(setting)}` | {getattr(rules, setting.name):g} | "
        f"{setting.default if setting.metadata['paper'] else 'not given'} | {setting.metadata['meaning']} |"
        for setting in fields(rules)
    ]
    return _CARD.format(
        about=about.strip() or _UNDESCRIBED,
        summary="\n".join(f"- {line}" for line in summary),
        settings="\n".join(settings),
    ).encode()


_UNDESCRIBED = """# A sign-language dataset

Its language, licence and signers' consent are not stated. Write them in `about.md`, beside the input tables,
and repeat `slr-bench curate`: that text then stands here."""

_CARD = """{about}

## Contents

{summary}

Signers can be on both sides of the split. For scores on unseen signers, add `dataset.protocol=signer_folds`.

```sh
slr-bench train dataset=csv dataset.root=clips.csv
```

| File | Rows |
|---|---|
| `clips.csv` | The clips in `clips/`. `cut_from` and `cut_until` are seconds of the recording |
| `dropped.csv` | Every dropped video, with its reason |
| `waiting.csv` | Videos that still need a vote or a marked span |
| `workers.csv` | Each worker's exam and control answers, counted |
| `ignored.csv` | Votes and spans that did not count, with their reasons |

The tables name the workers. Check them before you publish this folder.

## Method

Built by `slr-bench curate`, with the rules of Kapitanov et al., "Slovo: Russian Sign Language Dataset"
(arXiv 2305.14527).

| Setting | Used | Slovo | Meaning |
|---|---|---|---|
{settings}
"""
