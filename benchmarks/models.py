"""Time our models beside the stock ones, each contender in a process of its own.

    python benchmarks/models.py --out benchmarks/results/models_cpu.json

It needs torch, torchvision and timm; the stock I3D also needs pytorchvideo.
"""

import argparse
import json
import math
import platform
import statistics
import subprocess
import sys
import threading
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

sys.path.insert(0, str(Path(__file__).parents[1]))  # a bare GPU host has the checkout but no install

from slr_bench.models import compile_model, create_model, tune_process

CLASSES = 400
READY = "warmed up"
CONTENDERS = {
    "stock": "stock",
    "stock_tuned": "stock, glibc keeping memory",
    "stock_compiled": "stock compiled",
    "ours_compiled": "ours compiled",
    "ours": "ours",
}
DEFAULT_CONTENDERS = {"cpu": ["stock", "stock_tuned", "ours"], "cuda": ["stock", "stock_compiled", "ours"]}


def stock_model(name: str, frames: int, size: int) -> nn.Module:
    if name in ("i3d_r50", "slow_r50", "x3d_m"):
        from slr_bench.models.backbones.x3d import pytorchvideo_hub

        return getattr(pytorchvideo_hub(), name)()
    from torchvision.models import video

    model = getattr(video, name)()
    if name == "mvit_v2_s":  # as shipped it takes 16 frames of 224 pixels and nothing else
        model.pos_encoding.temporal_size = math.ceil(frames / 2)
        model.pos_encoding.spatial_size = (math.ceil(size / 4),) * 2
    return model


def prepare(job: dict[str, Any], device: torch.device) -> tuple[nn.Module, Tensor]:
    """The model and its input. Stock models are given clips already normalised; ours does that itself."""
    name, frames, size, contender = job["model"], job["frames"], job["size"], job["contender"]
    if (
        contender != "stock" or device.type == "cuda"
    ):  # on a GPU this is cuDNN's search, which anyone turns on
        tune_process(device)
    if contender.startswith("stock"):
        model = stock_model(name, frames, size).to(device)
        if contender == "stock_compiled":
            model.compile()
        return model, torch.randn(job["batch"], 3, frames, size, size, device=device)
    model = create_model(name, num_classes=CLASSES, frames=frames, size=size, weights="none").to(device)
    if contender == "ours_compiled":
        compile_model(model)
    pixels = torch.randint(256, (job["batch"], frames, size, size, 3), dtype=torch.uint8, device=device)
    return model, pixels.permute(0, 4, 1, 2, 3)


def stored_bytes(step: Callable[[], object], model: nn.Module) -> int:
    """Run a training step and count what it keeps for the backward pass, the weights aside."""
    sizes = {}

    def note(tensor: Tensor) -> Tensor:
        sizes[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor.detach()

    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        step()
    weights = {parameter.untyped_storage().data_ptr() for parameter in model.parameters()}
    return sum(size for address, size in sizes.items() if address not in weights)


def measure(job: dict[str, Any]) -> dict[str, Any]:
    """One contender's figures in each mode. A training step is forward, backward and fused AdamW."""
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    device = torch.device(job["device"])
    gpu = device.type == "cuda"
    model, video = prepare(job, device)
    labels = torch.randint(CLASSES, (len(video),), device=device)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-5, fused=True)

    def step() -> None:
        with torch.set_grad_enabled(model.training), torch.autocast(device.type, torch.bfloat16, enabled=gpu):
            loss = nn.functional.cross_entropy(model(video), labels)
        if model.training:
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
        if gpu:
            torch.cuda.synchronize()

    def seconds() -> float:
        start = time.perf_counter()
        step()
        return time.perf_counter() - start

    figures: dict[str, Any] = {mode: {} for mode in job["modes"]}
    for mode, result in figures.items():
        model.train(mode == "training")
        if model.training and not gpu:
            result["memory_mb"] = stored_bytes(step, model) / 1e6
        else:
            result["warm_up_seconds"] = seconds()
    torch.cuda.empty_cache()
    print(READY, flush=True)
    sys.stdin.readline()
    for mode, result in figures.items():
        model.train(mode == "training")
        if gpu:
            step()  # takes back the memory that was given up while waiting
            torch.cuda.reset_peak_memory_stats()
        result["seconds"] = [seconds() for _ in range(job["repeats"])]
        if gpu:
            result["memory_mb"] = torch.cuda.max_memory_allocated() / 1e6
    return figures


def warmed_up(job: dict[str, Any], limit_seconds: float) -> subprocess.Popen[str]:
    """A process that has taken its first steps and waits to be timed, or that has ended."""
    command = [sys.executable, __file__, "--job", json.dumps(job)]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    timer = threading.Timer(limit_seconds, process.kill)
    timer.start()
    while process.stdout.readline() not in (READY + "\n", ""):
        pass
    timer.cancel()
    return process


def timed(job: dict[str, Any], process: subprocess.Popen[str]) -> dict[str, Any]:
    output, _ = process.communicate("\n")
    failure = {"error": f"exit status {process.returncode}"}
    result = job | (failure if process.returncode else json.loads(output.splitlines()[-1]))
    print(json.dumps(result), file=sys.stderr, flush=True)
    return result


def run(jobs: list[dict[str, Any]], warm_together: int, limit_seconds: float) -> list[dict[str, Any]]:
    """Only one process ever runs while one is timed."""
    if warm_together == 1:
        return [timed(job, warmed_up(job, limit_seconds)) for job in jobs]
    jobs = sorted(jobs, key=lambda job: not job["contender"].endswith("_compiled"))  # the slowest first
    with ThreadPoolExecutor(warm_together) as pool:
        processes = list(pool.map(lambda job: warmed_up(job, limit_seconds), jobs))
    return [timed(job, process) for job, process in zip(jobs, processes, strict=True)]


def table(results: list[dict[str, Any]], options: argparse.Namespace) -> str:
    """Median times. After each peer's stands how many times faster the last contender is."""
    found = {
        (one["model"], one["frames"], mode, one["contender"]): one[mode]
        for one, mode in product(results, options.modes)
        if mode in one
    }
    lines = [
        ["Model", "Frames", "Step", *(CONTENDERS[x] for x in options.contenders), "Memory, last / first"]
    ]
    lines.append(["---"] * len(lines[0]))
    for row in product(options.models, options.frames, options.modes):
        group = [found.get((*row, contender), {}) for contender in options.contenders]
        times = [statistics.median(one["seconds"]) * 1e3 if one else None for one in group]
        cells = [f"{ms:,.{0 if ms >= 100 else 1}f} ms" if ms else "failed" for ms in times]
        for index, ms in enumerate(times[:-1]):
            cells[index] += f" ({ms / times[-1]:.2f}x)" if ms and times[-1] else ""
        first, last = group[0].get("memory_mb"), group[-1].get("memory_mb")
        memory = f"{last:,.0f} / {first:,.0f} MB ({last / first:.0%})" if first and last else ""
        lines.append([*map(str, row), *cells, memory])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def hardware(device: str) -> str:
    if device == "cuda":
        return torch.cuda.get_device_name()
    name = torch.cpu.get_capabilities().get("cpu_name") or platform.machine()
    return f"{name}, {torch.backends.cpu.get_cpu_capability()}, {torch.get_num_threads()} threads"


def main() -> None:
    modes = ["inference", "training"]
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--device", choices=["cpu", "cuda"], default="cuda" if torch.cuda.is_available() else "cpu"
    )
    parser.add_argument("--models", nargs="+", default=["mvit_v2_s", "swin3d_t", "i3d_r50"])
    parser.add_argument("--frames", nargs="+", type=int, default=[16, 32, 48])
    parser.add_argument("--modes", nargs="+", choices=modes, default=modes)
    parser.add_argument(
        "--contenders", nargs="+", choices=CONTENDERS, help="the last is compared with the rest"
    )
    parser.add_argument("--size", type=int, default=224)
    parser.add_argument("--batch", type=int, help="default: 1 on a CPU, 8 on a GPU")
    parser.add_argument(
        "--repeats", type=int, help="timed steps after the warm-up; default: 3 on a CPU, 10 on a GPU"
    )
    parser.add_argument("--warm-together", type=int, default=1, help="processes that warm up at once")
    parser.add_argument("--warm-up-limit", type=float, default=1800, help="seconds for each process")
    parser.add_argument("--out", type=Path, help="a JSON file for every timing")
    parser.add_argument("--job", type=json.loads, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.job:
        print(json.dumps(measure(options.job)))
        return

    gpu = options.device == "cuda"
    options.contenders = options.contenders or DEFAULT_CONTENDERS[options.device]
    shared = {
        "device": options.device,
        "size": options.size,
        "batch": options.batch or (8 if gpu else 1),
        "repeats": options.repeats or (10 if gpu else 3),
    }
    jobs = []
    for model, frames, contender in product(options.models, options.frames, options.contenders):
        # Each mode is compiled on its own, so in two processes they can be compiled side by side.
        groups = [[mode] for mode in options.modes] if contender.endswith("_compiled") else [options.modes]
        jobs += [
            {"model": model, "frames": frames, "contender": contender, "modes": x, **shared} for x in groups
        ]
    results = run(jobs, options.warm_together, options.warm_up_limit)
    about = {"hardware": hardware(options.device), "torch": torch.__version__}
    if options.out:
        options.out.parent.mkdir(parents=True, exist_ok=True)
        options.out.write_text(json.dumps(about | {"results": results}, indent=1) + "\n")
    precision = "bf16" if gpu else "fp32"
    print(f"{about['hardware']}; torch {about['torch']}; batch {shared['batch']}; {precision}\n")
    print(table(results, options))
    if any("error" in result for result in results):
        sys.exit("Some contenders failed or passed the warm-up limit.")


if __name__ == "__main__":
    main()
