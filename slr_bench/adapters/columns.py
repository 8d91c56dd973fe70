"""Which column of a user's table is which. One that may decide a split or a span is never passed over."""

import re
from collections.abc import Iterator, Mapping, Sequence

from slr_bench.adapters.listing import SPLIT_NAMES, setting
from slr_bench.errors import InputError
from slr_bench.manifest.tables import Table, column_name
from slr_bench.video.forms import file_form

NONE = "none"  # as the value of `dataset.columns.<ours>`: the table has no such column
TEMPLATE_FIELD = re.compile(r"\{([^{}]+)\}")
MILLISECONDS = re.compile(r"(^|[_(])(ms|msecs?|millis|milliseconds)\b")

_UNIT = r"(_?time)?(_\(?(s|secs?|seconds|ms|msecs?|millis|milliseconds)\)?)?"
# The names that are understood unasked. Ours, the key, goes before them.
COMMON_NAMES = {
    "path": r"(file|video|clip)(_?(file|path|name|filename))?",
    "label": r"(sign|gloss|word|class)(_?(name|label))?|label_?name",
    "sentence": r"translation",
    "glosses": r"orth|gloss_sequence",
    "signer": r"(signer|participant|speaker|performer)(_?(id|name))?|(user|subject|person)_?id",
    "split": r"subset|partition|(data|dataset)_?split|split_?name",
    "start": rf"(start|begin){_UNIT}",
    "end": rf"(end|stop){_UNIT}",
    "duration": rf"duration{_UNIT}",
    "recording": r"recording_?id",
}
_TEXTS = ("label", "sentence", "glosses")
_LOOKS_LIKE = {
    "signer": r"(.*_)?(signer|participant|speaker|performer|user|subject|subj|person|actor|informant"
    r"|volunteer|consultant|contributor)s?_?(id|name|no\.?|nr|num|number|code|idx|index)?",
    "split": r"(.*_)?(split|subset|partition|fold)(_?\w+)?|(is_?)?(train|training|test|val)(_?set)?",
    "start": r"(.*_)?(start|begin|onset|from).*|.*(start|begin)|first_?frame|time|timestamp|t_?0|t?_?in",
    "end": r"(.*_)?(end|stop|offset|finish|until).*|.*_?frameend|last_?frame|(.*_)?to|t_?1|t?_?out",
}
PROVENANCE = ("cut_from", "cut_until")  # where in its recording `curate` found a clip that it has cut out
_SPLIT = re.compile("|".join(SPLIT_NAMES), re.IGNORECASE)
_TIME = re.compile(r"-?[\d:.,]+")


def header_fit(header: Sequence[str], given: Mapping[str, str]) -> int:
    """How many of a row's cells name a column that we read; 0 if none is for the path."""
    if any(map(file_form, header)):
        return 0
    asked = {column_name(name) for text in given.values() for name in TEMPLATE_FIELD.findall(text) or [text]}
    known = {ours for ours in COMMON_NAMES for name in header if _is_common(name, ours)}
    mapped = asked.intersection(header)
    return len(known) + len(mapped) if "path" in known or ("path" in given and mapped) else 0


def _is_common(name: str, ours: str) -> bool:
    return name == ours or bool(re.fullmatch(COMMON_NAMES[ours], name))


def choose_columns(table: Table, given: Mapping[str, str]) -> dict[str, str]:
    """ours -> the table's name for it, or for the path a template of such names, as in `videos/{id}.mp4`."""
    chosen = {ours: _given(table, ours, text) for ours, text in given.items() if text.lower() != NONE}
    for ours in COMMON_NAMES:
        if ours in table.header and ours not in given and ours not in chosen.values():
            chosen[ours] = ours
    for ours in sorted(COMMON_NAMES, key=lambda ours: ours in ("label", "duration")):
        has_text = any(text in chosen for text in _TEXTS)
        needless = {
            **dict.fromkeys(_TEXTS, "label" in chosen),
            "label": has_text,  # beside a sentence, `gloss` is not a class
            "duration": "start" not in chosen or "end" in chosen,
        }
        if ours not in given and not needless.get(ours):
            chosen |= _common(table, ours, chosen)
    if "sentence" in chosen and "gloss" in _unused(table, chosen) and "glosses" not in {*chosen, *given}:
        chosen["glosses"] = "gloss"
    if "end" in chosen or not ("start" in chosen or "duration" in given):
        chosen.pop("duration", None)  # then it only describes the clip
    if "path" not in chosen:
        raise _no_path(table)
    _refuse_doubts(table, chosen, given)
    return chosen


def _given(table: Table, ours: str, text: str) -> str:
    fields = TEMPLATE_FIELD.findall(text) if ours == "path" else []
    for name in fields or [text]:
        if column_name(name) not in table.header:
            raise InputError(
                f"{table.path} has no column {name!r}, which dataset.columns.{ours} names. Its columns are "
                f"{_listed(table)}. Name one of them, or give {setting(f'columns.{ours}', 'null')}."
            )
    return text if fields else column_name(text)


def _unused(table: Table, chosen: Mapping[str, str]) -> list[str]:
    return [name for name in table.header if name and name not in chosen.values() and any(table.column(name))]


def _common(table: Table, ours: str, chosen: Mapping[str, str]) -> dict[str, str]:
    names = [name for name in _unused(table, chosen) if _is_common(name, ours)]
    if ours in chosen:
        if ours not in ("start", "end"):
            return {}
        # MS-ASL has `start` in frames beside `start_time` in seconds.
        names = [ours, *(name for name in names if not MILLISECONDS.search(name))]
    if len({tuple(table.column(name)) for name in names}) > 1:
        choices = " or ".join(setting(f"columns.{ours}", name) for name in names)
        raise InputError(f"{table.path} has several columns that may be the {ours}. Give {choices}.")
    return {ours: names[0]} if names else {}


def _no_path(table: Table) -> InputError:
    likely = [name for name in table.header if name and any(map(file_form, table.column(name)))]
    remedy = "Make its first row the names of its columns, such as path and label"
    if sum(map(bool, table.header)) > 1:
        remedy += f", or give {setting('columns.path', likely[0] if likely else 'NAME')}"
    return InputError(
        f"{table.path} has no header with a column for the path; it begins {_listed(table)}. {remedy}."
    )


def _listed(table: Table) -> str:
    return repr(", ".join(filter(None, table.header))[:200])


def _refuse_doubts(table: Table, chosen: Mapping[str, str], given: Mapping[str, str]) -> None:
    if doubts := list(_doubts(table, chosen, given)):
        raise InputError(
            f"{table.path} cannot be read without guessing:" + "".join(f"\n  {d}" for d in doubts)
        )


def _misfit(table: Table, ours: str, chosen: Mapping[str, str]) -> str | None:
    """A cell that cannot be a split or a time, in the column that was taken for one."""
    form = {"split": _SPLIT, "start": _TIME, "end": _TIME}.get(ours)
    return next(
        (text for text in table.column(chosen[ours]) if text and form and not form.fullmatch(text)), None
    )


def _doubts(table: Table, chosen: Mapping[str, str], given: Mapping[str, str]) -> Iterator[str]:
    values = {name: set(table.column(name)) - {""} for name in _unused(table, chosen)}
    splits = [name for name in values if all(map(_SPLIT.fullmatch, values[name]))]
    settled = {*chosen, *given, *(["end"] if "duration" in chosen else [])}
    for ours, looks in _LOOKS_LIKE.items():
        names = [name for name in values if re.fullmatch(looks, name) and name not in PROVENANCE]
        other_half = {"start": "end", "end": "start"}.get(ours, "")
        if other_half:
            names = [name for name in names if all(map(_TIME.fullmatch, values[name]))]
        names = [*splits, *names] if ours == "split" else names
        without = f"To go without, give {setting(f'columns.{ours}', NONE)}."
        if other_half and "frame" in chosen.get(ours, ""):
            yield f"{chosen[ours]!r} counts frames. Add a column {ours} in seconds. {without}"
        elif ours not in given and chosen.get(ours, ours) != ours and (odd := _misfit(table, ours, chosen)):
            yield f"{chosen[ours]!r} is named like the {ours}, yet holds {odd!r}. Mend that. {without}"
        elif ours in settled:
            continue
        elif names:
            usable = [n for n in names if (n in splits if ours == "split" else "frame" not in n)]
            form = "of train, val and test" if ours == "split" else "in seconds"
            use = f"give {setting(f'columns.{ours}', usable[0])}" if usable else f"add a column {ours} {form}"
            yield f"{(usable or names)[0]!r} looks like the {ours}. To use it, {use}. {without}"
        elif other_half in chosen and any(table.column(chosen[other_half])):
            yield (
                f"{chosen[other_half]!r} is half a span. Add a column {ours}, or name it in dataset.columns."
                f"{ours}. If each clip has its file's {ours}, give {setting(f'columns.{ours}', NONE)}."
            )
