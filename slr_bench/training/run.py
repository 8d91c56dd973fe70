"""One run, from its first step or its last checkpoint to its record. Every rank calls `execute`."""

import math
import time
from functools import partial

import torch
from torch import nn

from slr_bench.console import console, progress_bar
from slr_bench.data.augmentation import Augmentation
from slr_bench.data.batches import ClipFeed, Feed
from slr_bench.models import VideoClassifier, compile_model, create_model, save_model, tune_process
from slr_bench.results.describe import label_predictions
from slr_bench.results.metrics import compute_metrics
from slr_bench.results.predictions import write_predictions
from slr_bench.results.record import Cost, Record, Weights, write_record
from slr_bench.tasks.classification import Classification
from slr_bench.training.checkpoints import CHECKPOINT_FILE, read_checkpoint, write_checkpoint
from slr_bench.training.cost import describe_environment, latency_ms, peak_memory_mb
from slr_bench.training.hardware import Hardware
from slr_bench.training.jobs import Job, Turn
from slr_bench.training.leakage import write_seen
from slr_bench.training.loop import Trainer
from slr_bench.training.optimisation import make_optimizer
from slr_bench.training.scoring import FeatureFeed, infer
from slr_bench.training.tracking import Tracker

# Only a GPU reports running out of memory in time for a smaller pass, so elsewhere passes start small.
_PIXELS_IN_A_PASS = 2 * 32 * 224 * 224


def execute(job: Job, hardware: Hardware, turn: Turn) -> None:
    settings, recipe = job.settings, job.settings.recipe
    tune_process(hardware.device)
    torch.manual_seed(settings.seed)
    model = create_model(
        settings.model.name,
        num_classes=len(job.manifest.classes),
        classes=job.manifest.classes,
        frames=settings.sampler.frames,
        size=settings.transform.size,
        weights=settings.model.weights,
        normalization=settings.model.normalization,
        dropout=recipe.dropout,
        drop_path=recipe.drop_path,
        checkpoint_activations=settings.trainer.checkpoint_activations,
    ).to(hardware.device)
    record = job.record.model_copy(
        update={"weights": Weights(**vars(model.origin)), "environment": describe_environment(hardware)},
        deep=True,
    )
    tracker = Tracker(
        record, job.folder, group=turn.group, enabled=settings.logger == "wandb" and hardware.leads
    )
    try:
        _Run(job, model, record, hardware, turn, tracker).complete()
    finally:
        tracker.close(record)


class _Run:
    def __init__(
        self,
        job: Job,
        model: VideoClassifier,
        record: Record,
        hardware: Hardware,
        turn: Turn,
        tracker: Tracker,
    ) -> None:
        self.job, self.model, self.record, self.hardware, self.tracker = job, model, record, hardware, tracker
        settings, recipe, trainer = job.settings, job.settings.recipe, job.settings.trainer
        self.until_epoch = min(turn.until_epoch or trainer.epochs, trainer.epochs)
        self.show = turn.show_progress and hardware.leads
        self.task = Classification(
            job.manifest.classes,
            label_smoothing=recipe.label_smoothing,
            mix=0 if trainer.probe else recipe.mix,
        )
        spare_cores = 0 if hardware.device.type == "cpu" else min(hardware.cores - 1, 8)
        self.clips = ClipFeed(
            job.preprocessing,
            Augmentation(job.preprocessing, recipe, settings.seed),
            device=hardware.device,
            workers=spare_cores if trainer.workers is None else trainer.workers,
        )
        fitting = max(1, _PIXELS_IN_A_PASS // (model.frames * model.size**2))
        self.pass_size = min(
            trainer.batch_size,
            trainer.micro_batch_size or (trainer.batch_size if hardware.device.type == "cuda" else fitting),
        )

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
        train, val = job.manifest.split("train"), job.manifest.split("val")
        network: nn.Module = self.model
        feed: Feed = self.clips
        if settings.trainer.probe:
            self.model.eval().encoder.requires_grad_(False)
            features = self._infer(self.model.features, [*train, *val], lambda views, _: list(views.cpu()))
            network, feed = self.model.head, FeatureFeed([*train, *val], features, self.hardware.device)
        trainer = Trainer(
            network,
            make_optimizer(self.model, settings.recipe),
            self.task,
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
                status = f"epoch {epoch.epoch}/{options.epochs}, loss {epoch.train_loss:.3f}"
                status += "" if epoch.val_top1 is None else f", val {epoch.val_top1:.1%}"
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
        manifest, rows = self.job.manifest, []
        for split in ("val", "test"):
            if samples := manifest.split(split):
                predicted, ranks, scores, _ = zip(
                    *self._infer(self.model.eval(), samples, self.task.answer), strict=True
                )
                labelled = label_predictions(
                    manifest, samples, predicted=predicted, ranks=ranks, scores=scores
                )
                self.record.metrics[split] = compute_metrics(labelled)
                rows += labelled
        if self.hardware.leads:
            write_predictions(self.job.folder, rows)

    @property
    def _infer(self) -> partial[list]:
        return partial(
            infer, feed=self.clips, hardware=self.hardware, batch_size=self.pass_size, show=self.show
        )

    def _cost(self, trainer: Trainer | None, memory: float) -> Cost:
        history = trainer.history if trainer else []
        return Cost(
            device=self.hardware.name,
            devices=self.hardware.ranks,
            parameters=sum(parameter.numel() for parameter in self.model.parameters()),
            gflops=self.model.multiply_adds() / 1e9,
            latency_ms=latency_ms(self.model, self.hardware),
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
        job = self.job
        write_seen(job.folder, job.seen.after(job.manifest))
        save_model(
            self.model, job.folder, classes=job.manifest.classes, preprocessing=job.preprocessing.model_dump()
        )

    def _save_record(self) -> None:
        if self.hardware.leads:
            write_record(self.job.folder, self.record)

    def _say(self, message: str) -> None:
        if self.hardware.leads:
            console.print(f"{self.record.name}: {message}")
