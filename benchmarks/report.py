"""Time a full report on made-up runs of Slovo's size: `python benchmarks/report.py [--runs 36 360]`.

`--size asl_citizen` has 33,000 test clips of 2,731 classes.
`--task ctc` or `--task translation` times runs of How2Sign's size instead.
Each report runs in a new process, so imports count. The predictions are random; only the times mean anything.
"""

import argparse
import itertools
import resource
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

import numpy as np

from slr_bench.manifest import Manifest, Sample
from slr_bench.results.describe import describe_data
from slr_bench.results.metrics import compute_metrics
from slr_bench.results.predictions import Prediction, write_predictions
from slr_bench.results.record import Cost, Data, Epoch, Record, write_record
from slr_bench.results.sentences import save_sentences

SENTENCES, VOCABULARY = {"val": 1741, "test": 2357}, 16_000
# Test clips, validation clips, classes and signers.
SIZES = {"slovo": (5100, 1500, 1001, 140), "asl_citizen": (33_000, 10_300, 2731, 52)}
GRID = list(itertools.product(["mvit_v2_s", "swin3d_l", "i3d_r50"], [16, 32, 48], [1, 2, 3, 4]))
REPORT = """
import pathlib, sys
from slr_bench.reports import write_report
write_report([pathlib.Path(sys.argv[1])], pathlib.Path(sys.argv[2]))
"""


def write_runs(folder: Path, count: int, size: str) -> None:
    """Each pass over the grid has another learning rate, so every run is a row: the slowest case."""
    test_clips, val_clips, class_count, signer_count = SIZES[size]
    rng = np.random.default_rng(0)
    classes = [f"жест {index}" for index in range(class_count)]
    signers = [rng.bytes(16).hex() for _ in range(signer_count)]
    ids = [str(uuid.UUID(bytes=rng.bytes(16))) for _ in range(test_clips + val_clips)]
    ease = rng.random(len(ids))
    for index in range(count):
        model, frames, interval = GRID[index % len(GRID)]
        skill = 0.6 - 0.008 * (index % len(GRID)) + 0.03 * rng.random()
        right = ease + rng.normal(0, 0.2, len(ids)) < skill
        ranks = np.where(right, 1, 1 + rng.geometric(0.15, len(ids))).tolist()
        slips = rng.integers(1, class_count, len(ids)).tolist()  # random guesses make the largest page
        rows = [
            Prediction(
                id=ids[clip],
                split="test" if clip < test_clips else "val",
                signer=signers[clip % signer_count],
                label=classes[clip % class_count],
                predicted=classes[(clip + (rank > 1) * slips[clip]) % class_count],
                rank=rank,
                score=ease[clip],
                seen_signer=clip % signer_count < 90,
                repeats_train=clip % 50 == 0,
            )
            for clip, rank in enumerate(ranks)
        ]
        record = Record(
            name=f"{model}-{frames}x{interval}-{index}",
            status="finished",
            config={
                "seed": 0,
                "model": {"name": model, "weights": "kinetics400"},
                "sampler": {"name": "strided", "frames": frames, "interval": interval, "views": 1},
                "recipe": {"name": "strong", "lr": (1 + index // len(GRID)) / 1e4},
            },
            command="slr-bench train",
            data=Data(
                name="made-up",
                protocol="official",
                fold=None,
                folds=1,
                disjoint_folds=False,
                fingerprint="0",
                synthetic=True,
                fps=30,
                classes=classes,
                total_classes=class_count,
                coverage={},
                absent={},
                padding=max(0, 1 - 50 / frames / interval),
            ),
            metrics={"test": compute_metrics(rows[:test_clips]), "val": compute_metrics(rows[test_clips:])},
            selected_epoch=40,
            history=[
                Epoch(
                    epoch=n,
                    train_loss=7 / n**skill,
                    lr=0,
                    val_top1=skill * n / (n + 3),
                    val_loss=1,
                    seconds=1,
                )
                for n in range(1, 51)
            ],
            cost=Cost(
                device="none",
                devices=1,
                parameters=35_000_000,
                gflops=frames * len(model) ** 3 / 100,
                latency_ms=frames,
                peak_memory_mb=500 * frames,
                train_seconds=900 * frames,
                clips_per_second=50,
                data_wait_share=0,
            ),
        )
        (folder / record.name).mkdir(parents=True)
        write_predictions(folder / record.name, rows)
        write_record(folder / record.name, record)


def write_sentence_runs(folder: Path, count: int, task: str) -> None:
    """Sentences of about 17 words, 16 to a video. Each run is a model that gets more of them wrong."""
    rng = np.random.default_rng(0)

    def words(number: int) -> list[str]:
        return [f"w{rank % VOCABULARY}" for rank in rng.zipf(1.2, number)]

    samples = tuple(
        Sample(
            f"{split}{n}",
            Path(),
            " ".join(words(rng.integers(3, 32))),
            str(n // 16 % 6),
            split,
            recording=f"{split}-video{n // 16}",
        )
        for split, size in SENTENCES.items()
        for n in range(size)
    )
    manifest = Manifest("made-up", (), samples, 24, "official", synthetic=True, target="sentence")
    for index in range(count):
        wrong = 0.3 + 0.5 * index / count
        predicted = {
            s.id: " ".join(words(1)[0] if rng.random() < wrong else word for word in s.label.split())
            for s in samples
        }
        (folder / str(index)).mkdir(parents=True)
        record = Record(
            name=str(index),
            status="finished",
            config={"model": {"name": f"model{index}"}, "task": {"name": task}},
            command="slr-bench train",
            data=describe_data(manifest, padding=0),
            metrics=save_sentences(folder / str(index), manifest, predicted, task=task),
        )
        write_record(folder / str(index), record)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, nargs="+", default=[36, 360])
    parser.add_argument("--task", choices=["ctc", "translation"])
    parser.add_argument("--size", choices=SIZES, default="slovo")
    options = parser.parse_args()
    for count in sorted(options.runs):
        with tempfile.TemporaryDirectory() as scratch:
            if options.task:
                write_sentence_runs(Path(scratch, "runs"), count, options.task)
            else:
                write_runs(Path(scratch, "runs"), count, options.size)
            before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
            command = [sys.executable, "-c", REPORT, f"{scratch}/runs", f"{scratch}/report"]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
            page = Path(scratch, "report/leaderboard.html").stat().st_size / 1e6
        cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        megabytes = after.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        times = f"{wall:.1f} s wall, {cpu:.1f} s CPU"
        print(f"{count} runs: {times}, {megabytes:.0f} MB at the peak, a page of {page:.1f} MB")


if __name__ == "__main__":
    main()
