"""Memory, time and disk of one epoch of a pose model on a generated copy with ASL Citizen's size and layout.

    python benchmarks/scale.py [--classes 2731] [--frames 16] [--keep DIR] [OVERRIDES]

Linux only, as it reads proportional set sizes (PSS), which count the pages that processes share once.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

CLASSES = 2731
SPLITS = {"train": (40_154, 35), "val": (10_304, 6), "test": (32_941, 11)}  # clips, signers


def generate(root: Path, classes: int, frames: int) -> None:
    """Each sign is a shape and a path of the hands, and each clip is that with noise."""
    for name in ("splits", "videos", "keypoints"):
        (root / name).mkdir(parents=True)
    rng = np.random.default_rng(0)
    person = rng.uniform(0.45, 0.55, (75, 3))
    person[[11, 12], 0] = 0.65, 0.35
    signs = rng.normal(0, 0.02, (classes, 1, 42, 3)) + np.linspace(
        *rng.normal(0, 0.1, (2, classes, 1, 3)), frames, axis=1
    )
    first_signer = 1
    for split, (clips, signers) in SPLITS.items():
        lines = ["Participant ID,Video file,Gloss,ASL-LEX Code"]
        for number in range(clips * classes // CLASSES):
            sign, points = number % classes, person + rng.normal(0, 0.005, (frames, 75, 3))
            points[:, 33:] += signs[sign] + rng.normal(0, 0.02, (42, 3))
            name = f"{rng.integers(10**16)}-SIGN{sign}"
            np.savez(
                root / f"keypoints/{name}.npz", landmarks=points.astype(np.float16), fps=30, aspect=4 / 3
            )
            lines.append(f"P{first_signer + rng.integers(signers)},{name}.mp4,SIGN{sign},A_01_{sign:03}")
        (root / f"splits/{split}.csv").write_text("\n".join(lines) + "\n")
        first_signer += signers


def memory_mb(pid: int) -> dict[str, float]:
    text = "".join(Path(f"/proc/{pid}/{name}").read_text() for name in ("smaps_rollup", "status"))
    return {name: int(kb) * 1024 / 1e6 for name, kb in re.findall(r"^(\w+):\s+(\d+) kB", text, re.MULTILINE)}


def measure(command: list[str], cache: Path) -> dict[str, object]:
    """Peaks are sampled each second, so each process's exact peak of resident memory is given beside them.

    Other programs that use the same libraries lower the PSS. `alone` counts those pages in full, once.
    """
    child = subprocess.Popen(command, env=os.environ | {"SLR_BENCH_CACHE": str(cache)})
    together, alone, peaks, top = 0.0, 0.0, dict[int, dict[str, float]](), psutil.Process(child.pid)
    while child.poll() is None:
        now = []
        for process in [top, *top.children(recursive=True)]:
            with suppress(psutil.Error, OSError, KeyError, ValueError):  # it has just ended
                own = memory_mb(process.pid)
                peaks[process.pid] = {
                    "depth": [process, *process.parents()].index(top),
                    "pss_mb": max(round(own["Pss"]), peaks.get(process.pid, {}).get("pss_mb", 0)),
                    "rss_mb": round(own["VmHWM"]),
                    "cpu_seconds": round(sum(process.cpu_times()[:2])),
                }
                now.append(own)
        files = max((own["RssFile"] for own in now), default=0)
        together = max(together, sum(own["Pss"] for own in now))
        alone = max(alone, files + sum(own["Pss"] - own["Pss_File"] for own in now))
        time.sleep(1)
    if child.returncode:
        sys.exit(child.returncode)
    return {"peak_pss_mb": round(together), "alone_mb": round(alone), "processes": list(peaks.values())}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--classes", type=int, default=CLASSES, help="the clips shrink in proportion")
    parser.add_argument("--frames", type=int, default=16, help="of each clip")
    parser.add_argument("--keep", type=Path, help="keep the data, the cache and the run here")
    options, overrides = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        root, output = folder / "ASL_Citizen", Path(tempfile.mkdtemp(prefix="runs-", dir=folder))
        if not root.exists():
            generate(root, options.classes, options.frames)
        command = [sys.executable, "-m", "slr_bench", "train", "dataset=asl_citizen", "model=pose_conv"]
        command += [f"dataset.root={root}", f"dataset.keypoints={root / 'keypoints'}", f"output={output}"]
        figures = measure([*command, "trainer.epochs=1", *overrides], folder / "cache")
        (scores,) = output.glob("*/scores.npz")
        figures["files_mb"] = {
            file.name: round(file.stat().st_size / 1e6, 1) for file in scores.parent.iterdir()
        }
        print(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
