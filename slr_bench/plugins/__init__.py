"""The door for users' code: a mapping with Hydra's `_target_`, whose other keys are its arguments."""

from slr_bench.plugins.building import (
    TARGET,
    Code,
    code_in,
    describe_error,
    locate,
    make,
    make_callable,
    takes,
)
from slr_bench.plugins.revisions import revision_of
from slr_bench.plugins.trust import carry_trust, remember_as_own, require_trust, require_unchanged

__all__ = [
    "TARGET",
    "Code",
    "carry_trust",
    "code_in",
    "describe_error",
    "locate",
    "make",
    "make_callable",
    "remember_as_own",
    "require_trust",
    "require_unchanged",
    "revision_of",
    "takes",
]
