"""How long a network's training will take here."""

import time

from slr_bench.card import Blueprint
from slr_bench.machine import usable_cores
from slr_bench.manifest import SPLITS
from slr_bench.models import create_model, tune_process
from slr_bench.models.runtime import device_kind
from slr_bench.models.weights.sources import as_trained
from slr_bench.runs.method import Estimate, Job, Once
from slr_bench.runs.outputs import frames_encoded, output_names
from slr_bench.training.hardware import Hardware

_PICTURE = 3 * 224**2


def estimate_training(job: Job, epochs_done: int, once: Once) -> Estimate:
    settings, trainer = job.settings, job.settings.trainer
    shape = settings.sampler.frames, settings.transform.size, len(output_names(settings, job.manifest))
    blueprint = once(as_trained, settings.model.blueprint, settings.model.weights)
    per_frame, size = once(_measure, blueprint, *shape, trainer.device, trainer.precision)
    return Estimate(per_frame * _frames_left(job, epochs_done) / trainer.devices, size)


def _frames_left(job: Job, epochs_done: int) -> float:
    """To train on. A frame that is only scored costs about a third as much."""
    train, val, test = (
        sum(frames_encoded(job.settings, job.manifest, job.manifest.split(split))) for split in SPLITS
    )
    train += sum(len(part.manifest.split("train")) for part in job.parts) * job.settings.sampler.frames
    trainer, views = job.settings.trainer, job.inputs.view_count / 3
    fitting = (
        (train + val) * views if trainer.probe else (trainer.epochs - epochs_done) * (train + val * views)
    )
    return fitting + (val + test * trainer.score_test) * views


def _measure(
    blueprint: Blueprint, frames: int, size: int, classes: int, device: str, precision: str
) -> tuple[float, int]:
    """Seconds to train on one frame, timed on random clips, and the bytes of the weights."""
    hardware = Hardware.claim(device_kind(device), 0, precision=precision, cores=usable_cores())
    tune_process(hardware.device)
    model = create_model(blueprint, num_classes=classes, frames=frames, size=size, weights="none")
    model.to(hardware.device)
    count = (64 if hardware.device.type == "cuda" else 8) * _PICTURE // model.example(1).numel()
    clips = model.example(min(32, max(2, count))).to(hardware.device)
    for _ in range(2):  # the first pass warms up
        began = time.perf_counter()
        with hardware.autocast():
            model(clips).float().sum().backward()
        hardware.synchronize()
    return (time.perf_counter() - began) / (len(clips) * frames), sum(p.nbytes for p in model.parameters())
