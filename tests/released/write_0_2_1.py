"""How `0.2.1.tar.xz` was made. Never make it again: it stands for the files that users already have.

Run with the Python of a checkout of 535d551, as `python write_0_2_1.py ARCHIVE`.

| In the archive | Content |
|---|---|
| `videos/`, `signs/`, `sentences/` | Generated data, each with its `clips.csv` |
| `runs/`, `exports/` | What the commands wrote |
| `start/` | The weights that the runs began from |
| `expected.json` | Each run's folder and overrides, what `predict` said, and how the killed run went on |
"""

import csv
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from itertools import islice, permutations
from pathlib import Path

import numpy as np
import torch

from slr_bench import __version__
from slr_bench.adapters import synthetic_gloves, synthetic_sentences
from slr_bench.adapters.avatar import Avatar
from slr_bench.models import create_model, save_model
from slr_bench.pose.readers import write_npz
from slr_bench.video.writing import write_video

SPLITS = ["train"] * 4 + ["val", "test", "test"]  # of each signer
VIDEOS = "dataset=csv dataset.root=videos/clips.csv"
RGB = f"{VIDEOS} sampler.frames=4 sampler.interval=6 transform.size=32 trainer.batch_size=4 recipe.augment=[]"
# A backbone that does not learn stays as easy to compress as it began.
FROZEN = "model={0} model.weights=start/{0} recipe.backbone_lr=0"
POSE = f"dataset=csv {FROZEN.format('pose_conv')} trainer.batch_size=4"
TRAINED = {
    "rgb": f"{RGB} {FROZEN.format('resnet3d_mini')} recipe.lr=0.02 recipe.mix=0 trainer.epochs=40",
    "pose": f"{POSE} dataset.root=signs/clips.csv recipe.lr=0.003 trainer.epochs=6",
    "ctc": f"{POSE} dataset.root=sentences/clips.csv task=ctc recipe.lr=0.02 trainer.epochs=25",
    "hmm": f"{VIDEOS} model=hmm_gmm",
}
KILLED = f"{RGB} model=swin3d_mini recipe.lr=0.001 trainer.epochs=4 trainer.checkpoint_seconds=0"
COMMAND = [sys.executable, "-m", "slr_bench"]


def slr_bench(words):
    return subprocess.run([*COMMAND, *words.split()], check=True, stdout=subprocess.PIPE, text=True).stdout


def new_run(words):
    before = set(Path("runs").glob("csv-*"))
    slr_bench(words)
    (folder,) = set(Path("runs").glob("csv-*")) - before
    return folder


def write_data(name, column, clips_of, write):
    Path(name).mkdir()
    with Path(name, "clips.csv").open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["path", column, "signer", "split"])
        for signer, split in enumerate(SPLITS):
            for number, (label, clip) in enumerate(clips_of(np.random.default_rng(signer))):
                path = write(Path(name, f"{split}{signer}_{number}"), clip)
                rows.writerow([path.name, label, f"s{signer}", split])


def gloved(rng):
    return islice(synthetic_gloves._signs(Avatar.random(rng), rng), 0, None, 4)


def performed(length):
    def clips(rng):
        signer = synthetic_sentences.Signer.random(rng)
        orders = list(permutations(["BOOK", "HOUSE", "BUY", "WANT"], length))
        for index in rng.permutation(len(orders))[:4]:
            yield " ".join(orders[index]), synthetic_sentences.perform(orders[index], signer, rng)

    return clips


def as_video(stem, frames):
    write_video(stem.with_suffix(".mp4"), frames, fps=25)
    return stem.with_suffix(".mp4")


def as_keypoints(stem, keypoints):
    write_npz(stem.with_suffix(".npz"), keypoints._replace(points=(keypoints.points * 512).round() / 512))
    return stem.with_suffix(".npz")


def write_start(name):
    """Each tensor repeats its first 1,009 numbers. That is a prime, so no two rows are alike."""
    torch.manual_seed(0)
    model = create_model(name, num_classes=1, frames=4, size=32, weights="none").requires_grad_(False)
    for tensor in model.parameters():
        if tensor.ndim == 1:  # biases and scales that began at 0 would hide a fault in what they belong to
            tensor += 0.2 * torch.randn_like(tensor)
        tensor.copy_(tensor.flatten()[torch.arange(tensor.numel()) % 1009].view_as(tensor))
    save_model(model, Path("start", name), classes=["none"], preprocessing={})


def killed_run():
    """The folder of a run that was killed, and the history that it has when 0.2.1 resumes it."""
    process = subprocess.Popen([*COMMAND, "train", *KILLED.split()], start_new_session=True)
    while not (saved := list(Path("runs").glob("*/checkpoint.pt"))):
        time.sleep(0.002)
    os.killpg(process.pid, 9)
    process.wait()
    folder = saved[0].parent
    shutil.copytree(folder, Path("resumed", folder.name))
    slr_bench(f"train {KILLED} output=resumed")
    return folder, json.loads(Path("resumed", folder.name, "result.json").read_bytes())["history"]


def main(archive):
    assert __version__ == "0.2.1"
    write_data("videos", "label", gloved, as_video)
    write_data("signs", "label", performed(1), as_keypoints)
    write_data("sentences", "glosses", performed(3), as_keypoints)
    write_start("pose_conv")
    write_start("resnet3d_mini")
    runs = {kind: new_run(f"train {overrides}") for kind, overrides in TRAINED.items()}
    runs["fusion"] = new_run(f"fuse {runs['rgb']} {runs['hmm']}")
    runs["evaluation"] = new_run(f"evaluate run={runs['rgb']} dataset.root=videos/clips.csv sampler.views=2")
    runs["killed"], history = killed_run()
    for kind in ("rgb", "pose"):
        slr_bench(f"export {runs[kind]} --out exports/{kind}")
    predicted = {}
    for kind, data in {"rgb": "videos", "pose": "signs", "ctc": "sentences"}.items():
        clips = " ".join(sorted(map(str, Path(data).glob("test*"))))
        for model in filter(Path.exists, [runs[kind], Path("exports", kind)]):
            lines = slr_bench(f"predict {model} {clips} --json").splitlines()
            predicted[str(model)] = list(map(json.loads, lines))
    expected = {
        "runs": {kind: str(folder) for kind, folder in runs.items()},
        "overrides": TRAINED | {"killed": KILLED},
        "predicted": predicted,
        "resumed_history": history,
    }
    Path("expected.json").write_text(json.dumps(expected, indent=1))
    shutil.rmtree("runs/reports")

    def anonymous(entry):
        return entry.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)

    with tarfile.open(archive, "w:xz", preset=9) as tar:
        for name in ("expected.json", "videos", "signs", "sentences", "start", "runs", "exports"):
            tar.add(name, filter=anonymous)


if __name__ == "__main__":
    target = Path(sys.argv[1]).absolute()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SLR_BENCH_CACHE"] = str(Path(scratch, "cache"))
        os.chdir(scratch)
        main(target)
