"""`dataset.pattern`: where the label, the signer and the split stand in a clip's path."""

import re

from slr_bench.adapters.listing import SPLIT_NAMES
from slr_bench.errors import InputError
from slr_bench.manifest.tables import composed

SPLIT_WORD = f"(?i:(?<![a-z])(?:{'|'.join(sorted(SPLIT_NAMES, key=len, reverse=True))}))"
# The label takes all that the rest leaves it, so that `{label}_*` reads thank_you_3 as thank_you.
_FIELDS = {"{label}": "[^/]+", "{signer}": "[^/]+?", "{split}": SPLIT_WORD}
_WILDCARDS = {"**/": "(?:[^/]+/)*", "*": "[^/]*?", "#": "(?<![0-9])[0-9]+"}
_TOKEN = re.compile(r"(\{[^{}]*\}|\*\*/|[*#{}])")
SYNTAX = "A pattern holds {label}, and may hold {signer}, {split}, * for any text and # for a number."


def compile_pattern(pattern: str) -> re.Pattern[str]:
    """To be matched against a whole path with forward slashes. Its groups are named as the fields."""
    tokens = _TOKEN.split(composed(pattern).replace("\\", "/").removeprefix("./").strip("/"))
    wrong = [token for token in tokens[1::2] if token not in _FIELDS | _WILDCARDS]
    if wrong or "{label}" not in tokens:
        fault = f"holds {wrong[0]}" if wrong else "has no {label}"
        raise InputError(f"dataset.pattern is {pattern!r}, which {fault}. {SYNTAX}")
    parts = []
    for index, token in enumerate(tokens):
        if token in _FIELDS:
            name = token[1:-1]
            parts.append(f"(?P={name})" if token in tokens[:index] else f"(?P<{name}>{_FIELDS[token]})")
        else:
            parts.append(_WILDCARDS.get(token) or re.escape(token))
    return re.compile("".join(parts))
