"""One run, from its first step or its last checkpoint to its record. Every rank calls `execute`."""

import math
import time
from functools import partial
from typing import Any

import torch
from torch import nn

from slr_bench.console import console, progress_bar
from slr_bench.data.batches import ClipFeed, Feed, make_augmentation
from slr_bench.data.pose_preprocessing import PosePreprocessing
from slr_bench.models import Model, compile_model, create_model, save_model, tune_process
from slr_bench.results.record import Cost, Epoch, Record, Weights, write_record
from slr_bench.results.scores import save_scores, temperature_on_val
from slr_bench.results.sentences import save_sentences
from slr_bench.runs.leakage import write_seen
from slr_bench.runs.outputs import make_task
from slr_bench.runs.planning import Job, Turn
from slr_bench.tasks.classification import each_view
from slr_bench.training.checkpoints import CHECKPOINT_FILE, read_checkpoint, write_checkpoint
from slr_bench.training.cost import describe_environment, latency_ms, peak_memory_mb
from slr_bench.training.hardware import Hardware
from slr_bench.training.loop import Trainer
from slr_bench.training.optimisation import make_optimizer
from slr_bench.training.scoring import FeatureFeed, infer
from slr_bench.training.tracking import Tracker

_PIXELS_IN_A_PASS = 2 * 32 * 224 * 224


def execute(job: Job, hardware: Hardware, turn: Turn) -> None:
    record = job.record.model_copy(update={"environment": describe_environment(hardware)}, deep=True)
    tracker = Tracker(
        record, job.folder, group=turn.group, enabled=job.settings.logger == "wandb" and hardware.leads
    )
    try:
        if job.settings.reads != "gloves":
            model = _starting_model(job, hardware)
            record.weights = Weights(**vars(model.origin))
            _Run(job, model, record, hardware, turn, tracker).complete()
        elif hardware.leads:
            from slr_bench.runs.hmm import fit_baseline

            fit_baseline(job, record)
    finally:
        tracker.close(record)


def _starting_model(job: Job, hardware: Hardware) -> Model:
    settings = job.settings
    tune_process(hardware.device)
    torch.manual_seed(settings.seed)
    return create_model(
        settings.model.name,
        num_classes=len(job.outputs),
        classes=job.outputs,
        task=settings.task.name,
        frames=settings.sampler.frames,
        size=settings.transform.size,
        weights=settings.model.weights,
        normalization=settings.model.normalization,
        dropout=settings.recipe.dropout,
        drop_path=settings.recipe.drop_path,
        checkpoint_activations=settings.trainer.checkpoint_activations,
    ).to(hardware.device)


def _pass_size(job: Job, hardware: Hardware) -> int:
    """Only a GPU reports running out of memory in time for a smaller pass. Elsewhere passes start small."""
    settings, trainer = job.settings, job.settings.trainer
    if trainer.micro_batch_size or hardware.device.type == "cuda" or settings.reads == "pose":
        return min(trainer.batch_size, trainer.micro_batch_size or trainer.batch_size)
    frames = max(map(job.frames_encoded, job.manifest.samples))
    return min(trainer.batch_size, max(1, _PIXELS_IN_A_PASS // (frames * settings.transform.size**2)))


class _Run:
    def __init__(
        self,
        job: Job,
        model: Model,
        record: Record,
        hardware: Hardware,
        turn: Turn,
        tracker: Tracker,
    ) -> None:
        self.job, self.model, self.record, self.hardware, self.tracker = job, model, record, hardware, tracker
        settings, recipe, trainer = job.settings, job.settings.recipe, job.settings.trainer
        self.until_epoch = min(turn.until_epoch or trainer.epochs, trainer.epochs)
        self.show = turn.show_progress and hardware.leads
        self.temperature = job.temperature
        spare_cores = 0 if hardware.device.type == "cpu" else min(hardware.cores - 1, 8)
        self.clips = ClipFeed(
            job.preprocessing,
            make_augmentation(job.preprocessing, recipe, settings.seed),
            device=hardware.device,
            workers=spare_cores if trainer.workers is None else trainer.workers,
        )
        self.pass_size = _pass_size(job, hardware)

    def complete(self) -> None:
        trainer = self._train() if self.job.trains else None
        if trainer and self.until_epoch < self.job.settings.trainer.epochs:
            self.record.status = "stopped"
            self._save_record()
            return
        memory = peak_memory_mb(self.hardware)
        self._score()
        if not self.hardware.leads:
            return
        self.record.cost = self._cost(trainer, memory if trainer else peak_memory_mb(self.hardware))
        if trainer:
            self._save_model()
        self.record.status = "finished"
        self._save_record()
        (self.job.folder / CHECKPOINT_FILE).unlink(missing_ok=True)

    def _train(self) -> Trainer:
        """Leaves the model with the weights selected so far."""
        job, settings = self.job, self.job.settings
        left_out, val = set(job.record.too_long), job.manifest.split("val")
        train = [sample for sample in job.manifest.split("train") if sample.id not in left_out]
        network: nn.Module = self.model
        feed: Feed = self.clips
        if settings.trainer.probe:
            self.model.eval().encoder.requires_grad_(False)
            features = self._infer(
                lambda views, _: list(each_view(self.model.features, views)), [*train, *val]
            )
            # The mirrored views come last, and are only for scoring.
            features[: len(train)] = [views[: settings.sampler.views] for views in features[: len(train)]]
            network, feed = self.model.head, FeatureFeed([*train, *val], features, self.hardware.device)
        trainer = Trainer(
            network,
            make_optimizer(self.model, settings.recipe),
            make_task(settings, job.outputs),
            feed,
            train=train,
            val=val,
            settings=settings,
            hardware=self.hardware,
            micro_batch_size=settings.trainer.batch_size if settings.trainer.probe else self.pass_size,
        )
        if settings.trainer.compile:  # after the trainer has copied the model for its average
            compile_model(self.model)
        if state := read_checkpoint(job.folder):
            trainer.load_state_dict(state)
            self._say(f"resuming after epoch {len(trainer.history)}")
        del state
        self._epochs(trainer)
        network.load_state_dict(trainer.selected_weights)
        self.record.history, self.record.selected_epoch = trainer.history, trainer.selected_epoch
        self.pass_size = min(self.pass_size, trainer.micro_batch_size)
        self.record.environment["micro_batch_size"] = str(trainer.micro_batch_size)
        return trainer

    def _epochs(self, trainer: Trainer) -> None:
        options, steps = self.job.settings.trainer, trainer.steps_per_epoch
        saved = said = time.monotonic()
        with progress_bar(show=self.show) as progress:
            bar = progress.add_task(
                "Training", total=self.until_epoch * steps, completed=len(trainer.history) * steps
            )
            while len(trainer.history) < self.until_epoch:
                epoch = trainer.run_epoch(partial(progress.advance, bar))
                self.tracker.log(epoch)
                status = (
                    f"epoch {epoch.epoch}/{options.epochs}, loss {epoch.train_loss:.3f}{_validated(epoch)}"
                )
                progress.update(bar, description=status)
                if progress.disable and time.monotonic() - said > 30:  # a log file gets a line now and then
                    minutes = math.ceil((self.until_epoch - epoch.epoch) * epoch.seconds / 60)
                    self._say(f"{status}, {minutes} min left")
                    said = time.monotonic()
                pausing = epoch.epoch == self.until_epoch < options.epochs
                if self.hardware.leads and (
                    pausing or time.monotonic() - saved >= options.checkpoint_seconds
                ):
                    write_checkpoint(self.job.folder, trainer.state_dict())
                    self.record.history = trainer.history
                    self._save_record()
                    saved = time.monotonic()

    def _score(self) -> None:
        """The only place where test clips meet the model."""
        job, manifest, options = self.job, self.job.manifest, self.job.settings.task
        answer = partial(make_task(job.settings, job.outputs, beam=options.beam).answer, self.model.eval())
        answers: dict[str, Any] = {}
        for samples in filter(None, map(manifest.split, ("val", "test"))):
            answers |= dict(zip((s.id for s in samples), self._infer(answer, samples), strict=True))
        if not self.hardware.leads:
            return
        if options.name == "classification":
            if job.trains:
                self.temperature = temperature_on_val(manifest, answers)
            self.record.metrics = save_scores(job.folder, manifest, answers, temperature=self.temperature)
        else:
            texts = {clip: written.text for clip, written in answers.items()}
            self.record.metrics = save_sentences(job.folder, manifest, texts, task=options.name)

    @property
    def _infer(self) -> partial[list]:
        return partial(
            infer, feed=self.clips, hardware=self.hardware, batch_size=self.pass_size, show=self.show
        )

    def _cost(self, trainer: Trainer | None, memory: float) -> Cost:
        history = trainer.history if trainer else []
        signs = self.model.task == "classification"  # a sentence has no set length
        return Cost(
            device=self.hardware.name,
            devices=self.hardware.ranks,
            parameters=sum(parameter.numel() for parameter in self.model.parameters()),
            gflops=self.model.multiply_adds() / 1e9 if signs else 0,
            latency_ms=latency_ms(self.model, self.hardware) if signs else 0,
            peak_memory_mb=memory,
            train_seconds=sum(epoch.seconds for epoch in history),
            clips_per_second=(
                len(history) * trainer.steps_per_epoch * trainer.batch_size / trainer.step_seconds
                if trainer
                else 0
            ),
            data_wait_share=trainer.wait_seconds / trainer.step_seconds if trainer else 0,
        )

    def _save_model(self) -> None:
        job, preprocessing = self.job, self.job.preprocessing
        if isinstance(preprocessing, PosePreprocessing):
            preprocessing = preprocessing.as_trained_on(job.manifest.split("train"))
        write_seen(job.folder, job.seen.after(job.manifest))
        save_model(
            self.model,
            job.folder,
            classes=job.outputs,
            preprocessing=preprocessing.model_dump(),
            temperature=self.temperature,
        )

    def _save_record(self) -> None:
        if self.hardware.leads:
            write_record(self.job.folder, self.record)

    def _say(self, message: str) -> None:
        if self.hardware.leads:
            console.print(f"{self.record.name}: {message}")


def _validated(epoch: Epoch) -> str:
    shown = {"{:.1%}": epoch.val_top1, "WER {:.1%}": epoch.val_wer, "BLEU-4 {:.1f}": epoch.val_bleu4}
    return "".join(f", val {form.format(value)}" for form, value in shown.items() if value is not None)
