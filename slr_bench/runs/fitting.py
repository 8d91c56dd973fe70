"""One network's training, from its first step or its last checkpoint to its files."""

import math
import time
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import nn

from slr_bench.card import read_card, write_card
from slr_bench.console import console, progress_bar
from slr_bench.data.batches import Feed
from slr_bench.manifest import Sample
from slr_bench.models import Model, compile_model, create_model, load_model, save_model, tune_process
from slr_bench.models.runtime import move_model
from slr_bench.results.record import Epoch, Record, Weights
from slr_bench.runs.method import Job, Turn
from slr_bench.runs.outputs import frames_encoded, make_task, output_names
from slr_bench.runs.scoring import Scorer, cost_of
from slr_bench.runs.state import save_record
from slr_bench.tasks.classification import each_view
from slr_bench.tasks.task import Task
from slr_bench.training.checkpoints import read_checkpoint, write_checkpoint
from slr_bench.training.cost import peak_memory_mb
from slr_bench.training.hardware import Hardware
from slr_bench.training.loop import Trainer
from slr_bench.training.optimisation import make_optimizer
from slr_bench.training.passes import FreePasses, NormPasses, Passes, pass_size
from slr_bench.training.scoring import FeatureFeed
from slr_bench.training.tracking import tracking

_STEPS_BETWEEN_ASKING = 10


class Lesson(NamedTuple):
    network: nn.Module
    task: Task
    feed: Feed
    train: list[Sample]
    heads: Sequence[nn.Parameter] = ()  # that are trained beside the model's own parameters


def save_trained(model: Model, job: Job, outputs: list[str], temperature: float | None) -> None:
    job.method.remember(job.folder, job.manifest)
    preprocessing = job.inputs.as_trained_on(job.manifest.split("train")).for_card()
    save_model(model, job.folder, classes=outputs, preprocessing=preprocessing, temperature=temperature)


class Fitting:
    def __init__(
        self, job: Job, record: Record, hardware: Hardware, turn: Turn, *, skips_parameters: bool = False
    ) -> None:
        self.skips_parameters = skips_parameters
        self.job, self.record, self.hardware, self.turn = job, record, hardware, turn
        settings, epochs = job.settings, job.settings.trainer.epochs
        self.until_epoch = min(turn.until_epoch or epochs, epochs)
        self.outputs = output_names(settings, job.manifest)
        self.trained = record.status == "finished"  # and only its scores are wanted again
        tune_process(hardware.device)
        self.model: Model = load_model(job.folder, trust_code=True)[0] if self.trained else self._new_model()
        move_model(self.model, hardware.device)
        self.frames = max(frames_encoded(settings, job.manifest, job.manifest.samples))
        size = pass_size(self.model, settings.trainer, hardware, frames=self.frames)
        self.scorer = Scorer(job, hardware, batch_size=size, show=turn.show_progress)

    def _new_model(self) -> Model:
        settings = self.job.settings
        torch.manual_seed(settings.seed)
        model = create_model(
            settings.model.blueprint,
            num_classes=len(self.outputs),
            classes=self.outputs,
            task=settings.task.name,
            frames=settings.sampler.frames,
            size=settings.transform.size,
            weights=settings.model.weights,
            normalization=settings.model.normalization,
            dropout=settings.recipe.dropout,
            drop_path=settings.recipe.drop_path,
            checkpoint_activations=settings.trainer.checkpoint_activations,
        )
        self.job.method.require_source(model.origin.sha256)
        self.record.weights = Weights(**vars(model.origin))
        return model

    def complete(self) -> None:
        record, leads = self.record, self.hardware.leads
        logger = self.job.settings.logger if leads else "none"
        with tracking(logger, record, self.job.folder, group=self.turn.group) as self.tracker:
            trainer = None if self.trained else self._train()
            memory = peak_memory_mb(self.hardware)
            self._save_model(None)  # before anything that could fail
            if trainer and not trainer.finished:
                record.status = "stopped"
                return
            self._save_model(self.scorer.score(self.model.eval(), self.outputs, record))
            if trainer and leads:
                spent = {"peak_memory_mb": memory, **trainer.speed()}
                record.cost = cost_of(self.model, self.hardware).model_copy(update=spent)
            record.status = "finished"

    def _lesson(self) -> Lesson:
        job, settings = self.job, self.job.settings
        left_out, val = set(job.record.too_long), job.manifest.split("val")
        train = [sample for sample in job.manifest.split("train") if sample.id not in left_out]
        network: nn.Module = self.model
        feed: Feed = self.scorer.feed
        if settings.trainer.probe:
            self.model.eval().encoder.requires_grad_(False)
            features = list(
                self.scorer.infer(
                    lambda views, _: list(each_view(self.model.readings, views)), [*train, *val]
                )
            )
            # The mirrored views come last, and are only for scoring.
            features[: len(train)] = [views[: settings.sampler.views] for views in features[: len(train)]]
            network, feed = self.model.head, FeatureFeed([*train, *val], features, self.hardware.device)
        return Lesson(network, make_task(settings, self.outputs, training=True), feed, train)

    def _train(self) -> Trainer:
        """Leaves the model with the weights selected so far."""
        job, settings, (network, task, feed, train, heads) = self.job, self.job.settings, self._lesson()
        passes = self._passes(min(settings.trainer.batch_size, len(train)))
        trainer = Trainer(
            network,
            make_optimizer(self.model, settings.recipe, settings.optimizer.code, heads),
            task,
            feed,
            train=train,
            val=job.manifest.split("val"),
            settings=settings,
            hardware=self.hardware,
            passes=passes,
            skips_parameters=self.skips_parameters,
        )
        if settings.trainer.compile:  # after the trainer has copied the model for its average
            compile_model(self.model)
        if state := read_checkpoint(job.folder):
            trainer.load_state_dict(state)
            done, steps = len(trainer.history), trainer.steps_done
            self._say(f"resuming after {f'step {steps} of epoch {done + 1}' if steps else f'epoch {done}'}")
        del state
        self._epochs(trainer, network)
        network.load_state_dict(trainer.selected_weights)
        self._note(trainer)
        self.scorer.batch_size = min(self.scorer.batch_size, passes.size)
        return trainer

    def _passes(self, batch_size: int) -> Passes:
        trainer, size = self.job.settings.trainer, self.scorer.batch_size
        norm_size = self.record.config["trainer"].get("batch_norm_size")
        if trainer.probe:
            return FreePasses(norm_size or batch_size, may_shrink=False)
        if norm_size is None:
            return FreePasses(size, may_shrink=not trainer.micro_batch_size and self.hardware.ranks == 1)
        passes = NormPasses(self.model, self.hardware, count=max(1, batch_size // norm_size), size=size)
        passes.fit(trainer, batch_size=batch_size, frames=self.frames)
        return passes

    def _epochs(self, trainer: Trainer, network: nn.Module) -> None:
        options, steps = self.job.settings.trainer, trainer.steps_per_epoch
        saved = said = time.monotonic()
        usable = 0  # the epoch whose weights are in the model's file

        def after_step() -> None:
            nonlocal saved
            progress.advance(bar)
            if trainer.steps_done < steps and self._is_due(trainer, time.monotonic() - saved):
                state = trainer.state_dict()
                if self.hardware.leads:
                    write_checkpoint(self.job.folder, state)
                saved = time.monotonic()

        with progress_bar(show=self.turn.show_progress and self.hardware.leads) as progress:
            done = len(trainer.history) * steps + trainer.steps_done
            bar = progress.add_task("Training", total=self.until_epoch * steps, completed=done)
            while len(trainer.history) < self.until_epoch and not trainer.finished:
                epoch = trainer.run_epoch(after_step)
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
                    if usable != trainer.selected_epoch:
                        self._save_selected(trainer, network)
                        usable = trainer.selected_epoch
                    self._note(trainer)
                    save_record(self.job.folder, self.record)
                    saved = time.monotonic()
        if len(trainer.history) < options.epochs and trainer.finished:
            self._say(f"no better on validation since epoch {trainer.best_epoch}, so training ends")

    def _is_due(self, trainer: Trainer, unsaved_seconds: float) -> bool:
        """Ranks go by the leader's clock. Asking it makes their GPUs wait, so they do not at every step."""
        if self.hardware.ranks > 1 and trainer.steps_done % _STEPS_BETWEEN_ASKING:
            return False
        return self.hardware.gather(unsaved_seconds)[0] >= self.job.settings.trainer.mid_epoch_seconds

    def _note(self, trainer: Trainer) -> None:
        self.record.history, self.record.selected_epoch = trainer.history, trainer.selected_epoch
        self.record.environment |= trainer.environment()

    def _save_selected(self, trainer: Trainer, network: nn.Module) -> None:
        """So that the best weights so far can be used while the run goes on, or if it never does."""
        current = deepcopy(network.state_dict())
        network.load_state_dict(trainer.selected_weights)
        self._save_model(None)
        network.load_state_dict(current)

    def _save_model(self, temperature: float | None) -> None:
        job = self.job
        if not self.hardware.leads:
            return
        if not self.trained:
            save_trained(self.model, job, self.outputs, temperature)
            return
        job.method.remember(job.folder, job.manifest)
        if temperature and (card := read_card(job.folder)).temperature is None:
            write_card(job.folder, replace(card, temperature=temperature))

    def _say(self, message: str) -> None:
        if self.hardware.leads:
            console.print(f"{self.record.name}: {message}")


def _validated(epoch: Epoch) -> str:
    shown = {"{:.1%}": epoch.val_top1, "WER {:.1%}": epoch.val_wer, "BLEU-4 {:.1f}": epoch.val_bleu4}
    return "".join(f", val {form.format(value)}" for form, value in shown.items() if value is not None)
