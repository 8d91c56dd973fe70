"""Score one row: the runs that differ only in seed or fold."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, Literal, NamedTuple

import numpy as np

from slr_bench.reports.grouping import Seeds, partition
from slr_bench.reports.runs import Run
from slr_bench.reports.settings import settings_of
from slr_bench.reports.stats.clips import Clips, joined
from slr_bench.reports.stats.metrics import Metric
from slr_bench.reports.stats.sentences import Corpus, Example
from slr_bench.reports.stats.signs import Confusion, confusions
from slr_bench.reports.stats.uncertainty import Score
from slr_bench.results.record import Cost, Epoch, Part

TOO_LONG = "too long"


class Member(NamedTuple):
    """One of a row's runs."""

    name: str
    seed: Any
    fold: int | None
    score: float
    selected_epoch: int | None
    command: str
    environment: dict[str, str]
    parts: list[Part]
    history: list[Epoch]


@dataclass
class Row:
    metric: Metric
    model: str
    frames: int | None  # None without a sampler, and for sentences, which are read whole
    interval: int | None  # None for the uniform sampler too
    views: int | None
    weights: str | None
    recipe: str | None
    flags: list[str]
    padding: float | None
    seeds: int
    folds: int
    # The task's scores, and the ranking one on each of `Clips.subsets`, as fractions.
    # A score that the predictions cannot give is absent.
    scores: dict[str, Score]
    val: float | None  # None for a fusion too, as it was fitted to these clips
    seed_sd: float | None  # of the ranking score, as is fold_sd
    fold_sd: float | None
    cost: Cost | None
    signers: dict[str, Score]
    confusions: list[Confusion]
    examples: list[Example]
    too_long: list[str]  # the training sentences that any of its runs left out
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
    def score(self) -> Score:
        return self.scores[self.metric.key]

    @property
    def merit(self) -> float:
        """Higher is better, whatever the metric."""
        return self.metric.sign * self.score.value

    @property
    def fused(self) -> bool:
        return bool(self.runs[0].parts)

    @property
    def sampling(self) -> str:
        return sampling(self.frames, self.interval)

    @property
    def total_gflops(self) -> float | None:
        """For one clip, over all its views."""
        return self.cost.gflops * (self.views or 1) if self.cost else None


def sampling(frames: int | str | None, interval: int | str | None) -> str:
    if interval:
        return f"{frames or 'all'} × {interval}"
    return f"{frames} uniform" if frames else ""


def views_of(settings: Mapping[str, Any]) -> int | None:
    views = settings.get("sampler.views")
    return views and views * (2 if settings.get("pose.mirror_view") else 1)


def score_row(seeds: Seeds, texts: list[str]) -> Row:
    runs = [run for folds in seeds for run in folds]
    record, metric, clips = runs[0].record, runs[0].metric, all_test_clips(seeds)
    scorer = metric.scorer
    one_source = all(run.record.weights == record.weights for run in runs)
    settings = settings_of(record) if one_source else runs[0].settings
    # Disjoint folds are pooled into one repeat per seed; overlapping splits are each a repeat.
    repeat = np.repeat(np.arange(len(runs)), [len(run.test.id) for run in runs])
    if record.data.disjoint_folds:
        repeat //= len(seeds[0])
    scores, signers = scorer.scores(clips, repeat, texts)
    unknown = {name for run in runs for name, value in run.record.metrics["test"] if value is None}
    by_run = np.array([[scorer.value(run.test) for run in folds] for folds in seeds])
    validated = all(len(run.val.id) and not run.record.parts for run in runs)
    signs = record.task == "classification"
    frames = settings.get("sampler.frames") if signs else None
    too_long = sorted({id_ for run in runs for id_ in run.record.too_long})
    return Row(
        metric=metric,
        model=str(settings.get("model.name", record.name)),
        frames=frames,
        interval=settings.get("sampler.interval"),
        views=views_of(settings),
        weights=record.weights.name if record.weights and one_source else settings.get("model.weights"),
        recipe=settings.get("recipe.name"),
        flags=_flags(seeds, len(too_long)),
        padding=fmean(run.record.data.padding for run in runs) if frames else None,
        seeds=len(seeds),
        folds=len(seeds[0]),
        scores={name: score for name, score in scores.items() if name not in unknown},
        val=round(fmean(scorer.value(run.val) for run in runs), 10) if validated else None,
        seed_sd=_spread(seed_scores(seeds)),
        fold_sd=_spread(by_run.mean(0)),
        cost=_mean_cost(runs),
        signers=dict(sorted((texts[code], score) for code, score in signers.items() if texts[code])),
        confusions=confusions(clips, texts) if signs else [],
        examples=scorer.examples(runs[0].test, texts) if isinstance(scorer, Corpus) else [],
        too_long=too_long,
        settings=dict(sorted(settings.items())),
        runs=list(map(_member, runs)),
    )


def all_test_clips(seeds: Seeds) -> Clips:
    return joined(run.test for folds in seeds for run in folds)


def seed_scores(seeds: Seeds) -> np.ndarray:
    """The ranking score of each seed [seeds], with its folds pooled or averaged."""
    value = seeds[0][0].metric.scorer.value
    if seeds[0][0].record.data.disjoint_folds:
        return np.array([value(all_test_clips([folds])) for folds in seeds])
    return np.mean([[value(run.test) for run in folds] for folds in seeds], axis=1)


def _spread(scores: np.ndarray) -> float | None:
    return round(float(scores.std(ddof=1)), 10) if len(scores) > 1 else None


def _member(run: Run) -> Member:
    record = run.record
    facts = record.selected_epoch, record.command, record.environment, record.parts, record.history
    return Member(record.name, run.seed, record.data.fold, run.metric.scorer.value(run.test), *facts)


def _flags(seeds: Seeds, too_long: int) -> list[str]:
    folds = seeds[0]
    data, settings = folds[0].record.data, folds[0].settings
    flags = {
        "synthetic": data.synthetic,
        "pseudo-glosses": data.target == "pseudo_glosses",
        "partial data": any(run.record.data.partial for run in folds),
        f"{len(folds)} of {data.folds} folds": len(folds) < data.folds,
        "shared clips": any(run.rescored for run in folds),
        "imported": "imported" in settings,
        f"{too_long:,} {TOO_LONG}": too_long > 0,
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
