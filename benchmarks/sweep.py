"""Time a 12-run sweep of the mini models from a cold cache, beside one that decodes with decord every epoch."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path

CLIPS = 40
SWEEP = "experiment=quickstart dataset=csv trainer.epochs=5".split()
CONTENDERS = {"slr-bench": [], "decord every epoch": ["reader=decord", "cache.enabled=false"]}


def write_dataset(real, folder):
    """Distinct copies of the real HD videos. Their labels are arbitrary: only the time is of interest."""
    from slr_bench.video.probing import probe_videos

    patterns = ("slovo/untrimmed/*.mp4", "lsa64/*/*.mp4", "wlasl_originals/videos/*.mp4")
    found = probe_videos(path for pattern in patterns for path in real.glob(pattern))
    videos = sorted(path for path, info in found.items() if info.height >= 1080)
    rows = ["path,label,split"]
    for number, source, split in zip(range(CLIPS), cycle(videos), cycle(["train"] * 3 + ["val", "test"])):
        with Path(shutil.copyfile(source, folder / f"{number}.mp4")).open("ab") as file:
            file.write((12).to_bytes(4) + b"free" + number.to_bytes(4))  # or copies would share a cache file
        rows.append(f"{number}.mp4,class{number % 4},{split}")
    (folder / "clips.csv").write_text("\n".join(rows))
    return folder / "clips.csv"


def main():
    if not os.environ.get("SLR_BENCH_REAL_DATA"):
        print("The sweep is not timed: SLR_BENCH_REAL_DATA is not set.")
        return
    seconds = {}
    with tempfile.TemporaryDirectory() as scratch:
        table = write_dataset(Path(os.environ["SLR_BENCH_REAL_DATA"]), Path(scratch))
        for name, overrides in CONTENDERS.items():
            own, began = Path(scratch) / name, time.perf_counter()
            subprocess.run(
                [
                    sys.executable,
                    "-m",
                    "slr_bench",
                    "train",
                    *SWEEP,
                    *overrides,
                    f"dataset.root={table}",
                    f"output={own}",
                ],
                env={**os.environ, "SLR_BENCH_CACHE": str(own / "cache")},
                check=True,
                stdout=subprocess.DEVNULL,
            )
            seconds[name] = time.perf_counter() - began
            print(f"{name}: {seconds[name]:.0f} s, {seconds[name] / seconds['slr-bench']:.1f}x", flush=True)


if __name__ == "__main__":
    main()
