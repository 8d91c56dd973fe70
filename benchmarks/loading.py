"""Time loading a training clip, and building the frame cache, beside the usual ways. One core throughout.

Every contender gives a tensor of 32 x 2 frames, framed on 300 pixels, cut to 224 at random, with the paper
recipe's augmentations. The contenders take turns on each video, so that a drift in speed reaches them all.
"""

import os
import statistics
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"

import albumentations as A
import av
import cv2
import numpy as np
import torch

import slr_bench
from slr_bench.cli.composing import compose
from slr_bench.config.recipe import AugmentationSettings
from slr_bench.data.augmentation import Augmentation, _build
from slr_bench.data.loading import Clips
from slr_bench.video.probing import probe_videos
from slr_bench.video.streams import open_stream

import decord  # isort: skip  (it must come after torch)

VIDEOS = {
    "Slovo 720p": ("slovo/untrimmed/*.mp4", "pad", 30),
    "LSA64 1080p": ("lsa64/*/*.mp4", "squeeze", 59.94),
    "WLASL 1080p": ("wlasl_originals/videos/*.mp4", "crop", 25),
}
SLOVO_FRAMES = 1_050_000  # the sum of the `length` column of its annotations, rounded up
SAMPLER = slr_bench.StridedSampler(frames=32, interval=2)
RNG = np.random.default_rng(0)
RECIPES = {"transformers": "mvit_v2_s", "ResNets": "i3d_r50"}  # the paper augments them differently
ROUNDS = 3
DRAWS = 100  # of a cheap contender in a round: enough for the augmentations' coins to even out
SAMPLINGS = {"420": cv2.IMWRITE_JPEG_SAMPLING_FACTOR_420, "444": cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444}


def race(contenders, count):
    """Milliseconds of CPU time for a call on one of `count` videos. A contender is (work, calls a video)."""
    rounds = []
    for _ in range(ROUNDS):
        seconds = Counter()
        for video in range(count):
            for name, (work, calls) in contenders.items():
                began = time.process_time()
                for _ in range(calls):
                    work(video)
                seconds[name] += (time.process_time() - began) / calls
        rounds.append(seconds)
    return {name: 1e3 / count * statistics.median(one[name] for one in rounds) for name in contenders}


def finish(frames, augment):
    return torch.from_numpy(augment(images=frames)["images"]).permute(3, 0, 1, 2)


def with_decord(augment, videos, number):
    path, width, height = videos[number]
    video = decord.VideoReader(str(path), width=width, height=height, num_threads=1)
    frames = video.get_batch(SAMPLER(len(video), RNG)[0]).asnumpy()
    left = max(0, (width - 300) // 2)
    return finish(frames[:, :, left : left + 300], augment)


def with_jpegs(augment, videos, number):
    files = videos[number]
    frames = [cv2.imread(files[i], cv2.IMREAD_COLOR_RGB) for i in SAMPLER(len(files), RNG)[0]]
    return finish(np.stack(frames), augment)


def decode(path, *, rgb):
    with open_stream(path) as stream:
        converter = av.video.reformatter.VideoReformatter()
        for frame in stream.container.decode(stream):
            if rgb:
                converter.reformat(frame, format="rgb24", threads=1).to_ndarray()


def all_frames(store, sample):
    times, frame = store.open(sample)
    return np.stack([frame(index) for index in range(len(times) - 1)])


def write_jpegs(frames, prefix, quality, sampling):
    names = [f"{prefix}_{index}.jpg" for index in range(len(frames))]
    options = [cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, sampling]
    for name, frame in zip(names, frames, strict=True):
        cv2.imwrite(name, frame[..., ::-1], options)
    return names


def time_loading(clips, model, reduced, jpegs):
    recipe = compose(["recipe=slovo_paper", f"model={model}"])[0].config["recipe"]
    settings = AugmentationSettings(flip=recipe["flip"], time=recipe["time"], augment=recipe["augment"])
    ours = Clips(clips.manifest, "train", clips.preprocessing, Augmentation(clips.preprocessing, settings, 0))
    cut = [A.PadIfNeeded(300, 300, fill=114), A.RandomCrop(224, 224)]
    steps = [*cut, A.HorizontalFlip(), *_build(settings.augment)]
    plain, normalising = A.Compose(steps, seed=0), A.Compose([*steps, A.Normalize()], seed=0)
    many = DRAWS // len(ours)
    contenders = {
        "decord": (partial(with_decord, plain, reduced), max(1, many // 20)),
        "JPEG files": (partial(with_jpegs, normalising, jpegs["420"]), many),
        "Not normalised": (partial(with_jpegs, plain, jpegs["420"]), many),
        "Full colour": (partial(with_jpegs, normalising, jpegs["444"]), many),
        "slr-bench": (ours.__getitem__, many),
    }
    ms = race(contenders, len(ours))
    own = ms.pop("slr-bench")
    return {name: f"{t:.1f} ms ({t / own:.1f}x)" for name, t in ms.items()} | {"slr-bench": f"{own:.1f} ms"}


def time_building(store, samples):
    def build(number):
        store._path(samples[number]).unlink()
        store.open(samples[number])

    contenders = {
        "Decode": lambda number: decode(samples[number].path, rgb=False),
        "Decode to RGB": lambda number: decode(samples[number].path, rgb=True),
        "Build": build,
    }
    ms = race({name: (work, 1) for name, work in contenders.items()}, len(samples))
    build = ms.pop("Build")
    return {name: f"{t:.0f} ms ({build / t:.2f}x)" for name, t in ms.items()} | {"Build": f"{build:.0f} ms"}


def measure(paths, framing, fps, scratch):
    """Rows of the loading table, the row of the building table, and a cached frame's bytes."""
    table = scratch / "clips.csv"
    rows = [f"{path},a,train" for path in paths] + [f"{paths[0]},a,test"]  # or some would be drawn for test
    table.write_text("\n".join(["path,label,split", *rows]))
    options = {"recipe": "slovo_paper", "framing": framing, "fps": fps, "protocol": "trainval"}
    clips = slr_bench.load_dataset("csv", table, **options)
    store = clips.preprocessing.store
    uncached = slr_bench.load_dataset("csv", table, cache=False, **options).preprocessing.store

    jpegs, reduced, psnr = {name: [] for name in SAMPLINGS}, [], []
    for number, sample in enumerate(clips.samples):
        frames = all_frames(uncached, sample)
        psnr.append(cv2.PSNR(frames, all_frames(store, sample)))
        for name, sampling in SAMPLINGS.items():
            jpegs[name].append(write_jpegs(frames, scratch / f"{name}_{number}", store.quality, sampling))
        height, width = decord.VideoReader(str(sample.path))[0].shape[:2]
        share, width, height = store.framing.fit(width, height)
        reduced.append((sample.path, round(width / share), height))

    size = sum(path.stat().st_size for path in store.folder.glob("*/*.frames")) / sum(map(len, jpegs["420"]))
    loading = [
        {"Recipe for": name} | time_loading(clips, model, reduced, jpegs) for name, model in RECIPES.items()
    ]
    fidelity = {"PSNR": f"{statistics.fmean(psnr):.1f} dB", "kB a frame": f"{size / 1e3:.1f}"}
    return loading, time_building(store, clips.samples) | fidelity, size


def print_table(rows):
    for cells in (rows[0], ["---"] * len(rows[0]), *(row.values() for row in rows)):
        print(f"| {' | '.join(cells)} |")
    print()


def main():
    if not os.environ.get("SLR_BENCH_REAL_DATA"):
        print("Loading is not timed: SLR_BENCH_REAL_DATA is not set.")
        return
    cv2.setNumThreads(0)
    torch.set_num_threads(1)
    loading, building = [], []
    for name, (pattern, framing, fps) in VIDEOS.items():
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["SLR_BENCH_CACHE"] = scratch
            found = probe_videos(sorted(Path(os.environ["SLR_BENCH_REAL_DATA"]).absolute().glob(pattern)))
            paths = [path for path, info in found.items() if info.height >= 1080]
            rows, row, size = measure(paths, framing, fps, Path(scratch))
        title = {"Videos": f"{name} ({len(paths)})"}
        loading += [title | one for one in rows]
        building.append(title | row)
        if name.startswith("Slovo"):
            projection = f"Slovo's cache, projected: {size * SLOVO_FRAMES / 1e9:.0f} GB"
    print_table(sorted(loading, key=lambda row: list(RECIPES).index(row["Recipe for"])))
    print_table(building)
    print(projection)


if __name__ == "__main__":
    main()
