"""Trying the device before any slow work, and saying which it is."""

import os
import shutil
import subprocess
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

import torch
from torch.nn import functional as F

from slr_bench.console import console
from slr_bench.errors import InputError
from slr_bench.machine import is_leader, started_ranks, usable_cores
from slr_bench.models.kernels.attention import attend
from slr_bench.models.runtime import agrees, device_kind
from slr_bench.plugins.transfer import main_hidden
from slr_bench.sweep.processes import job_context
from slr_bench.training.hardware import Hardware

_BUILDS = "https://pytorch.org/get-started/locally"
_REMEDIES = {
    "cuda": (
        "If the GPU is older than a T4 (a V100 or a P100), or its driver is old, install the build for CUDA "
        "12.6: pip install --force-reinstall torch torchvision --index-url "
        f"https://download.pytorch.org/whl/cu126 ({_BUILDS} lists the others). If it is full or broken, "
        "name the other GPUs in CUDA_VISIBLE_DEVICES."
    ),
    "mps": "Upgrade torch and macOS.",
}
_OR_CPU = "To do without a GPU, add trainer.device=cpu."


def check_devices(choices: Iterable[str]) -> None:
    """`choices` are the jobs' values of `trainer.device`."""
    for wanted in sorted(set(choices)):
        if wanted in ("auto", "cuda") and (unseen := _gpu_beyond_this_build()):
            raise InputError(
                f"This machine has a GPU ({unseen}), but torch {torch.__version__} was built without CUDA. "
                f"Install a CUDA build of torch and torchvision from {_BUILDS}. {_OR_CPU}"
            )
        kind = device_kind(wanted)
        name = _name(torch.device("cpu")) if kind == "cpu" else _try_apart(kind)
        if is_leader():
            console.print(f"Device: {name}")


def _gpu_beyond_this_build() -> str:
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    if torch.backends.cuda.is_built() or hidden or not (program := shutil.which("nvidia-smi")):
        return ""
    query = [program, "--query-gpu=name", "--format=csv,noheader"]
    done = subprocess.run(query, capture_output=True, text=True, errors="replace", check=False)
    return "" if done.returncode else done.stdout.partition("\n")[0].strip()


def _try_apart(kind: str) -> str:
    """In a process of its own, or this one would hold some of the GPU's memory for the whole sweep."""
    count = torch.cuda.device_count() if kind == "cuda" else 1
    indices = [int(os.environ["LOCAL_RANK"]) % count] if started_ranks() else list(range(count))
    try:
        with main_hidden(), ProcessPoolExecutor(1, job_context()) as pool:
            return pool.submit(_try_each, kind, indices, dict(os.environ)).result()
    except Exception as error:  # torch raises several kinds, and a driver may end the process
        cause = (
            "it crashed" if isinstance(error, BrokenProcessPool) else str(error).strip().partition("\n")[0]
        )
        raise InputError(
            f"torch {torch.__version__} cannot use the GPU ({cause}). {_REMEDIES[kind]} {_OR_CPU}"
        ) from None


def _try_each(kind: str, indices: list[int], environment: dict[str, str]) -> str:
    os.environ.update(environment)
    devices = {_name(device): device for device in (torch.device(kind, index) for index in indices)}
    for name, device in devices.items():  # one of each model
        if not all(map(agrees, _small_pass(device), _small_pass(torch.device("cpu")))):
            raise ArithmeticError(f"{name} computes other numbers than the CPU")
    return " and ".join(devices) + (f", {len(indices)} in all" if len(indices) > 1 else "")


def _name(device: torch.device) -> str:
    return Hardware(device, torch.float32, usable_cores()).name


def _small_pass(device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
    """A convolution, and attention whose values are narrower than its queries: the output and a gradient."""
    draws = torch.Generator().manual_seed(0)
    clips = torch.randn(2, 3, 4, 6, 6, generator=draws).to(device)
    weight = (torch.randn(80, 3, 3, 3, 3, generator=draws) / 9).to(device).requires_grad_()
    tokens = F.conv3d(clips, weight).flatten(2).transpose(1, 2).unflatten(2, (2, 40))
    output = attend(*(part.contiguous() for part in tokens.split([16, 16, 8], -1)), scale=0.25)
    return output.detach(), torch.autograd.grad(output.square().sum(), weight)[0]
