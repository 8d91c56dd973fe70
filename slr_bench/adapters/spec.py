"""All that the suite knows of a dataset. Each adapter states its own in `SPECS`, by name."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

OUR_LICENCE = "MIT, as slr-bench, which makes it"


class Download(NamedTuple):
    url: str
    file: str  # a ZIP or .tar.gz archive is unpacked
    by_hand: str  # where else to get the file
    afterwards: str = ""
    check: Callable[[Path], str | None] | None = None  # a fault of the whole file, if it is no archive
    more: Sequence["Download"] = ()  # the other files, where there are several


@dataclass(frozen=True)
class DatasetSpec:
    # Given those of `root`, `view`, `keypoints`, `pattern` and `columns` that it takes, it returns a Listing
    # or simply the clips.
    list_clips: Callable[..., Any]
    # Datasets of a family have stable ids: an id is the same clip in all of them, and on every copy.
    # A user's dataset has none, because its ids are file names, which other data may have too.
    family: str = ""
    licence: str = ""
    citation: str = ""
    bibtex: str = ""
    downloads: Mapping[str, Download] = field(default_factory=dict)  # by name; the first is the usual one
    no_download: str = ""  # how to get the data by hand, into the folder {to}
    synthetic: bool = False
    table_columns: tuple[str, ...] = ()  # tell its own table, when that is given to dataset=csv
    wer_rules: str = ""  # where the makers count WER in their own way, its name in `results.word_errors`
