import itertools
import zlib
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
from slr_bench.results.scores import save_scores
from slr_bench.results.sentences import save_sentences
from slr_bench.runs.fusing import fuse_runs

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

    def scored(self, model, skill=2.0, *, manifest=None, seed=0, scale=1, config=(), **fields):
        """A run with scores.npz: noise of its own, with `skill` (or `skill[split]`) added to the label."""
        manifest = manifest or self.manifest()
        rng = np.random.default_rng([zlib.crc32(model.encode()), seed])
        scores = {}
        for s in manifest.samples:
            lift = skill.get(s.split, 0) if isinstance(skill, dict) else skill
            noise = dict(zip(sorted(manifest.classes), rng.normal(size=len(manifest.classes)), strict=True))
            scores[s.id] = scale * np.array([noise[c] + lift * (c == s.label) for c in manifest.classes])
        config = {"seed": seed, "model": {"name": model}, **dict(config)}
        return self._write(
            manifest, config, lambda folder: save_scores(folder, manifest, scores, temperature=None), fields
        )

    @staticmethod
    def sentences(count=60, per_video=4, target="glosses", test=None, **fields):
        """Sentence n is from video n // per_video, whose signer is its number mod 3."""
        rng, words = np.random.default_rng(0), [f"word{n}" for n in range(40)]
        splits = ["test" if test is None or n in test else "val" for n in range(count)]
        samples = tuple(
            Sample(
                f"{n:05}",
                Path(),
                " ".join(rng.choice(words, rng.integers(4, 12))),
                f"s{n // per_video % 3}",
                split,
                recording=f"video{n // per_video}",
            )
            for n, split in enumerate(splits + ["val"] * 8 + ["train"] * 8)
        )
        fields = {"name": "how2sign", "protocol": "official"} | fields
        return Manifest(classes=(), samples=samples, fps=25, target=target, **fields)

    def add_sentences(self, task, errors, *, manifest=None, model="net", seed=0, interval=3, **fields):
        """`errors` is the chance that a word is changed, dropped or doubled, or gives the output."""
        manifest = manifest or self.sentences(target="glosses" if task == "ctc" else "sentence")
        rng = np.random.default_rng([zlib.crc32(model.encode()), seed, interval])

        def write(sample):
            if callable(errors):
                return errors(sample)
            words = sample.label.split()
            slips = rng.integers(3, size=len(words)) + 1
            slips[rng.random(len(words)) >= errors] = 0
            return " ".join(
                " ".join([w, "other", "", f"{w} {w}"][n] for w, n in zip(words, slips, strict=True)).split()
            )

        predicted = {sample.id: write(sample) for sample in manifest.samples}
        config = {
            "seed": seed,
            "model": {"name": model},
            "task": {"name": task},
            "sampler": {"name": "whole", "interval": interval, "frames": 8},
        }
        history = [
            Epoch(epoch=n, train_loss=1 / n, lr=0, val_top1=None, val_loss=1, seconds=1).model_copy(
                update={"val_wer": 1 / n} if task == "ctc" else {"val_bleu4": 20.0 * n}
            )
            for n in (1, 2, 3)
        ]
        fields = {"history": history, "selected_epoch": 3} | fields
        return self._write(
            manifest, config, lambda folder: save_sentences(folder, manifest, predicted, task=task), fields
        )

    def _write(self, manifest, config, save, fields):
        name = f"{manifest.name}-{config['model']['name']}-{next(self.numbers):03}"
        folder = self.folder / name.replace("/", "")
        folder.mkdir(parents=True)
        defaults = {"name": name, "status": "finished", "command": "", "cost": self.cost()}
        config["dataset"] = {"name": manifest.name, "fold": manifest.fold, "fps": 25}
        data = describe_data(manifest, padding=0)
        write_record(folder, Record(config=config, data=data, metrics=save(folder), **defaults | fields))
        return folder

    @staticmethod
    def fold(number, folds=3, **fields):
        """Of 120 clips, the fold tests one part and validates on the rest."""
        test = range(number, 120, folds)
        val = [n for n in range(120) if n not in test]
        fields = {"protocol": "signer_folds", "disjoint_folds": True} | fields
        return Runs.manifest(test=test, val=val, fold=number, folds=folds, **fields)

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


@pytest.fixture(scope="session")
def mixed(tmp_path_factory):
    """A report of all three tasks, with a fusion, and with a translation whose outputs are markup."""
    runs = Runs(tmp_path_factory.mktemp("mixed") / "runs")
    fuse_runs([runs.scored("a"), runs.scored("b")])
    glosses = runs.sentences(target="pseudo_glosses")
    runs.add_sentences("ctc", 0.2, manifest=glosses, model="good", too_long=["00068", "00069"])
    runs.add_sentences("ctc", 0.6, manifest=glosses, model="bad")
    runs.add_sentences("translation", lambda sample: f"{sample.label} {AWKWARD[0]}")
    write_report([runs.folder], runs.folder.parent / "report")
    return runs.folder.parent / "report"
