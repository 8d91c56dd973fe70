"""What a model costs to run, and what ran it."""

import platform
import statistics
import sys
import time
from importlib.metadata import version

import torch

from slr_bench import __version__
from slr_bench.models import Model
from slr_bench.training.hardware import Hardware


def peak_memory_mb(hardware: Hardware) -> float:
    if hardware.device.type == "cuda":
        return torch.cuda.max_memory_allocated(hardware.device) / 2**20
    if sys.platform == "win32":
        return 0.0
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


@torch.no_grad()
def latency_ms(model: Model, hardware: Hardware) -> float:
    """The median for one clip, after a pass that warms up."""
    clip = model.example(1).to(hardware.device)
    times: list[float] = []
    while len(times) < 3 or (len(times) < 20 and sum(times) < 1):
        began = time.perf_counter()
        with hardware.autocast():
            model(clip)
        hardware.synchronize()
        times.append(time.perf_counter() - began)
    return 1000 * statistics.median(times[1:])


def describe_environment(hardware: Hardware) -> dict[str, str]:
    return {
        "slr_bench": __version__,
        "python": platform.python_version(),
        "platform": f"{platform.system()} {platform.machine()}",
        **{name: version(name) for name in ("torch", "torchvision", "timm", "av", "albumentations")},
        "precision": hardware.precision,
    }
