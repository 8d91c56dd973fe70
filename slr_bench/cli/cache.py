"""`slr-bench cache`."""

from collections import defaultdict
from collections.abc import Sequence

from slr_bench.cli.cached_files import CLIP_CACHES, cached_files, clear
from slr_bench.errors import InputError
from slr_bench.storage import cache_path


def cache(arguments: Sequence[str]) -> None:
    if {"-h", "--help"} & set(arguments):
        print("usage: slr-bench cache [-m] OVERRIDES | --show | --clear\n\nOVERRIDES are those of train.")
        return
    if {"--show", "--clear"} & set(arguments):
        if len(arguments) > 1:
            raise InputError("--show and --clear concern the whole cache. Give one of them alone.")
    elif not _build(arguments):
        return
    if "--clear" in arguments:
        clear()
    for name in CLIP_CACHES:
        root, sizes = cache_path(name), defaultdict(list)
        for path in cached_files(name):
            if not path.name.startswith("."):
                sizes[path.relative_to(root).parts[0]].append(path.stat().st_size)
        print(f"Cache of {name}: {root}")
        for folder, clips in sizes.items():
            print(f"  {folder}: {len(clips):,} clips, {sum(clips) / 1e6:,.1f} MB")
        if not sizes:
            print("  empty")


def _build(arguments: Sequence[str]) -> bool:
    from slr_bench.cli.composing import compose
    from slr_bench.data.preparation import announce_absent, prepare_clips
    from slr_bench.runs.method import Once
    from slr_bench.runs.planning import inputs_for

    jobs, once, built = [job.settings() for job in compose(arguments)], Once(), set()
    for settings in jobs:
        manifest = once(type(settings.dataset).load, settings.dataset)
        inputs = inputs_for(settings, manifest)
        if (key := (id(manifest), inputs.cache_key)) not in built:
            built.add(key)
            announce_absent(prepare_clips(manifest, inputs))
    return bool(jobs)
