"""The training loop. It is given the train and validation clips, and never sees a test clip.

Every random choice of an epoch follows from the seed and the epoch's number. So the state between two epochs
needs no random state, that inside one needs only torch's, and a resumed run ends with the same weights as an
undisturbed one.
"""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from slr_bench.config.settings import Settings
from slr_bench.data.batches import Batch, Feed, Request
from slr_bench.manifest import Sample
from slr_bench.models.encoder import Encoder
from slr_bench.results.record import Epoch
from slr_bench.tasks.task import Task
from slr_bench.training.hardware import Hardware
from slr_bench.training.optimisation import learning_rate
from slr_bench.training.passes import Passes
from slr_bench.training.scoring import infer
from slr_bench.training.shared_norm import share_batch_norm


@dataclass
class _Progress:
    """Of one rank through one epoch."""

    loss: Tensor  # the sum so far
    steps: int = 0
    seconds: float = 0.0
    draws: Tensor | None = None  # the state of torch's generator, if the epoch was resumed


class Trainer:
    def __init__(
        self,
        network: nn.Module,
        optimizer: torch.optim.Optimizer,
        task: Task,
        feed: Feed,
        *,
        train: Sequence[Sample],
        val: Sequence[Sample],
        settings: Settings,
        hardware: Hardware,
        passes: Passes,
        skips_parameters: bool = False,
    ) -> None:
        self._network, self._optimizer, self._task, self._feed = network, optimizer, task, feed
        self._train, self._val, self._settings, self._hardware = train, val, settings, hardware
        decay = settings.recipe.ema_decay
        self._average = _moving_average(network, decay) if decay else None
        self._scaler = torch.GradScaler(hardware.device.type, enabled=hardware.dtype == torch.float16)
        self._parallel = None
        if hardware.ranks > 1:
            share_batch_norm(network)
            self._parallel = DistributedDataParallel(network, find_unused_parameters=skips_parameters)
        self.batch_size = min(settings.trainer.batch_size, len(train))
        self.steps_per_epoch = len(train) // self.batch_size
        self._passes, self._precisions = passes, {hardware.precision}
        self.history: list[Epoch] = []
        self.selected_epoch = 0
        self.selected_weights: dict[str, Tensor] = {}
        self.step_seconds = self.wait_seconds = 0.0
        self._progress = _Progress(torch.zeros((), device=hardware.device))

    @property
    def steps_done(self) -> int:
        """Of the epoch that is under way."""
        return self._progress.steps

    @property
    def best_epoch(self) -> int:
        return max(self.history, key=Epoch.merit).epoch if self.history else 0

    @property
    def finished(self) -> bool:
        options, done = self._settings.trainer, len(self.history)
        return done >= options.epochs or done - self.best_epoch >= (options.patience or math.inf)

    def speed(self) -> dict[str, float]:
        """Fields of a `Cost`."""
        return {
            "train_seconds": sum(epoch.seconds for epoch in self.history),
            "clips_per_second": len(self.history)
            * self.steps_per_epoch
            * self.batch_size
            / self.step_seconds,
            "data_wait_share": self.wait_seconds / self.step_seconds,
        }

    def environment(self) -> dict[str, str]:
        """A run that was resumed on another kind of device has had several precisions."""
        share = math.ceil(self.batch_size / self._hardware.ranks)
        return {
            "precision": "+".join(sorted(self._precisions, reverse=True)),
            "micro_batch_size": str(math.ceil(share / self._passes.count(share))),
        }

    def run_epoch(self, on_step: Callable[[], None]) -> Epoch:
        """Or what is left of one. `on_step` may ask for the state, except after the last step."""
        number = len(self.history)
        loss, lr = self._fit(number, on_step)
        self.step_seconds += self._progress.seconds
        began = time.perf_counter() - self._progress.seconds
        self._progress = _Progress(torch.zeros_like(self._progress.loss))
        scored = self._average.module if self._average else self._network
        val: dict[str, Any] = {"val_top1": None, "val_loss": None}
        val |= self._validate(scored.eval()) if self._val else {}
        epoch = Epoch(epoch=number + 1, train_loss=loss, lr=lr, seconds=time.perf_counter() - began, **val)
        self.history.append(epoch)
        if self._settings.trainer.select == "last" or self.best_epoch == epoch.epoch:
            self.selected_epoch = epoch.epoch
            self.selected_weights = {k: v.to("cpu", copy=True) for k, v in scored.state_dict().items()}
        return epoch

    def _fit(self, epoch: int, on_step: Callable[[], None]) -> tuple[float, float]:
        """One pass over the training clips. Returns the mean loss and the last rate."""
        hardware, settings, steps = self._hardware, self._settings, self.steps_per_epoch
        rng = np.random.default_rng([settings.seed, epoch])
        batches = self._task.batches(self._train, self.batch_size, rng)
        torch.manual_seed(int(rng.integers(2**62)) + hardware.rank)
        if (progress := self._progress).draws is not None:
            torch.set_rng_state(progress.draws)
        requests = [
            Request([self._train[index] for index in batch[hardware.rank :: hardware.ranks]], epoch)
            for batch in batches[progress.steps :]
        ]
        for part in self._network.train().modules():
            if isinstance(part, Encoder):
                part.begin_epoch(epoch)
        asked = time.perf_counter()
        for step, (inputs, request) in enumerate(
            zip(self._feed(requests), requests, strict=True), epoch * steps + progress.steps
        ):
            self.wait_seconds += time.perf_counter() - asked
            lr = learning_rate(settings.recipe, step, steps * settings.trainer.epochs, self.history)
            progress.loss += self._gradients(*self._task.training_pair(inputs, request.samples))
            self._update(lr, step)
            if step % 50 == 0 or request is requests[-1]:
                self._finite_loss()
            progress.steps += 1
            progress.seconds += time.perf_counter() - asked
            on_step()
            asked = time.perf_counter()
        return sum(hardware.gather(self._finite_loss())) / batches.size, lr

    def _finite_loss(self) -> float:
        """Looking at the loss makes a GPU wait, so do it rarely."""
        if not math.isfinite(loss := self._progress.loss.item()):
            raise FloatingPointError(
                f"The loss became {loss} in epoch {len(self.history) + 1}. Lower recipe.lr."
            )
        return loss

    def _gradients(self, inputs: Batch, targets: Any) -> Tensor:
        """Accumulate the batch's gradients, with less memory if the device runs out. Returns its loss."""
        while True:
            self._optimizer.zero_grad()
            self._passes.begin()
            try:
                return self._accumulate(inputs, targets)
            except torch.OutOfMemoryError as error:
                self._passes.make_room(len(inputs), error)

    def _accumulate(self, inputs: Batch, targets: Any) -> Tensor:
        passes = self._passes.count(len(inputs))
        total = torch.zeros((), device=self._hardware.device)
        for number, indices in enumerate(np.array_split(range(len(inputs)), passes), 1):
            some = slice(indices[0], indices[-1] + 1)
            with self._parallel.no_sync() if self._parallel and number < passes else nullcontext():
                with self._hardware.autocast():
                    loss = self._task.loss(self._parallel or self._network, inputs[some], targets[some])
                # DDP averages over the ranks, which makes this the mean over the whole batch.
                self._scaler.scale(loss * self._hardware.ranks / self.batch_size).backward()
            total += loss.detach()
        return total

    def _update(self, lr: float, step: int) -> None:
        for group in self._optimizer.param_groups:
            group["lr"] = lr * group["lr_scale"]
        if limit := self._settings.recipe.clip_grad:
            self._scaler.unscale_(self._optimizer)
            nn.utils.clip_grad_norm_(
                self._network.parameters(), limit, foreach=self._hardware.device.type != "mps"
            )
        self._scaler.step(self._optimizer)
        self._scaler.update()
        if self._average:
            self._average.update(self._network, step)

    def _validate(self, scored: nn.Module) -> dict[str, float]:
        if self._parallel:  # where the ranks' buffers differ, the leader's are the ones kept
            for buffer in scored.buffers():
                torch.distributed.broadcast(buffer, 0)
        answers = infer(
            partial(self._task.answer, scored),
            self._val,
            feed=self._feed,
            hardware=self._hardware,
            batch_size=self._passes.size,
        )
        return self._task.validate(answers, self._val)

    _PLAIN = ("selected_epoch", "selected_weights", "step_seconds", "wait_seconds")

    def _parts(self) -> dict[str, Any]:
        parts = {"network": self._network, "optimizer": self._optimizer, "scaler": self._scaler}
        return {**parts, "average": self._average} if self._average else parts

    def state_dict(self) -> dict[str, Any]:
        """Inside an epoch every rank must ask, as each has its own loss and generator."""
        inside = []
        if steps := self.steps_done:
            own = self._finite_loss(), steps, self._progress.seconds, torch.get_rng_state()
            inside = list(self._hardware.gather(own))
        return {
            "inside_epoch": inside,
            **{name: part.state_dict() for name, part in self._parts().items()},
            **{name: getattr(self, name) for name in self._PLAIN},
            "history": [epoch.model_dump() for epoch in self.history],
            "precisions": sorted(self._precisions),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name, part in self._parts().items():
            if state[name]:  # a scaler that was off, on another kind of device, has no state
                part.load_state_dict(state[name])
        for name in self._PLAIN:
            setattr(self, name, state[name])
        self.history = [Epoch(**fields) for fields in state["history"]]
        self._precisions.update(state.get("precisions", ()))
        if inside := state.get("inside_epoch"):
            loss, *others = inside[self._hardware.rank]
            self._progress = _Progress(self._progress.loss.new_tensor(loss), *others)


def _moving_average(network: nn.Module, decay: float) -> Any:
    from timm.utils import ModelEmaV3  # slow to import, and the process that plans a sweep needs none of it

    return ModelEmaV3(network, decay=decay, use_warmup=True)
