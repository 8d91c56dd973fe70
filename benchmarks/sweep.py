"""Time a 12-run sweep of mini models from a cold cache, beside the same sweep on decord with no cache."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path

import numpy as np

from slr_bench import cli
from slr_bench.video.cache import FrameStore
from slr_bench.video.packing import Frames
from slr_bench.video.probing import probe_videos

CLIPS = 40
SWEEP = "experiment=quickstart dataset=csv trainer.epochs=5".split()


def open_with_decord(store, sample):
    """The usual way, which is quicker than `reader=decord`: no checks, a reduced size, only chosen frames."""
    import decord

    side, (width, height) = store.framing.side, map(int, sample.path.stem.split("_")[1:])
    size = (
        {"width": side, "height": side}
        if width > height
        else {"width": side * width // height, "height": side}
    )
    video = decord.VideoReader(str(sample.path), num_threads=1, **size)
    return Frames(np.arange(len(video) + 1) / video.get_avg_fps(), lambda index, rows: video[index].asnumpy())


if os.environ.get("CONTENDER") == "decord":  # each job's process imports this file again
    FrameStore.open, FrameStore.prepare = open_with_decord, lambda store, samples: {}


def write_dataset(real, folder):
    """Distinct copies of the real HD videos. Their labels are arbitrary: only the time is of interest."""
    patterns = ("slovo/untrimmed/*.mp4", "lsa64/*/*.mp4", "wlasl_originals/videos/*.mp4")
    found = probe_videos(path for pattern in patterns for path in real.glob(pattern))
    videos = sorted(path for path, info in found.items() if info.height >= 1080)
    rows = ["path,label,split"]
    for number, source, split in zip(range(CLIPS), cycle(videos), cycle(["train"] * 3 + ["val", "test"])):
        name = f"{number}_{found[source].width}_{found[source].height}.mp4"
        with Path(shutil.copyfile(source, folder / name)).open("ab") as file:
            file.write((12).to_bytes(4) + b"free" + number.to_bytes(4))  # or copies would share a cache file
        rows.append(f"{name},class{number % 4},{split}")
    (folder / "clips.csv").write_text("\n".join(rows))
    return folder / "clips.csv"


def main():
    if not os.environ.get("SLR_BENCH_REAL_DATA"):
        print("The sweep is not timed: SLR_BENCH_REAL_DATA is not set.")
        return
    seconds = {}
    with tempfile.TemporaryDirectory() as scratch:
        table = write_dataset(Path(os.environ["SLR_BENCH_REAL_DATA"]), Path(scratch))
        for name in ("slr-bench", "decord"):
            own, began = Path(scratch) / name, time.perf_counter()
            subprocess.run(
                [sys.executable, __file__, "train", *SWEEP, f"dataset.root={table}", f"output={own}"],
                env={**os.environ, "SLR_BENCH_CACHE": str(own / "cache"), "CONTENDER": name},
                check=True,
                stdout=subprocess.DEVNULL,
            )
            seconds[name] = time.perf_counter() - began
            print(f"{name}: {seconds[name]:.0f} s, {seconds[name] / seconds['slr-bench']:.1f}x", flush=True)


if __name__ == "__main__":
    cli.main() if "CONTENDER" in os.environ else main()
