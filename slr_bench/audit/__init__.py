"""What a dataset holds and what is wrong with it."""

from slr_bench.audit.auditing import audit_dataset

__all__ = ["audit_dataset"]
