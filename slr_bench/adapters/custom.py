"""What a dataset's function returns, checked and made a Listing."""

import math
import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Real
from pathlib import Path
from reprlib import repr as briefly

from slr_bench.adapters.listing import Listing, examples
from slr_bench.adapters.own_data import LABEL_COLUMNS, OTHER_COLUMNS, list_rows
from slr_bench.errors import InputError
from slr_bench.manifest import SPLITS, Sample
from slr_bench.manifest.tables import Row
from slr_bench.plugins import describe_error

_KEYS = ("path", *LABEL_COLUMNS, *OTHER_COLUMNS, "id")
_SHAPE = 'Return the clips, each as {"path": ..., "label": ...}, or for a DataFrame its to_dict("records").'


def as_listing(returned: object, function: str, root: Path | None) -> Listing:
    """Mappings and Samples are read as the rows of a table are. Their paths count from `root`."""
    if isinstance(returned, Listing):
        return _checked(returned, function)
    if not isinstance(returned, Iterable) or isinstance(returned, str | bytes | Mapping | Sample):
        raise InputError(f"{function} returned {briefly(returned)}, which is no list of clips. {_SHAPE}")
    try:
        clips = list(returned)
    except InputError:
        raise
    except Exception as error:  # a generator runs the user's code only now
        raise InputError(
            f"{function} failed ({describe_error(error)}). Mend it, or its arguments."
        ) from error
    if not clips:
        raise InputError(f"{function} returned no clip. Check dataset.root and the function's arguments.")
    rows = [_row(clip, Row(Path(function), number, {}, "clip")) for number, clip in enumerate(clips, 1)]
    used = [key for key in _KEYS if any(row.cells[key] for row in rows)]
    if not set(used) & set(LABEL_COLUMNS):
        raise InputError(f"{function} gives no clip a label, a sentence or glosses. {_SHAPE}")
    rows = [row._replace(cells={key: row.cells[key] for key in used}) for row in rows]
    folder = Path.cwd() if root is None else root if root.is_dir() else root.parent
    return list_rows(rows, folder, f"The paths that {function} gives count from {folder}.")


def _row(clip: object, row: Row) -> Row:
    if isinstance(clip, Sample):
        clip = {**clip._asdict(), "start": clip.start_seconds, "end": clip.end_seconds}
    if not isinstance(clip, Mapping):
        raise row.error(f"it is {briefly(clip)}. {_SHAPE}")
    cells = {key: _cell(clip.get(key), key, row) for key in _KEYS}
    if not cells["path"]:
        raise row.error(f"it has no path, only {', '.join(map(str, clip)) or 'an empty mapping'}. {_SHAPE}")
    return row._replace(cells=cells)


def _cell(value: object, key: str, row: Row) -> str:
    if key == "glosses" and isinstance(value, list | tuple):
        return " ".join(_cell(gloss, "a gloss", row) for gloss in value)
    if value is None or (isinstance(value, Real) and math.isnan(value)):  # pandas' empty cell
        return ""
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, str | Real):
        return str(value).strip()
    raise row.error(f"{key} is {briefly(value)}. Give text or a number.")


def _checked(listing: Listing, function: str) -> Listing:
    def error(cause: str) -> InputError:
        return InputError(f"The Listing of {function} {cause}")

    samples, classes = listing.samples, set(listing.classes)
    if not samples or not isinstance(listing.protocols, Mapping) or not listing.protocols:
        raise error("needs samples, and protocols by name. Give both, or return just the clips.")
    for sample in samples:
        typed = isinstance(sample, Sample) and isinstance(sample.path, Path) and sample.split in SPLITS
        if not (
            typed and all(isinstance(text, str) for text in (sample.id, sample.label, sample.signer or ""))
        ):
            raise error(
                f"holds {sample!r}. Give Samples, each with a Path, text for its id, label and signer, and "
                "train, val or test for its split."
            )
        if classes and sample.label not in classes:
            raise error(f"gives {sample.id!r} the label {sample.label!r}. Add that to its classes.")
    for names in (listing.classes, [sample.id for sample in samples]):
        if twice := [name for name, count in Counter(names).items() if count > 1]:
            raise error(f"names {examples(twice)} twice. Give each class and each clip a name of its own.")
    if any(sample.split != "train" and not sample.listed_split for sample in samples):
        # Protocols read `listed_split`, and would draw over a split that is stated only in `split`.
        return replace(listing, samples=[s._replace(listed_split=s.listed_split or s.split) for s in samples])
    return listing
