"""Time and memory of `curate`: aggregating made-up tables, and cutting rendered recordings.

    python benchmarks/curation.py [RECORDINGS ...]

Aggregating is all that `curate` does with the tables: reading them, the seven rules, and rendering its own.
No video is opened for it; each recording is given as 4 seconds of Full HD at 30 fps.
"""

import argparse
import os
import random
import resource
import sys
import tempfile
import time
import uuid
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from slr_bench.curation.building import curate
from slr_bench.curation.crowd import find_tables, read_crowd
from slr_bench.curation.documents import render_tables, summarise
from slr_bench.curation.example import write_example
from slr_bench.curation.footage import locate
from slr_bench.curation.planning import plan_clips
from slr_bench.curation.selection import Footage, select
from slr_bench.curation.settings import Rules
from slr_bench.machine import usable_cores
from slr_bench.results.predictions import render_table
from slr_bench.video.probing import VideoInfo


def generate(folder: Path, count: int) -> int:
    """Returns the number of rows."""
    rng = random.Random(0)
    workers = [f"{rng.getrandbits(128):032x}" for _ in range(max(20, count // 100))]

    def answers(questions: int, right: float) -> list[tuple[object, ...]]:
        return [(w, n, rng.random() < right, True) for w in workers for n in range(questions)]

    recordings, votes, spans = [], [], []
    for index in range(count):
        video, (signer, *judges) = uuid.UUID(int=rng.getrandbits(128)), rng.sample(workers, 6)
        recordings.append((video, f"жест {index // 20}", signer))
        cast = [rng.random() < 0.9 for _ in judges]
        votes += [
            (video, j, v) for j, v in zip(judges, cast if len(set(cast[:3])) > 1 else cast[:3], strict=False)
        ]
        first, last = rng.randrange(10, 30), rng.randrange(45, 110)
        spans += [(video, j, first + rng.randrange(-5, 6), last + rng.randrange(-5, 6)) for j in judges[:3]]
    asked = ("worker", "question", "answer", "expected")
    tables = {
        "recordings": (("video", "label", "signer"), recordings),
        "exam": (asked, answers(20, 0.96)),
        "controls": (asked, answers(30, 0.99)),
        "votes": (("video", "worker", "vote"), votes),
        "spans": (("video", "worker", "first_frame", "last_frame"), spans),
    }
    for name, (header, rows) in tables.items():
        (folder / f"{name}.csv").write_bytes(render_table(header, rows))
    return sum(len(rows) for _, rows in tables.values())


def aggregate(folder: Path) -> str:
    start, cpu, rules = time.perf_counter(), time.process_time(), Rules()
    crowd = read_crowd(find_tables(folder), rules)
    paths = locate(crowd, {f"videos/{video}.mp4": folder for video in crowd.recordings}, folder)
    times = {frame: frame / 30 for frame in range(121)}
    footage = {v: Footage(p, VideoInfo(120, 4.0, 30.0, 1080, 1920, v, v), times) for v, p in paths.items()}
    selection = select(crowd, footage, rules)
    clips = plan_clips(selection.signs, rules)
    summarise(crowd, selection, clips)
    render_tables(crowd, selection, {clip.name: clip for clip in clips})
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return (
        f"{time.perf_counter() - start:.1f} s ({time.process_time() - cpu:.1f} s of CPU), "
        f"peak {peak:.0f} MB, {len(clips):,} clips"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", nargs="*", type=int, default=[20_000, 200_000])
    for count in parser.parse_args().recordings:
        with (
            tempfile.TemporaryDirectory() as name,
            ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
        ):
            rows = pool.submit(generate, Path(name), count).result()
            print(f"{count:,} recordings, {rows:,} rows: {pool.submit(aggregate, Path(name)).result()}")
    with tempfile.TemporaryDirectory() as name:
        os.environ["SLR_BENCH_CACHE"] = f"{name}/cache"
        write_example(Path(name, "crowd"))
        for run in ("first run", "repeated"):
            start = time.perf_counter()
            outcome = curate(Path(name, "crowd"), Path(name, "signs"), Rules())
            seconds = time.perf_counter() - start
            print(
                f"The example on {usable_cores()} cores, {run}: {seconds:.2f} s, {outcome.written} clips cut"
            )


if __name__ == "__main__":
    main()
