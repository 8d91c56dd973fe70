"""Training on several datasets at once."""

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from torch.nn import functional as F

import slr_bench
from slr_bench.cli import run
from slr_bench.manifest import Manifest, Sample
from slr_bench.results.predictions import read_predictions
from slr_bench.runs.joint import refuse_leak
from slr_bench.tasks.joint import JointClassification
from slr_bench.video.writing import write_video


@pytest.fixture
def shades(tmp_path):
    """A second dataset, at another frame rate, whose file names the first has too."""
    folder, rng, lines = tmp_path / "оттенки", np.random.default_rng(1), ["path,label,signer,split"]
    folder.mkdir()
    for number, split in enumerate(["train"] * 8 + ["val"] * 2 + ["test"] * 4):
        frames = rng.integers(0, 60, (10, 6, 8, 3), np.uint8).repeat(8, 1).repeat(8, 2) + np.uint8(
            number % 2 * 180
        )
        write_video(folder / f"red{number}.mp4", frames, fps=10)
        lines.append(
            f"red{number}.mp4,{['dark', 'light'][number % 2]},{'s6' if number < 8 else 'other'},{split}"
        )
    (folder / "clips.csv").write_text("\n".join(lines))
    return folder / "clips.csv"


def test_each_dataset_gets_a_head_and_a_run_over_one_encoder(tiny, shades, tmp_path):
    command = [*tiny, "+also.shades.name=csv", f"+also.shades.root={shades}", "trainer.epochs=15"]
    command += ["recipe.lr=0.005", "recipe.augment=[]"]
    colours, second = runs = slr_bench.train(*command)
    assert [len(result.record.data.classes) for result in runs] == [3, 2]
    assert min(result.metrics["test"].top1 for result in runs) > 0.7
    first, other = (load_file(result.folder / "model.safetensors") for result in runs)
    assert {key for key in first if not torch.equal(first[key], other[key])} == {
        "head.linear.weight",
        "head.linear.bias",
    }
    assert {row.signer for row in read_predictions(colours.folder) if row.seen_signer} == {"s6"}
    assert str(tmp_path) not in (second.folder / "result.json").read_text()

    row = read_predictions(second.folder)[-1]
    best = slr_bench.Recognizer.load(second.folder).predict(shades.with_name(row.id))[0]
    assert (best.label, best.score) == (row.predicted, pytest.approx(row.score, abs=1e-4))
    (second.folder / "predictions.csv").write_text("")
    assert slr_bench.train(*command) == runs

    shades.write_text(shades.read_text().replace("train", "test"))
    with pytest.raises(slr_bench.InputError, match="was trained or selected on"):
        slr_bench.train(*tiny, f"dataset.root={shades}", f"model.weights={colours.folder}")


def test_a_mix_that_leaks_either_way_is_refused(tiny, own_table, capsys):
    listed = own_table.read_text()
    for changed in (listed.replace("s6,test", "s6,train"), listed.replace("s0,train", "s0,test")):
        own_table.write_text(changed)
        assert run(["train", *tiny, "+also.csv.root=" + str(own_table)]) == 2
        assert "csv cannot be mixed with csv, as it was trained or selected on 3" in capsys.readouterr().err


def test_include_is_not_mixed_with_include50(real_data, tmp_path, capsys):
    lists, points = real_data / "annotations", real_data / "include50/keypoints"
    both = [
        f"{key}.{part}"
        for key in ("dataset", "+also.include")
        for part in (f"root={lists}", f"keypoints={points}")
    ]
    assert run(["train", "model=pose_conv", "dataset=include50", *both, f"output={tmp_path}"]) == 2
    assert "include cannot be mixed with include50" in capsys.readouterr().err


def test_two_published_cuts_of_one_sign_in_one_video_are_a_leak():
    def manifest(name, label, split):
        clip = Sample(name, None, label, None, split, digest=name, recording="a video's address")
        return Manifest(name, (label,), (clip,), 25, "official", family=name)

    refuse_leak(manifest("msasl", "drink", "train"), manifest("wlasl", "book", "test"))
    with pytest.raises(slr_bench.InputError, match="same sign in the same video as 1 clips"):
        refuse_leak(manifest("msasl", "Book", "train"), manifest("wlasl", "book", "test"))


def test_a_clips_loss_is_the_cross_entropy_of_its_own_head():
    def manifest(name, classes):
        return Manifest(name, classes, tuple(Sample(name, None, c, None, "train") for c in classes), 25, "")

    first, second = manifest("first", ("a", "b", "c")), manifest("second", ("b", "a"))
    task = JointClassification([first, second], label_smoothing=0.2, mix=0)
    logits = torch.randn(3, 5, generator=torch.Generator().manual_seed(0))
    pair = task.training_pair(logits, [first.samples[1], *second.samples])
    expected = sum(
        F.cross_entropy(own, torch.tensor(labels), label_smoothing=0.2, reduction="sum")
        for own, labels in ((logits[:1, :3], [1]), (logits[1:, 3:], [0, 1]))
    )
    torch.testing.assert_close(task.loss(lambda x: x, *pair), expected)
