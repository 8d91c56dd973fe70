"""A dry run: what a sweep would do, and roughly what it would cost."""

import time
from collections.abc import Sequence
from functools import cache

from slr_bench.console import duration
from slr_bench.data.pixel_preprocessing import PixelPreprocessing
from slr_bench.machine import usable_cores
from slr_bench.manifest import SPLITS
from slr_bench.models import create_model, tune_process
from slr_bench.models.runtime import device_kind
from slr_bench.runs.planning import Job
from slr_bench.sweep.scheduling import Slots
from slr_bench.training.hardware import Hardware
from slr_bench.video.probing import VideoInfo, probe_videos

_BYTES_PER_CACHED_PIXEL = 0.4  # as for Slovo; LSA64 and WLASL take about half
_CHECKPOINT_COPIES = 5  # the weights, their average, the selected ones and AdamW's two moments


def print_plan(jobs: Sequence[Job]) -> None:
    seconds, weights, done = 0.0, [], 0
    for job in jobs:
        record, settings = job.saved_record(), job.settings
        status, left = record.status if record else "new", 0.0
        done += status == "finished"
        if status != "finished" and settings.reads != "gloves":
            shape = (settings.model.name, settings.sampler.frames, settings.transform.size, len(job.outputs))
            per_frame, size = _measure(*shape, settings.trainer.device, settings.trainer.precision)
            left = (
                per_frame
                * _frames_left(job, len(record.history if record else []))
                / settings.trainer.devices
            )
            seconds += left
            weights.append(size)
        print(f"{job.record.name}  {status}" + (f"  {duration(left)}" if left else ""))
    print(f"{len(jobs)} runs: {done} done, {len(jobs) - done} to do.")
    if weights:
        slots = Slots.available(jobs)
        disk = sum(weights) + _CHECKPOINT_COPIES * max(weights) * slots.jobs
        seconds /= max(1, slots.gpus // slots.width)
        print(f"Time: about {duration(seconds)} of model steps on this machine, without loading.")
        print(
            f"Disk: about {disk / 1e6:,.0f} MB of runs and {_cache_bytes(jobs) / 1e6:,.0f} MB of frame cache."
        )


def _frames_left(job: Job, epochs_done: int) -> float:
    """To train on. A frame that is only scored costs about a third as much."""
    train, val, test = (sum(map(job.frames_encoded, job.manifest.split(split))) for split in SPLITS)
    trainer, views = job.settings.trainer, job.settings.views / 3
    fitting = (
        (train + val) * views if trainer.probe else (trainer.epochs - epochs_done) * (train + val * views)
    )
    return fitting * job.trains + (val + test) * views


@cache
def _measure(
    name: str, frames: int, size: int, classes: int, device: str, precision: str
) -> tuple[float, int]:
    """Seconds to train on one frame, timed on random clips, and the bytes of the weights."""
    hardware = Hardware.claim(device_kind(device), 0, precision=precision, cores=usable_cores())
    tune_process(hardware.device)
    model = create_model(name, num_classes=classes, frames=frames, size=size, weights="none").to(
        hardware.device
    )
    count = min(16, max(1, (64 if hardware.device.type == "cuda" else 8) * 224**2 // (frames * size**2)))
    clips = model.example(32 if name.startswith("pose_") else count).to(hardware.device)
    for _ in range(2):  # the first pass warms up
        began = time.perf_counter()
        with hardware.autocast():
            model(clips).float().sum().backward()
        hardware.synchronize()
    return (time.perf_counter() - began) / (len(clips) * frames), sum(p.nbytes for p in model.parameters())


def _cache_bytes(jobs: Sequence[Job]) -> float:
    clips = {
        (job.preprocessing.store.framing, sample.path, sample.start_seconds, sample.seconds)
        for job in jobs
        if isinstance(job.preprocessing, PixelPreprocessing)
        and job.settings.reads == "pixels"
        and job.settings.cache.enabled
        for sample in job.manifest.samples
    }
    probes, pixels = probe_videos(clip[1] for clip in clips), 0.0
    for framing, path, _, seconds in clips:
        if isinstance(info := probes.get(path), VideoInfo):
            _, width, height = framing.fit(info.width, info.height)
            pixels += seconds * info.fps * width * height
    return pixels * _BYTES_PER_CACHED_PIXEL
