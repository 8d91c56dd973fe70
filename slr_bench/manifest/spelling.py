"""Names of signers and classes that are probably one name, written in two ways."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable

from slr_bench.errors import InputError

_WHOLE_NUMBER = re.compile(r"0*(\d+)(?:[.,]0+)?")
_LEADING_ZEROS = re.compile(r"(?<![\d.,])0+(?=\d)")
_BLANK = re.compile("[\u034f\u115f\u1160\u2800\u3164\ufe00-\ufe0f\uffa0]")  # unseen, yet no format characters


def plain_label(name: str) -> str:
    """Without letter case or width, invisible characters, extra spaces, or the zeros of `01` and `1.0`."""
    visible = "".join(
        c for c in _BLANK.sub("", name) if c.isspace() or unicodedata.category(c) not in ("Cf", "Cc")
    )
    text = " ".join(unicodedata.normalize("NFKC", visible).lower().split())
    return number[1] if (number := _WHOLE_NUMBER.fullmatch(text)) else text


def plain_signer(name: str) -> str:
    """As `plain_label`, and `s01` is `s1`."""
    return _LEADING_ZEROS.sub("", plain_label(name))


def alike(names: Iterable[str], plain: Callable[[str], str]) -> list[list[str]]:
    """The groups of different names with one plain form."""
    groups = defaultdict(list)
    for name in sorted(set(names)):
        groups[plain(name)].append(name)
    return [group for group in groups.values() if len(group) > 1]


def require_one_spelling(
    names: Iterable[str], plain: Callable[[str], str], *, kind: str, place: object
) -> None:
    """`kind` is "labels" or "signers"."""
    if groups := alike(names, plain):
        shown = "; ".join(" and ".join(map(_shown, group)) for group in groups[:10])
        more = f"; and {len(groups) - 10:,} more" if len(groups) > 10 else ""
        raise InputError(
            f"{place} has {kind} that may be one, written in different ways: {shown}{more}. Use one spelling "
            f"for each or, if they do differ, give dataset.distinct_{kind}=true."
        )


def _shown(name: str) -> str:
    return _BLANK.sub(lambda blank: ascii(blank[0])[1:-1], repr(name))
