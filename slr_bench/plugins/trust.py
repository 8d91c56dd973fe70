"""Consent before the code that a stored run names is imported."""

import getpass
from pathlib import Path

from slr_bench.errors import InputError
from slr_bench.plugins.building import TARGET, Code, code_in
from slr_bench.plugins.revisions import revision_of
from slr_bench.storage import cache_path, value_digest, writing_cache


def _mark(folder: Path, code: Code) -> Path:
    """The arguments count too, since they can make a harmless function do harm."""
    return cache_path("trusted") / value_digest([getpass.getuser(), str(folder.resolve()), code])[:32]


def remember_as_own(folder: Path, config: object) -> None:
    """The user named this code themselves, for the run in this folder."""
    for code in code_in(config):
        with writing_cache(cache_path("trusted")):
            _mark(folder, code).touch()


def carry_trust(source: Path, copy: Path, stored: object) -> None:
    """A copy of a model is trusted with the code that its source was, and with no other."""
    for code in code_in(stored):
        if _mark(source, code).exists():
            with writing_cache(cache_path("trusted")):
                _mark(copy, code).touch()


def require_trust(folder: Path, stored: object, *, trust_code: bool) -> None:
    """Call this before anything that `stored`, read from `folder`, names is imported."""
    if trust_code:
        return
    if strange := [code[TARGET] for code in code_in(stored) if not _mark(folder, code).exists()]:
        raise InputError(
            f"{folder} names code that would be imported and run: {', '.join(map(repr, strange))}. If you "
            "trust the run and have that code, add --trust-code (in Python, trust_code=True). "
            "An export of the run needs neither."
        )


def require_unchanged(folder: Path, stored: object, revision: str | None, *, trust_code: bool) -> None:
    """Edited code may take the same weights without complaint, and compute something else."""
    if not trust_code and revision_of(stored) != revision:
        names = ", ".join(code[TARGET] for code in code_in(stored))
        raise InputError(
            f"{folder} was trained with other code than {names} has now. Restore that code (result.json "
            "names the commit), or add --trust-code (in Python, trust_code=True) to use it as it is."
        )
