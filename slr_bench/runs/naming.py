"""A run's name: a few words for people, and a digest of all that affects its result."""

import re

from slr_bench.storage import value_digest

_LONGEST_WORD = 60


def run_name(*words: str, identity: object, digits: int = 10) -> str:
    """Usable as a folder's name on any system, whatever the words hold."""
    parts = (re.sub(r"[^\w.-]+", "_", word).strip("_.")[:_LONGEST_WORD] for word in words)
    return "-".join([*filter(None, parts), value_digest(identity)[:digits]])
