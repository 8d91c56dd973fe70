"""Scoring a job's validation and test clips with a network, and what that network costs."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

from slr_bench.console import console
from slr_bench.data.batches import ClipFeed
from slr_bench.data.corruptions import Corruption
from slr_bench.manifest import Sample
from slr_bench.models import Model
from slr_bench.results.record import Cost, Record
from slr_bench.results.scores import save_scores, temperature_on_val
from slr_bench.results.sentences import save_sentences
from slr_bench.results.spooling import spooled
from slr_bench.runs.method import Job
from slr_bench.runs.outputs import make_task
from slr_bench.training.cost import latency_ms, peak_memory_mb
from slr_bench.training.hardware import Hardware
from slr_bench.training.scoring import infer

Output = TypeVar("Output")


class Scorer:
    """`batch_size` clips are scored in one pass."""

    def __init__(self, job: Job, hardware: Hardware, *, batch_size: int, show: bool) -> None:
        self._job, self._hardware, self.batch_size, self._show = job, hardware, batch_size, show
        settings, spare_cores = job.settings, 0 if hardware.device.type == "cpu" else hardware.cores - 1
        spoilt = Corruption(settings.corruption, settings.strength or 0) if settings.corruption else None
        self.feed = ClipFeed(
            job.inputs,
            job.method.augmenter(job),
            device=hardware.device,
            workers=min(spare_cores, 8) if settings.trainer.workers is None else settings.trainer.workers,
            views=partial(spoilt.views, job.inputs) if spoilt else None,
        )

    def infer(
        self, answer: Callable[[Any, Sequence[Sample]], Sequence[Output]], samples: Sequence[Sample]
    ) -> Iterator[Output]:
        show = self._show and self._hardware.leads
        return infer(
            answer, samples, feed=self.feed, hardware=self._hardware, batch_size=self.batch_size, show=show
        )

    def score(
        self, network: Any, outputs: list[str], record: Record, temperature: float | None = None
    ) -> float | None:
        """The only place where test clips meet a network. A training run fits and returns its temperature."""
        job, manifest, task = self._job, self._job.manifest, self._job.settings.task
        answer = partial(make_task(job.settings, outputs, beam=task.beam).answer, network)
        splits = [split for split in job.settings.trainer.splits if split != "train"]
        answers = (
            (sample.id, output)
            for samples in filter(None, map(manifest.split, splits))
            for sample, output in zip(samples, self.infer(answer, samples), strict=True)
        )
        if not self._hardware.leads:
            deque(answers, 0)  # it only does its share
            return None
        if task.name == "classification":
            with spooled(answers, job.folder) as scores:
                temperature = temperature_on_val(manifest, scores) if job.method.trains else temperature
                record.metrics = save_scores(
                    job.folder, manifest, scores, temperature=temperature, splits=splits
                )
        else:
            texts = {clip: written.text for clip, written in answers}
            record.metrics = save_sentences(job.folder, manifest, texts, task=task.name, splits=splits)
        return temperature


def cost_of(model: Model, hardware: Hardware) -> Cost:
    """Of scoring alone. Nothing that only describes a model may cost its run."""

    def measured(what: str, measure: Callable[[], float]) -> float | None:
        try:
            return measure() if model.task == "classification" else None  # a sentence has no set length
        except Exception as error:
            cause = str(error).partition("\n")[0]
            console.print(f"The {what} of {model.name} are left blank ({type(error).__name__}: {cause}).")
            return None

    return Cost(
        device=hardware.name,
        devices=hardware.ranks,
        parameters=sum(parameter.numel() for parameter in model.parameters()),
        peak_memory_mb=peak_memory_mb(hardware),
        gflops=measured("FLOPs", lambda: model.multiply_adds() / 1e9),
        latency_ms=measured("timings", lambda: latency_ms(model, hardware)),
        **dict.fromkeys(("train_seconds", "clips_per_second", "data_wait_share"), 0),
    )
