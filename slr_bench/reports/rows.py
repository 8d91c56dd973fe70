"""Score one row: the runs that differ only in seed or fold."""

from collections import Counter
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, Literal, NamedTuple

import numpy as np

from slr_bench.reports.grouping import Seeds, partition
from slr_bench.reports.runs import Clips, Run
from slr_bench.reports.uncertainty import Score, estimate
from slr_bench.results.record import Cost, Epoch

CONFUSIONS = 10


class Confusion(NamedTuple):
    label: str
    predicted: str
    mistakes: int  # summed over the row's runs
    chances: int  # predictions made on clips of `label`


class Member(NamedTuple):
    """One of a row's runs."""

    name: str
    seed: Any
    fold: int | None
    top1: float
    selected_epoch: int | None
    command: str
    environment: dict[str, str]
    history: list[Epoch]


@dataclass
class Row:
    model: str
    frames: int | None  # None for imported predictions
    interval: int | None  # None for the uniform sampler too
    views: int | None
    weights: str | None
    recipe: str | None
    flags: list[str]
    padding: float | None
    seeds: int
    folds: int
    # top1, top5, top10, mean_class_top1, and top-1 of seen_signers, unseen_signers and without_repeats;
    # a score that the predictions cannot give is absent.
    scores: dict[str, Score]
    val_top1: float | None
    seed_sd: float | None  # of top-1, as is fold_sd
    fold_sd: float | None
    cost: Cost | None
    signers: dict[str, Score]
    confusions: list[Confusion]
    settings: dict[str, Any]
    runs: list[Member]
    # The rest depends on the other rows of the table.
    rank: int = 1
    verdict: Literal["leader", "tie", "behind"] = "leader"
    p_clips: float | None = None
    p_seeds: float | None = None
    best_on_val: bool = False
    differences: list[str] = field(default_factory=list)

    @property
    def top1(self) -> Score:
        return self.scores["top1"]

    @property
    def sampling(self) -> str:
        if self.frames is None:
            return ""
        return f"{self.frames} uniform" if self.interval is None else f"{self.frames} × {self.interval}"

    @property
    def total_gflops(self) -> float | None:
        """For one clip, over all its views."""
        return self.cost.gflops * (self.views or 1) if self.cost else None


def score_row(seeds: Seeds, texts: list[str]) -> Row:
    runs = [run for folds in seeds for run in folds]
    record, settings = runs[0].record, runs[0].settings
    clips = Clips(*map(np.concatenate, zip(*(run.test for run in runs), strict=True)))
    # Disjoint folds are pooled into one repeat per seed; overlapping splits are each a repeat.
    repeat = np.repeat(np.arange(len(runs)), [len(run.test.id) for run in runs])
    if record.data.disjoint_folds:
        repeat //= len(seeds[0])
    scores, signers = _scores(clips, repeat)
    if any(run.record.metrics["test"].top5 is None for run in runs):
        del scores["top5"]
    if any(run.record.metrics["test"].top10 is None for run in runs):
        del scores["top10"]
    by_run = np.array([[_top1(run.test) for run in folds] for folds in seeds])
    frames = settings.get("sampler.frames")
    return Row(
        model=str(settings.get("model.name", record.name)),
        frames=frames,
        interval=settings.get("sampler.interval"),
        views=settings.get("sampler.views"),
        weights=record.weights.name if record.weights else settings.get("model.weights"),
        recipe=settings.get("recipe.name"),
        flags=_flags(seeds),
        padding=fmean(run.record.data.padding for run in runs) if frames else None,
        seeds=len(seeds),
        folds=len(seeds[0]),
        scores=scores,
        val_top1=round(fmean(_top1(run.val) for run in runs), 10)
        if all(len(r.val.id) for r in runs)
        else None,
        seed_sd=_spread(seed_scores(seeds)),
        fold_sd=_spread(by_run.mean(0)),
        cost=_mean_cost(runs),
        signers=dict(sorted((texts[code], score) for code, score in signers.items() if texts[code])),
        confusions=_confusions(clips, texts),
        settings=dict(sorted(settings.items())),
        runs=list(map(_member, runs)),
    )


def seed_scores(seeds: Seeds) -> np.ndarray:
    """Top-1 of each seed [seeds], with its folds pooled or averaged."""
    sizes = [len(run.test.id) for run in seeds[0]] if seeds[0][0].record.data.disjoint_folds else None
    return np.average([[_top1(run.test) for run in folds] for folds in seeds], axis=1, weights=sizes)


def hits_per_clip(seeds: Seeds) -> np.ndarray:
    """How many of the row's runs got each clip right [clips], in order of id."""
    tests = [run.test for folds in seeds for run in folds]
    _, clip = np.unique(np.concatenate([test.id for test in tests]), return_inverse=True)
    return np.bincount(clip, np.concatenate([test.rank for test in tests]) == 1).astype(np.int64)


def _scores(clips: Clips, repeat: np.ndarray) -> tuple[dict[str, Score], dict[int, Score]]:
    """The row's scores by name, and its top-1 by signer."""
    right = clips.rank == 1
    equal, everyone = np.ones(len(right)), np.zeros(len(right), int)

    def by(group: np.ndarray, hit: np.ndarray = right, weight: np.ndarray = equal) -> dict[int, Score]:
        return estimate(hit, weight=weight, clip=clips.id, repeat=repeat, group=group)

    _, label, class_size = np.unique(repeat << 32 | clips.label, return_inverse=True, return_counts=True)
    seen = by(np.nan_to_num(clips.seen_signer, nan=-1).astype(int))
    scores = {
        **{f"top{k}": by(everyone, clips.rank <= k)[0] for k in (1, 5, 10)},
        "mean_class_top1": by(everyone, weight=1 / class_size[label])[0],
        "seen_signers": seen.get(1),
        "unseen_signers": seen.get(0),
        "without_repeats": by(clips.repeats_train.astype(int)).get(0),
    }
    return {name: score for name, score in scores.items() if score}, by(clips.signer)


def _top1(clips: Clips) -> float:
    return float(np.mean(clips.rank == 1))


def _spread(scores: np.ndarray) -> float | None:
    return round(float(scores.std(ddof=1)), 10) if len(scores) > 1 else None


def _member(run: Run) -> Member:
    record = run.record
    facts = record.selected_epoch, record.command, record.environment, record.history
    return Member(record.name, run.seed, record.data.fold, _top1(run.test), *facts)


def _flags(seeds: Seeds) -> list[str]:
    folds = seeds[0]
    data, settings = folds[0].record.data, folds[0].settings
    flags = {
        "synthetic": data.synthetic,
        "partial data": any(run.record.data.partial for run in folds),
        f"{len(folds)} of {data.folds} folds": len(folds) < data.folds,
        "shared clips": any(run.rescored for run in folds),
        "imported": "imported" in settings,
    }
    return [flag for flag, applies in flags.items() if applies]


def _mean_cost(runs: list[Run]) -> Cost | None:
    """Times from different devices are never averaged: the device with the most runs speaks for the row."""
    costs = [run.record.cost for run in runs if run.record.cost]
    if not costs:
        return None
    costs = max(partition(costs, lambda cost: (cost.device, cost.devices)), key=len)
    measured = [name for name, value in costs[0] if isinstance(value, float)]
    return costs[0].model_copy(
        update={name: fmean(getattr(cost, name) for cost in costs) for name in measured}
    )


def _confusions(clips: Clips, texts: list[str]) -> list[Confusion]:
    wrong = clips.rank > 1
    pairs = Counter(zip(clips.label[wrong].tolist(), clips.predicted[wrong].tolist(), strict=True))
    chances = np.bincount(clips.label).tolist()
    worst = sorted((-count, chances[a], texts[a], texts[b]) for (a, b), count in pairs.items())[:CONFUSIONS]
    return [Confusion(label, predicted, -count, total) for count, total, label, predicted in worst]
