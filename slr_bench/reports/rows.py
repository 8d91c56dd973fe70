"""Score one row: the runs that differ only in seed or fold."""

from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, Literal, NamedTuple

import numpy as np

from slr_bench.reports.grouping import Seeds
from slr_bench.reports.partition import partition
from slr_bench.reports.runs import Run
from slr_bench.reports.settings import frames_of, measured, model_name, sampling_of, settings_of, views_of
from slr_bench.reports.stats.clips import Clips, joined
from slr_bench.reports.stats.metrics import Metric
from slr_bench.reports.stats.sentences import Corpus, Example
from slr_bench.reports.stats.signs import Confusion, confusions
from slr_bench.reports.stats.uncertainty import Score
from slr_bench.results.metrics import unknown_metrics
from slr_bench.results.record import Cost, Epoch, Part, Record

TOO_LONG = "too long"
PLAIN_PRECISION = "float32"
_MANY_WITHOUT_PERSON = 0.05  # of the clips


class Member(NamedTuple):
    """One of a row's runs."""

    name: str
    label: str | None
    date: str | None
    seed: Any
    fold: int | None
    score: float
    selected_epoch: int | None
    command: str
    command_notes: list[str]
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
    labels: list[str]
    studies: list[str]  # empty unless the report has several
    precision: list[str]  # each that one of its runs states
    repeats_train: int  # scored clips that repeat one that the model was trained or selected on
    no_person: int  # clips, of any split, in whose keypoints nobody was found
    padding: float | None
    seeds: int
    folds: int
    # The task's scores, and the ranking one on each of `Clips.subsets`, as fractions.
    # A score that the predictions cannot give is absent.
    scores: dict[str, Score]
    val: float | None  # None for a fusion too, as it was fitted to these clips
    val_loss: float | None  # of the epochs that were kept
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
    # The leader is the row that the others are compared with: validation's pick, or else the highest.
    verdict: Literal["leader", "tie", "behind", "ahead"] = "leader"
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
    def imported(self) -> bool:
        return "imported" in self.settings

    @property
    def family(self) -> tuple[str, bool, bool]:
        """Equal for one model's settings. An import or a fusion is none of them, whatever it is called."""
        return self.model, self.fused, self.imported

    @property
    def sampling(self) -> str:
        return sampling_of(self.settings)

    @property
    def total_gflops(self) -> float | None:
        """For one clip, over all its views."""
        return self.cost.gflops * (self.views or 1) if self.cost and self.cost.gflops else None


def score_row(seeds: Seeds, texts: list[str]) -> Row:
    runs = [run for folds in seeds for run in folds]
    record, metric, clips = runs[0].record, runs[0].metric, all_scored_clips(seeds)
    scorer = metric.scorer
    one_source = all(run.record.weights == record.weights for run in runs)
    settings = settings_of(record) if one_source else runs[0].settings
    scores, signers = scorer.scores(clips, repeat_numbers(seeds), texts)
    unknown = {name for run in runs for name in unknown_metrics(run.record, run.split)}
    by_run = np.array([[scorer.value(run.scored) for run in folds] for folds in seeds])
    validated = all(len(run.val.id) and not run.record.parts for run in runs)
    signs = record.task == "classification"
    frames = frames_of(settings)
    too_long = sorted({id_ for run in runs for id_ in run.record.too_long})
    precision = sorted({name for run in runs if (name := run.record.environment.get("precision"))})
    repeats_train = len(np.unique(clips.id[~clips.subsets["without_repeats"]]))
    no_person = max(run.record.data.no_person for run in runs)
    return Row(
        metric=metric,
        model=last_given(runs, lambda record: record.display_name) or model_name(settings),
        frames=frames,
        interval=settings.get("sampler.interval"),
        views=views_of(settings),
        weights=record.weights.name if record.weights and one_source else settings.get("model.weights"),
        recipe=settings.get("recipe.name"),
        flags=_flags(seeds, len(too_long), precision, repeats_train, no_person),
        labels=sorted({run.record.label for run in runs if run.record.label}),
        studies=sorted({run.study for run in runs if run.study}),
        precision=precision,
        repeats_train=repeats_train,
        no_person=no_person,
        padding=fmean(run.record.data.padding for run in runs) if frames else None,
        seeds=len(seeds),
        folds=len(seeds[0]),
        scores={name: score for name, score in scores.items() if name not in unknown},
        val=round(fmean(scorer.value(run.val) for run in runs), 10) if validated else None,
        val_loss=_val_loss(runs) if validated else None,
        seed_sd=_spread(seed_scores(seeds)),
        fold_sd=_spread(by_run.mean(0)),
        cost=_mean_cost(runs),
        signers=dict(sorted((texts[code], score) for code, score in signers.items() if texts[code])),
        confusions=confusions(clips, texts) if signs else [],
        examples=scorer.examples(runs[0].scored, texts) if isinstance(scorer, Corpus) else [],
        too_long=too_long,
        settings=dict(sorted(settings.items())),
        runs=list(map(_member, runs)),
    )


def all_scored_clips(seeds: Seeds) -> Clips:
    return joined(run.scored for folds in seeds for run in folds)


def repeat_numbers(seeds: Seeds) -> np.ndarray:
    """For `all_scored_clips` [N]. A seed's disjoint folds are one repeat; overlapping splits are each one."""
    sizes = [len(run.scored.id) for folds in seeds for run in folds]
    repeat = np.repeat(np.arange(len(sizes)), sizes)
    return repeat // len(seeds[0]) if seeds[0][0].record.data.disjoint_folds else repeat


def seed_scores(seeds: Seeds) -> np.ndarray:
    """The ranking score of each seed [seeds], with its folds pooled or averaged."""
    value = seeds[0][0].metric.scorer.value
    if seeds[0][0].record.data.disjoint_folds:
        return np.array([value(all_scored_clips([folds])) for folds in seeds])
    return np.mean([[value(run.scored) for run in folds] for folds in seeds], axis=1)


def _spread(scores: np.ndarray) -> float | None:
    return round(float(scores.std(ddof=1)), 10) if len(scores) > 1 else None


def _member(run: Run) -> Member:
    record = run.record
    facts = record.selected_epoch, *run.command, record.environment, record.parts, record.history
    score = run.metric.scorer.value(run.scored)
    return Member(record.name, record.label, record.date, run.seed, record.data.fold, score, *facts)


def last_given(runs: list[Run], name_in: Callable[[Record], str | None]) -> str | None:
    named = [(run.record.date or "", name) for run in runs if (name := name_in(run.record))]
    return max(named)[1] if named else None


def _val_loss(runs: list[Run]) -> float | None:
    """Unknown for a run that was not trained in epochs, such as an evaluation."""
    losses = [
        epoch.val_loss
        for run in runs
        for epoch in run.record.history
        if epoch.epoch == run.record.selected_epoch and epoch.val_loss is not None
    ]
    return round(fmean(losses), 10) if len(losses) == len(runs) and np.isfinite(losses).all() else None


def _flags(seeds: Seeds, too_long: int, precision: list[str], repeats: int, no_person: int) -> list[str]:
    folds = seeds[0]
    data, settings = folds[0].record.data, folds[0].settings
    empty = no_person / max(sum(split.readable for split in data.coverage.values()), 1)
    overlap = data.overlap
    flags = {
        "synthetic": data.synthetic,
        "pseudo-glosses": data.target == "pseudo_glosses",
        "partial data": any(run.record.data.partial for run in folds),
        f"{len(folds)} of {data.folds} folds": len(folds) < data.folds,
        "shared clips": any(run.rescored for run in folds),
        "imported": "imported" in settings,
        f"{settings.get('corruption')} at strength {settings.get('strength')}": "strength" in settings,
        "dictionary retrieval": "retrieval" in settings,
        f"{overlap and overlap.shared} of {overlap and overlap.data_classes} classes shared": bool(overlap),
        f"{too_long:,} {TOO_LONG}": too_long > 0,
        f"{repeats:,} repeated clip" + "s" * (repeats > 1): repeats > 0,
        f"no person in {empty:.0%} of clips": empty >= _MANY_WITHOUT_PERSON,
        f"runs mix precisions: {', '.join(precision)}": len(precision) > 1,
    }
    return [flag for flag, applies in flags.items() if applies]


def _mean_cost(runs: list[Run]) -> Cost | None:
    """Times from different devices are never averaged: the device with the most runs speaks for the row."""
    costs = [measured(run.record.cost) for run in runs if run.record.cost]
    if not costs:
        return None
    costs = max(partition(costs, lambda cost: (cost.device, cost.devices)), key=len)
    means = {
        name: fmean(values)
        for name in Cost.model_fields
        if (values := [value for cost in costs if isinstance(value := getattr(cost, name), float)])
    }
    return costs[0].model_copy(update=means)
