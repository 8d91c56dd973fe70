"""An audit's findings as text for the terminal."""

from collections.abc import Iterator, Sequence
from itertools import islice

from slr_bench.adapters.listing import class_names, examples
from slr_bench.audit.findings import Findings
from slr_bench.manifest import SPLITS

SHOWN = 5  # of each long list; audit.json has all
SIGNERS_SHOWN = 12
TARGETS = {
    "sentence": "labelled with sentences",
    "glosses": "labelled with glosses",
    "pseudo_glosses": "labelled with pseudo-glosses (derived from the English, not what was signed)",
}
_TEXT_COLUMNS = {
    "sentences": "sentences",
    "source_videos": "videos",
    "hours": "hours",
    "words": "words",
    "vocabulary": "vocabulary",
    "singletons": "used once",
    "out_of_vocabulary": "not in train",
}


def summarise(findings: Findings) -> str:
    sections = [_heading(findings), _coverage(findings), _absent(findings)]
    if findings["absent"]:
        sections.append(_contents("In the annotations, absent clips included", findings["annotated"]))
    if findings["usable"]["clips"]:
        sections += [
            _contents("In the usable clips", findings["usable"]),
            _videos(findings),
            _sampling(findings),
        ]
    return "\n\n".join(filter(None, ("\n".join(map(spelt_out, lines)) for lines in sections)))


def spelt_out(text: str) -> str:
    """Labels and file names with their control characters spelt out."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def _heading(findings: Findings) -> Iterator[str]:
    count, total = len(findings["classes"]), findings["total_classes"]
    classes = f"{count:,} classes" if count == total else f"{count:,} of {total:,} classes"
    classes = TARGETS.get(findings["target"], classes)
    fold = "" if findings["fold"] is None else f", fold {findings['fold']}"
    yield (
        f"{findings['dataset']}{' (rendered, not real signing)' if findings['synthetic'] else ''}: "
        f"{findings['usable']['clips']:,} of {findings['annotated']['clips']:,} clips usable, {classes}, "
        f"protocol {findings['protocol']}{fold}"
    )
    if findings["classes"]:
        yield f"  {class_names(findings['classes'])}"
    if listed := findings["listed_splits"]:
        yield f"  Listed as: {', '.join(f'{count:,} {split}' for split, count in listed.items())}."
    yield from (f"  {note}" for note in findings["notes"])


def _coverage(findings: Findings) -> Iterator[str]:
    rows = [[split, *(f"{n:,}" for n in counts.values())] for split, counts in findings["coverage"].items()]
    return _table([["split", "expected", "present", "readable"], *rows])


def _absent(findings: Findings) -> Iterator[str]:
    absent, sentences = findings["absent"], findings["target"] != "sign"
    for kind in ("missing", "unreadable"):
        if clips := [clip for clip in absent if clip["kind"] == kind]:
            yield f"{kind.capitalize()}: {len(clips):,}{', the first of them' if len(clips) > SHOWN else ''}"
            for clip in clips[:SHOWN]:  # a sentence's file may hold many others
                yield f"  {clip['path']}: {clip['reason']}" + (f" ({clip['id']})" if sentences else "")


def _contents(title: str, found: Findings) -> Iterator[str]:
    yield title
    if signers := found["signers"]:
        yield (
            f"  Signers: {signers['count']:,}. Of the {signers['per_split']['test']:,} in test, "
            f"{signers['shared_with_test']:,} are shared with train or val and supply "
            f"{signers['test_clips_of_shared_signers']:,} test clips."
        )
    else:
        yield "  Signers: not known, so the test signers may also be in train."
    if found["text"]:
        yield from _text(found["text"])
    for split in SPLITS if found["balance"] else ():
        balance = found["balance"][split]
        if balance["max"]:
            empty = len(balance["classes_without_clips"])
            yield (
                f"  Clips per class in {split}: {balance['min']:,} to {balance['max']:,}, "
                f"median {balance['median']:g}{f'; classes with none: {empty:,}' if empty else ''}."
            )
    repeats = found["repeats"]
    if not repeats["groups"]:
        yield "  Repeated clips: none found."
        return
    yield (
        f"  Test clips that repeat a train or val clip: {repeats['test_clips_repeating_train_or_val']:,}. "
        f"Groups of repeats: {len(repeats['groups']):,} ({repeats['groups_across_splits']:,} across splits, "
        f"{repeats['groups_across_labels']:,} across labels)."
    )
    for group in repeats["groups"][:SHOWN]:
        clips = [f"{clip['id']} ({clip['split']}, {clip['label']})" for clip in group[:SHOWN]]
        yield f"    {' = '.join(clips)}{' = ...' if len(group) > SHOWN else ''}"


def _text(text: Findings) -> Iterator[str]:
    def table(title: str, parts: Findings, columns: Sequence[str]) -> Iterator[str]:
        rows = [
            [name, *(_number(part[c]) for c in columns)] for name, part in parts.items() if part["sentences"]
        ]
        return _table([[title, *(_TEXT_COLUMNS[column] for column in columns)], *rows])

    yield from table("split", {**text["splits"], "all": text["all"]}, list(_TEXT_COLUMNS))
    if signers := text["signers"]:
        yield from table("signer", dict(islice(signers.items(), SIGNERS_SHOWN)), list(_TEXT_COLUMNS)[:5])
        if len(signers) > SIGNERS_SHOWN:
            yield f"  and {len(signers) - SIGNERS_SHOWN:,} more signers"
    if (known := text["splits"]["test"]["sentences_also_in_train"]) is not None:
        yield f"  Test sentences whose text is also in train: {known:,}."
    if kinds := text["gloss_kinds"]:
        yield f"  Glosses: {', '.join(f'{count:,} {kind}' for kind, count in kinds.items())}."
    if empty := text["empty"]:
        yield f"  Clips without text: {len(empty):,} ({examples(empty)})."


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:,.2f}" if isinstance(value, float) else f"{value:,}"


def _videos(findings: Findings) -> Iterator[str]:
    videos = findings["videos"]
    yield "Videos"
    yield "  Length: {min:.1f} to {max:.1f} s, median {median:.1f} s.".format(**videos["seconds"])
    for title, counts in (("Rates", videos["rates"]), ("Sizes", videos["resolutions"])):
        common = ", ".join(f"{value} ({count:,})" for value, count in list(counts.items())[:SHOWN])
        yield f"  {title}: {common}{f' and {len(counts) - SHOWN:,} more' if len(counts) > SHOWN else ''}."


def _sampling(findings: Findings) -> Iterator[str]:
    if rows := findings["sampling"]:
        yield f"Sampling at {findings['fps']:g} fps"
        cells = [
            [f"{r['frames']} x {r['interval']}", f"{r['padding']:.0%}", f"{r['covered']:.0%}"] for r in rows
        ]
        yield from _table([["frames x interval", "padding", "sign covered"], *cells])


def _table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for name, *cells in rows:
        yield "  ".join(["", name.ljust(first), *map(str.rjust, cells, widths)])
