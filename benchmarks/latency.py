"""Time one clip through MViTv2-S, ours and stock torchvision's, in torch and in ONNX Runtime.

    python benchmarks/latency.py --scratch latency --out benchmarks/results/latency.json

The ONNX files take minutes to make, and are kept in --scratch for the next run. Weights are random.
"""

import argparse
import json
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import torch
from models import CLASSES, stock_model

from slr_bench.export.conversion import write_onnx
from slr_bench.inference.onnx_network import OnnxNetwork
from slr_bench.inference.torch_network import TorchNetwork
from slr_bench.machine import usable_cores
from slr_bench.models import create_model, tune_process
from slr_bench.storage import replacing

CPU = torch.device("cpu")
CONTENDERS = [
    ("stock", "torch"),
    ("stock", "torch, glibc keeping memory"),
    ("stock", "onnx"),
    ("ours", "torch"),
    ("ours", "torch, glibc keeping memory"),
    ("ours", "onnx"),
]


def build(maker: str, options: argparse.Namespace) -> torch.nn.Module:
    if maker == "stock":
        model = stock_model("mvit_v2_s", options.frames, options.size)
    else:
        model = create_model(
            "mvit_v2_s", num_classes=CLASSES, frames=options.frames, size=options.size, weights="none"
        )
    return model.eval().requires_grad_(False)


def clip_for(maker: str, options: argparse.Namespace) -> np.ndarray:
    """The stock model is given a clip already normalised; ours does that itself."""
    pixels = np.random.default_rng(0).integers(256, size=(1, options.frames, options.size, options.size, 3))
    pixels = np.moveaxis(pixels.astype(np.uint8), -1, 1)
    return np.ascontiguousarray(pixels / np.float32(128) - 1) if maker == "stock" else pixels


def onnx_path(maker: str, options: argparse.Namespace) -> Path:
    return options.scratch / f"{maker}-{options.frames}x{options.size}.onnx"


def export(maker: str, options: argparse.Namespace) -> None:
    with replacing(onnx_path(maker, options)) as path:
        write_onnx(build(maker, options), torch.tensor(clip_for(maker, options)).contiguous(), path)


def measure(maker: str, runtime: str, options: argparse.Namespace) -> dict[str, object]:
    if "glibc" in runtime:
        tune_process(CPU)
    clip = clip_for(maker, options)
    network = (
        OnnxNetwork(onnx_path(maker, options))
        if runtime == "onnx"
        else TorchNetwork(build(maker, options), CPU)
    )
    wall, cpu = [], []
    for _ in range(1 + options.repeats):  # the first pass warms up
        began = time.perf_counter(), time.process_time()
        network(clip)
        wall.append(time.perf_counter() - began[0])
        cpu.append(time.process_time() - began[1])
    return {
        "model": maker,
        "runtime": runtime,
        "seconds": round(statistics.median(wall[1:]), 3),
        "cpu_seconds": round(statistics.median(cpu[1:]), 3),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--scratch", type=Path, required=True)
    parser.add_argument("--out", type=Path)
    parser.add_argument("--frames", type=int, default=32)
    parser.add_argument("--size", type=int, default=224)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    options.scratch.mkdir(parents=True, exist_ok=True)
    rows = []
    # A process for each, so that none inherits another's memory or threads.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for maker, runtime in CONTENDERS:
            if runtime == "onnx" and not onnx_path(maker, options).exists():
                pool.submit(export, maker, options).result()
            rows.append(pool.submit(measure, maker, runtime, options).result())
            print(
                "{model:<6}{runtime:<29}{seconds:>7.3f} s{cpu_seconds:>8.3f} s of CPU".format(**rows[-1]),
                flush=True,
            )
    if options.out:
        setting = {"frames": options.frames, "size": options.size, "cores": usable_cores()}
        versions = {name: version(name) for name in ("torch", "torchvision", "onnxruntime")}
        options.out.write_text(json.dumps({**setting, **versions, "rows": rows}, indent=1) + "\n")


if __name__ == "__main__":
    main()
