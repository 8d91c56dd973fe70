"""What a dataset holds: its samples, classes and splits, and what is absent from this copy."""

from slr_bench.manifest.grouping import repeats
from slr_bench.manifest.samples import SPLITS, Absent, Coverage, History, Manifest, Sample, Split, Target

__all__ = ["SPLITS", "Absent", "Coverage", "History", "Manifest", "Sample", "Split", "Target", "repeats"]
