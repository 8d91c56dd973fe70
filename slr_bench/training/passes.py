"""How a batch is cut into passes through the model, and how those are fitted into memory.

Gradients of passes add up to the batch's own, unless the model mixes the clips of a pass, as batch norm does.
Then the size of a pass is a setting, and memory is saved by recomputing activations instead.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Protocol

import torch
from torch import Tensor

from slr_bench.config.settings import TrainerSettings
from slr_bench.errors import InputError
from slr_bench.machine import free_memory, keep_freed_memory, usable_cores
from slr_bench.models import Model
from slr_bench.models.inputs import PointInput
from slr_bench.training.hardware import Hardware

_NUMBERS_IN_A_PASS = 2 * 32 * 3 * 224 * 224


def pass_size(model: Model, trainer: TrainerSettings, hardware: Hardware, *, frames: int) -> int:
    """Only a GPU reports running out of memory in time for a smaller pass. Elsewhere passes start small."""
    if trainer.micro_batch_size or hardware.device.type == "cuda":
        return min(trainer.batch_size, trainer.micro_batch_size or trainer.batch_size)
    with torch.random.fork_rng([]):
        numbers = frames * model.example(1).numel() // model.frames
    return min(trainer.batch_size, max(1, _NUMBERS_IN_A_PASS // numbers))


class Passes(Protocol):
    size: int  # clips that are scored together

    def count(self, clips: int) -> int:
        """For this device's share of a batch."""

    def begin(self) -> None:
        """Before each batch."""

    def make_room(self, clips: int, error: torch.OutOfMemoryError) -> None:
        """Prepare to try the batch again in less memory, or raise."""


class FreePasses:
    def __init__(self, size: int, *, may_shrink: bool) -> None:
        self.size, self._may_shrink = size, may_shrink

    def count(self, clips: int) -> int:
        return math.ceil(clips / self.size)

    def begin(self) -> None:
        pass

    def make_room(self, clips: int, error: torch.OutOfMemoryError) -> None:
        if self.size == 1 or not self._may_shrink:
            raise error
        self.size = math.ceil(min(self.size, clips) / 2)


class NormPasses:
    """`count` passes a batch, on any device. The ranks share each one."""

    def __init__(self, model: Model, hardware: Hardware, *, count: int, size: int) -> None:
        self._model, self._hardware, self._count, self.size = model, hardware, count, size
        self._buffers: list[Tensor] = []
        self.recomputes = False

    def count(self, clips: int) -> int:
        return self._count

    def fit(self, trainer: TrainerSettings, *, batch_size: int, frames: int) -> None:
        """Decide before the first step, as a CPU that runs out of memory only gets its process killed."""
        hardware, on_gpu = self._hardware, self._hardware.device.type == "cuda"
        clips = math.ceil(batch_size / self._count / hardware.ranks)
        needed = trainer.checkpoint_activations or (trainer.micro_batch_size or clips) < clips
        # A graph network's activations are large, however few its points.
        large = clips > self.size or (not on_gpu and isinstance(self._model.normalize, PointInput))
        if large or (on_gpu and hardware.ranks > 1):  # a single GPU can try, and try again
            plain, least = (clips * frames * each for each in bytes_per_frame(self._model, hardware))
            room = torch.cuda.mem_get_info(hardware.device)[0] if on_gpu else free_memory()
            if not on_gpu:
                if least > room:
                    raise self._refusal(f"about {least / 2**30:.1f} GB, and {room / 2**30:.1f} GB are free")
                room = room * hardware.cores // max(usable_cores(), hardware.cores)  # other jobs want theirs
                keep_freed_memory(2.5 * least < room)
            needed |= plain > 0.7 * room
        if needed:
            self._recompute()

    def begin(self) -> None:
        if self._may_retry:  # a pass that fails has already counted in some of the running statistics
            self._buffers = [buffer.clone() for buffer in self._model.buffers()]

    def make_room(self, clips: int, error: torch.OutOfMemoryError) -> None:
        if not self._may_retry:
            raise self._refusal("more memory than the device has") from error
        for buffer, before in zip(self._model.buffers(), self._buffers, strict=True):
            buffer.copy_(before)
        self._recompute()

    @property
    def _may_retry(self) -> bool:
        return not self.recomputes and self._hardware.ranks == 1

    def _recompute(self) -> None:
        self.recomputes = True
        self._model.recompute(True)

    def _refusal(self, needs: str) -> InputError:
        return InputError(
            f"The clips that batch norm sees together need {needs}. Lower trainer.batch_norm_size, "
            "alike for all the runs that you compare; or use smaller clips, or more GPUs (trainer.devices)."
        )


def bytes_per_frame(model: Model, hardware: Hardware) -> tuple[float, float]:
    """What a training pass needs with every activation stored, and with the blocks recomputed."""
    inside: list[object] = [None]  # None stands for all that lies outside the blocks
    stored: dict[object, dict[int, Tensor]] = defaultdict(dict)
    weights = {parameter.untyped_storage().data_ptr() for parameter in model.parameters()}

    def note(owner: object, tensor: Tensor) -> Tensor:
        if (address := tensor.untyped_storage().data_ptr()) not in weights:
            stored[owner][address] = tensor.detach()
        return tensor.detach()

    def enter(block: object, inputs: tuple) -> None:
        inside.append(block)
        for tensor in filter(torch.is_tensor, inputs):
            note("between", tensor)

    def leave(*_: object) -> None:
        inside.pop()

    with _trial(model), ExitStack() as hooks, hardware.autocast():
        for block in model.blocks():
            hooks.enter_context(block.register_forward_pre_hook(enter))
            hooks.enter_context(block.register_forward_hook(leave))
        with torch.autograd.graph.saved_tensors_hooks(lambda tensor: note(inside[-1], tensor), lambda t: t):
            model.features(model.example(2).to(hardware.device))

    def total(tensors: dict[int, Tensor]) -> float:
        return sum(tensor.untyped_storage().nbytes() for tensor in tensors.values()) / (2 * model.frames)

    everything = total({address: tensor for part in stored.values() for address, tensor in part.items()})
    between, largest = total(stored.pop("between", {})), max(map(total, stored.values()), default=0)
    return everything + largest, min(everything + largest, between + 2 * largest)


@contextmanager
def _trial(model: Model) -> Iterator[None]:
    """A training pass that leaves no trace."""
    buffers = [buffer.clone() for buffer in model.buffers()]
    model.train().recompute(False)
    with torch.random.fork_rng([]):
        yield
    for buffer, before in zip(model.buffers(), buffers, strict=True):
        buffer.copy_(before)
