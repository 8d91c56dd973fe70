"""Where models run, and settings that make them faster and leave their results alone."""

from copy import deepcopy

import torch

from slr_bench.errors import InputError
from slr_bench.machine import keep_freed_memory
from slr_bench.models.model import Model


def device_kind(wanted: str) -> str:
    present = {"cuda": torch.cuda.device_count() > 0, "mps": torch.backends.mps.is_available(), "cpu": True}
    if wanted == "auto":
        return next(kind for kind, there in present.items() if there)
    if not present[wanted]:
        raise InputError(f"PyTorch finds no {wanted} device. Choose the device auto.")
    return wanted


def move_model(model: Model, device: torch.device) -> None:
    """MPS has given wrong numbers without an error, so there a pass must first agree with the CPU's."""
    twin = deepcopy(model).eval() if device.type == "mps" else None  # a net may keep what it has computed
    model.to(device)
    if twin is None:
        return
    training = model.training
    with torch.no_grad(), torch.random.fork_rng([]):
        clip = model.example(1)
        same = agrees(model.eval().features(clip.to(device)), twin.features(clip))
    model.train(training)
    if not same:
        raise InputError(
            f"{model.name} computes other numbers on Apple's GPU than on the CPU, with torch "
            f"{torch.__version__}. Upgrade torch, or choose the device cpu."
        )


def agrees(found: torch.Tensor, expected: torch.Tensor) -> bool:
    """To 1% of the largest value, which allows for a GPU's shorter products."""
    if found.shape != expected.shape:
        return False
    return bool((found.cpu() - expected).abs().max() <= 0.01 * expected.abs().max())


def tune_process(device: torch.device) -> None:
    """Apply the process-wide settings for running models on `device`."""
    if device.type == "cuda":
        torch.backends.cudnn.benchmark = True
    elif device.type == "cpu":
        keep_freed_memory()


def compile_model(model: Model) -> None:
    """Compile each block in place, so that names and checkpoints stay the same and like blocks share code.

    It takes minutes and gains little, so nothing does it by default.
    """
    import torch._dynamo

    torch._dynamo.config.recompile_limit = 256  # all blocks count as one function, in every shape and mode
    for block in model.blocks():
        block.compile(dynamic=False)
