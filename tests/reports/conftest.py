import itertools
from pathlib import Path

import numpy as np
import pytest

from slr_bench.manifest import Manifest, Sample
from slr_bench.reports import write_report
from slr_bench.reports.board import build_board
from slr_bench.reports.runs import load_runs
from slr_bench.results.describe import describe_data, label_predictions
from slr_bench.results.metrics import compute_metrics
from slr_bench.results.predictions import write_predictions
from slr_bench.results.record import Cost, Epoch, Record, Weights, write_record

CLASSES = tuple(f"sign {index}" for index in range(12))
AWKWARD = ("<img src=x>", "=1+1", "50% & a_b", "$x^2$ \\input{a} |b|", "[жест](c) *d* \x1b[31m", "</script>#")


class Runs:
    """Writes made-up runs into one folder."""

    def __init__(self, folder):
        self.folder = folder
        self.numbers = itertools.count()

    @staticmethod
    def manifest(test=range(258), val=range(1000, 1040), classes=CLASSES, digest="", **fields):
        """Clip n has class n mod 12 and signer n mod 3; only signer 0 has a training clip."""
        samples = tuple(
            Sample(f"{n:05}", Path(), classes[n % len(classes)], f"s{n % 3}", split, digest=f"{digest}{n}")
            for split, clips in {"train": [3000], "val": val, "test": test}.items()
            for n in clips
        )
        return Manifest(
            classes=classes, samples=samples, fps=25, **{"name": "wlasl100", "protocol": "official"} | fields
        )

    def add(
        self, right, *, manifest=None, model="net", frames=16, interval=2, val=20, seed=0, config=(), **fields
    ):
        """A run that is right on the test clips numbered in `right`, and on the first `val` val clips."""
        manifest = manifest or self.manifest()
        classes = manifest.classes
        right = {f"{n:05}" for n in right} | {s.id for s in manifest.split("val")[:val]}
        samples = manifest.split("val") + manifest.split("test")
        ranks = [1 if s.id in right else 2 + int(s.id) % 11 % (len(classes) - 1) for s in samples]
        predicted = [
            classes[classes.index(s.label) - rank + 1] for s, rank in zip(samples, ranks, strict=True)
        ]
        rows = label_predictions(
            manifest, samples, predicted=predicted, ranks=ranks, scores=[0.5] * len(ranks)
        )
        sampler = {"name": "strided", "interval": interval} if interval else {"name": "uniform"}
        defaults = {
            "name": f"run-{next(self.numbers)}",
            "status": "finished",
            "command": f"slr-bench train model={model} sampler.frames={frames} sampler.interval={interval}",
            "weights": Weights(name="kinetics400", sha256=None, mean=(0, 0, 0), std=(1, 1, 1)),
            "history": [
                Epoch(epoch=n, train_loss=1 / n, lr=0, val_top1=n / 9, val_loss=1, seconds=1) for n in (1, 2)
            ],
            "selected_epoch": 2,
            "cost": self.cost(gflops=frames * len(model)),
        }
        record = Record(
            config={
                "seed": seed,
                "dataset": {"name": manifest.name, "fold": manifest.fold},
                "model": {"name": model},
                "sampler": sampler | {"frames": frames, "views": 1},
                "recipe": {"name": "strong"},
                **dict(config),
            },
            data=describe_data(manifest, padding=frames * (interval or 0) / 400),
            metrics={
                split: compute_metrics([row for row in rows if row.split == split])
                for split in {row.split for row in rows}
            },
            **defaults | fields,
        )
        folder = self.folder / f"folder-{next(self.numbers)}"
        folder.mkdir(parents=True)
        write_record(folder, record)
        if record.status == "finished":
            write_predictions(folder, rows)
        return folder

    @staticmethod
    def cost(**fields):
        counts = {
            "device": "Some GPU",
            "devices": 1,
            "parameters": 34_500_000,
            "gflops": 64,
            "latency_ms": 12,
        }
        rates = {"peak_memory_mb": 900, "train_seconds": 600, "clips_per_second": 9, "data_wait_share": 0}
        return Cost(**counts | rates | fields)

    def board(self, **options):
        return build_board(load_runs([self.folder]), **options)

    def rows(self, **options):
        (table,) = self.board(**options).tables
        return table.rows


@pytest.fixture
def runs(tmp_path):
    return Runs(tmp_path / "runs")


@pytest.fixture(scope="session")
def sweep(tmp_path_factory):
    """Two models on a 2 x 2 grid, a third without costs, and a failed run; its report is in ../report."""
    runs = Runs(tmp_path_factory.mktemp("sweep") / "runs")
    manifest = runs.manifest(total_classes=100)
    order = np.random.default_rng(0).permutation(258)
    grid = itertools.product(["mvit_v2_s", "i3d_r50"], [8, 32], [1, 2])
    for (model, frames, interval), right in zip(grid, [180, 170, 200, 197, 20, 100, 120, 110], strict=True):
        runs.add(
            order[:right], manifest=manifest, model=model, frames=frames, interval=interval, val=right // 6
        )
    runs.add(order[:150], manifest=manifest, model="other", interval=None, cost=None)
    runs.add([], manifest=manifest, frames=48, name="too-big", status="failed", error="CUDA out of memory")
    write_report([runs.folder], runs.folder.parent / "report")
    return runs.folder.parent / "report"


@pytest.fixture(scope="session")
def awkward_report(tmp_path_factory):
    """A report in which every text that a user can choose is markup in some format; and those texts."""
    runs = Runs(tmp_path_factory.mktemp("awkward") / "runs")
    manifest = runs.manifest(classes=AWKWARD, name=AWKWARD[0], protocol=AWKWARD[2])
    for index, text in enumerate(AWKWARD):
        fields = {"manifest": manifest, "model": text, "command": text, "config": {"recipe": {"name": text}}}
        for interval in (1, 2):
            right = range(200 - 9 * index - interval)
            runs.add(
                right, interval=interval, name=f"{text}{interval}", cost=runs.cost(device=text), **fields
            )
        runs.add([], interval=3, name=text, status="failed", error=text, **fields)
    write_report([runs.folder], runs.folder.parent / "report")
    return runs.folder.parent / "report", [text.replace("\x1b", " ") for text in AWKWARD]
