"""`evaluate`, fine-tuning and `submit` as commands, on data that is not just the run's own."""

import csv
import json
import shutil
from itertools import product

import numpy as np
import pytest

from slr_bench import load_manifest
from slr_bench.cli import run
from slr_bench.video.writing import write_video

TINY = "dataset=folder sampler.frames=4 transform.size=32 trainer.epochs=1 trainer.batch_size=4".split()


def add_clips(root, seed):
    for (index, label), take in product(enumerate("ab"), range(10)):
        (root / label).mkdir(parents=True, exist_ok=True)
        frames = np.random.default_rng([seed, index, take]).integers(0, 256, (8, 16, 16, 3), np.uint8)
        write_video(root / label / f"{seed}-{take}.mp4", frames, fps=25)
    return root


def scored(output):
    (path,) = output.glob("*/predictions.csv")
    with path.open(newline="") as file:
        return {row["id"]: row["split"] for row in csv.DictReader(file)}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """(the run, its data)"""
    root, output = add_clips(tmp_path_factory.mktemp("data"), 0), tmp_path_factory.mktemp("runs")
    assert run(["train", *TINY, f"dataset.root={root}", f"output={output}"]) == 0
    return next(output.glob("folder-*")), root


def evaluate(trained, root, output, *more):
    return run(["evaluate", f"run={trained[0]}", f"dataset.root={root}", f"output={output}", *more])


def test_new_clips_are_all_scored(trained, tmp_path):
    assert evaluate(trained, add_clips(tmp_path / "new", 1), tmp_path / "out") == 0
    assert list(scored(tmp_path / "out").values()) == ["test"] * 20


def test_renamed_training_clips_are_refused(trained, tmp_path, capsys):
    for sample in load_manifest("folder", trained[1]).split("train"):
        (tmp_path / "copy/test" / sample.label).mkdir(parents=True, exist_ok=True)
        shutil.copy(sample.path, tmp_path / "copy/test" / sample.label / f"x{sample.path.name}")
    assert evaluate(trained, tmp_path / "copy", tmp_path / "out") == 2
    assert "was trained or selected on 14 of these test clips" in capsys.readouterr().err


def test_fine_tuning_after_clips_were_added_keeps_the_earlier_splits(trained, tmp_path):
    root, before = add_clips(shutil.copytree(trained[1], tmp_path / "more"), 1), scored(trained[0].parent)
    command = [
        "train",
        *TINY,
        f"dataset.root={root}",
        f"model.weights={trained[0]}",
        f"output={tmp_path / 'out'}",
    ]
    assert run(command) == 0
    after = scored(tmp_path / "out")
    assert {clip: split for clip, split in after.items() if "/0-" in clip} == before
    assert len(after) > len(before)
    assert run([*command, "dataset.split_seed=1"]) == 2


def test_two_submitted_seeds_share_a_row(trained, tmp_path):
    test, table = load_manifest("folder", trained[1]).split("test"), tmp_path / "theirs.csv"
    words = [
        f"predictions={table}",
        "name=X",
        "dataset=folder",
        f"dataset.root={trained[1]}",
        f"output={tmp_path}",
    ]

    def submit(answer, *more):
        table.write_text("id,predicted\n" + "".join(f"{s.id},{answer(s)}\n" for s in test))
        return run(["submit", *words, *more])

    assert (
        submit(lambda s: s.label, "seed=0")
        == submit(lambda s: "ab".index(s.label), "seed=1", "--indices")
        == 0
    )
    assert submit(lambda s: "a", "seed=1") == submit(lambda s: "a", "-m", "seed=2,3") == 2
    assert submit(lambda s: "a", "seed=1", "--replace") == 0
    assert run(["report", str(tmp_path), "--out", str(tmp_path / "report")]) == 0
    (row,) = json.loads((tmp_path / "report/leaderboard.json").read_bytes())["tables"][0]["rows"]
    assert (row["seeds"], row["scores"]["top1"]["value"]) == (2, 0.75)
