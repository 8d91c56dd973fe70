"""Training a model whose image encoder is frozen, from the token cache and not from pixels."""

from functools import cache
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn

from slr_bench.console import progress_bar
from slr_bench.data.batches import ClipFeed
from slr_bench.data.crop_preprocessing import rows
from slr_bench.manifest import Sample
from slr_bench.models import Model
from slr_bench.models.backbones.crops import HandCrops
from slr_bench.models.inputs import PLACES, CropInput
from slr_bench.results.record import Record
from slr_bench.runs.fitting import Fitting, Lesson
from slr_bench.runs.method import Estimate, Job, Once, Turn
from slr_bench.runs.scoring import Scorer
from slr_bench.runs.training import Training
from slr_bench.sampling import evenly_spaced
from slr_bench.training.hardware import Hardware
from slr_bench.training.tokens import TokenStore

_FITTED_CLIPS = 400  # of the training clips, give the tokens' principal components


class CachedTraining(Training):
    """The saved model is whole, and is evaluated, exported and served from pixels like any other."""

    def estimate(self, job: Job, epochs_done: int, once: Once) -> Estimate | None:  # type: ignore[override]
        return None  # it depends on what is cached

    def run(self, job: Job, record: Record, hardware: Hardware, turn: Turn) -> None:
        fitting = Fitting if self.settings.trainer.probe else _CachedFitting  # a probe keeps its own features
        fitting(job, record, hardware, turn).complete()


class _Learner(nn.Module):
    """A model's parts after the frozen encoder. They are the model's own, and not copies."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        encoder = cast(HandCrops, model.encoder)
        # A checkpoint must hold the components too: another machine may find them with other signs.
        self.components, self.signs, self.head = encoder.components, encoder.signs, model.head

    def forward(self, clips: Tensor) -> Tensor:
        return self.head(self.signs(clips[..., :PLACES], clips[..., PLACES:]))


class _CachedScorer(Scorer):
    def score(
        self, network: Any, outputs: list[str], record: Record, temperature: float | None = None
    ) -> float | None:
        return super().score(_Learner(network), outputs, record, temperature)


class _CachedFitting(Fitting):
    def __init__(self, job: Job, record: Record, hardware: Hardware, turn: Turn) -> None:
        super().__init__(job, record, hardware, turn)
        settings, inputs, origin = job.settings, job.inputs, self.model.origin
        self._encoder = cast(HandCrops, self.model.encoder)
        self._tokens = TokenStore(
            inputs.store,
            self._encoder.patches,
            cast(CropInput, self.model.normalize).pictures,
            [self._encoder.patches.name, origin.mean, origin.std],
        )
        splits = [split for split in settings.trainer.splits if split != "train" or not self.trained]
        with progress_bar(show=turn.show_progress and hardware.leads) as progress:
            fresh = self._tokens.uncached([s for s in job.manifest.samples if s.split in splits])
            if fresh:
                self._say(f"encoding the crops of {len(fresh):,} clips, once for all runs")
            for sample in progress.track(fresh[hardware.rank :: hardware.ranks], description="Encoding"):
                self._tokens.open(sample)
        rows_of = cache(self._rows)  # at first use, and so after a checkpoint has been read
        size = min(settings.trainer.batch_size, settings.trainer.micro_batch_size or 2**30)
        self.scorer = _CachedScorer(job, hardware, batch_size=size, show=turn.show_progress)
        self.scorer.feed = ClipFeed(
            inputs,
            inputs.augmenter(settings.recipe, settings.seed, rows_of),
            device=hardware.device,
            workers=0,
            views=lambda sample: inputs.views_from(rows_of(sample)),
        )

    def _opened(self, sample: Sample) -> tuple[Tensor, np.ndarray]:
        return self._tokens.open(sample), self.job.inputs.store.open(sample).places

    @torch.no_grad()
    def _rows(self, sample: Sample) -> np.ndarray:
        tokens, places = self._opened(sample)
        with torch.autocast((device := self.hardware.device).type, enabled=False):
            return rows(places, self._encoder.components(tokens.to(device).float()).cpu().numpy())

    def _lesson(self) -> Lesson:
        lesson = super()._lesson()
        if not self.job.method.source.card:  # a run's layers have learnt to read its own components
            some = (lesson.train[index] for index in evenly_spaced(len(lesson.train), _FITTED_CLIPS))
            self._encoder.components.fit(
                (tokens, torch.from_numpy(np.isfinite(places[:, :, 0, 0])))
                for tokens, places in map(self._opened, some)
            )
        return lesson._replace(network=_Learner(self.model))
