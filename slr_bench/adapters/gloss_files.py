"""Glosses that come apart from their dataset: a table, or ELAN files."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from slr_bench.adapters.elan import elan_glosses, name_key
from slr_bench.adapters.listing import Listing, examples
from slr_bench.errors import InputError
from slr_bench.manifest import Sample
from slr_bench.manifest.tables import Row, composed, read_table


def with_glosses(listing: Listing, path: Path, tiers: str | None = None) -> Listing:
    """The listing with the glosses in `path` in place of its own."""
    remarks: list[str] = []
    if path.is_dir() or path.suffix.lower() == ".eaf":
        glosses, unused, remarks = elan_glosses(path, listing.uncut or listing.samples, tiers)
        naming = (
            "Link each ELAN file to its video or name it as the video is named, and keep that video's times."
        )
    else:
        glosses, unused = _from_table(path, listing.samples, listing.id_column)
        naming = f"Its {listing.id_column} column must hold ids such as {listing.samples[0].id!r}."
    if not any(glosses.values()):
        raise InputError(f"{path} has glosses for none of the dataset's clips. {naming}")
    notes = [
        f"{path.name} has glosses for {sum(map(bool, glosses.values())):,} of {len(listing.samples):,} clips."
    ]
    if unused:
        notes.append(f"{len(unused):,} names in {path.name} match no clip: {examples(unused)}")
    return replace(listing, glosses=glosses, notes=(*listing.notes, *notes, *remarks))


def _from_table(path: Path, samples: Sequence[Sample], column: str) -> tuple[dict[str, str], list[str]]:
    """(id -> glosses, the names that match no clip)"""
    rows: dict[str, Row] = {}
    for row in read_table(path, (column,), ("glosses", "gloss")):
        if len(row.cells) != 2:
            raise InputError(f"{path} needs one column named glosses, beside {column}. Mend its header.")
        earlier = rows.setdefault(name_key(row.cells[column]), row)
        if _text(earlier) != _text(row):
            raise row.error(f"its {column} is also on line {earlier.line}. Put a clip's glosses in one cell.")
    keys = {sample.id: name_key(sample.id) for sample in samples}
    known = set(keys.values())
    unused = [row.cells[column] for key, row in rows.items() if key not in known]
    return {clip_id: _text(rows[key]) for clip_id, key in keys.items() if key in rows}, unused


def _text(row: Row) -> str:
    return composed(row.cells.get("glosses") or row.cells.get("gloss", ""))
