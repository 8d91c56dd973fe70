"""Each dataset's files, as people have them, turned into a Manifest."""

from slr_bench.adapters.loading import load_manifest

__all__ = ["load_manifest"]
