"""`slr-bench cache`."""

import shutil
from collections.abc import Sequence

from slr_bench.errors import InputError
from slr_bench.storage import cache_dir


def cache(arguments: Sequence[str]) -> None:
    if {"-h", "--help"} & set(arguments):
        print("usage: slr-bench cache [-m] OVERRIDES | --show | --clear\n\nOVERRIDES are those of train.")
        return
    if {"--show", "--clear"} & set(arguments):
        if len(arguments) > 1:
            raise InputError("--show and --clear concern the whole cache. Give one of them alone.")
    elif not _build(arguments):
        return
    for name in ("frames", "keypoints", "tracks"):
        root = cache_dir(name)
        if "--clear" in arguments:
            shutil.rmtree(root)
        print(f"Cache of {name}: {root}")
        for folder in sorted(root.glob("*/")):
            sizes = [path.stat().st_size for path in folder.glob("*/[!.]*")]
            print(f"  {folder.name}: {len(sizes):,} clips, {sum(sizes) / 1e6:,.1f} MB")
        if not any(root.glob("*/")):
            print("  empty")


def _build(arguments: Sequence[str]) -> bool:
    from slr_bench.cli.composing import compose
    from slr_bench.config.settings import Settings
    from slr_bench.config.validation import validated
    from slr_bench.data.preparation import announce_absent

    jobs = [validated(Settings, job.config) for job in compose(arguments)]
    for job in {job.cache_key: job for job in jobs}.values():
        announce_absent(job.fill_cache(job.dataset.load()))
    return bool(jobs)
