"""Slovo's released models, stood in for by a file of their signature: a linear map of a coarse clip."""

import random
import shutil
import zlib

import cv2
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from scipy.special import softmax

from slr_bench import InputError, Recognizer, load_manifest, read_video
from slr_bench.cli import run
from slr_bench.cli.composing import compose
from slr_bench.config.dataset import DatasetSettings
from slr_bench.inference import released
from slr_bench.inference.networks import load_network
from slr_bench.results.describe import clips_digest, describe_clips
from slr_bench.results.predictions import read_predictions
from slr_bench.results.record import read_record
from slr_bench.video.writing import write_video

FRAMES = 8
SIGNS = [f"знак {number}" for number in range(1000)]


def write_model(path, *, last="Identity", classes=1001, size=224):
    weights = np.random.default_rng(0).normal(0, 0.2, (3 * FRAMES * 16, classes)).astype(np.float32)
    constants = {"blocks": [3, FRAMES, 4, size // 4, 4, size // 4], "flat": [1, -1], "weights": weights}
    graph = helper.make_graph(
        [
            helper.make_node("Reshape", ["input", "blocks"], ["a"]),
            helper.make_node("ReduceMean", ["a"], ["b"], axes=[3, 5]),
            helper.make_node("Reshape", ["b", "flat"], ["c"]),
            helper.make_node("MatMul", ["c", "weights"], ["d"]),
            helper.make_node(last, ["d"], ["output"]),
        ],
        "model",
        [helper.make_tensor_value_info("input", TensorProto.FLOAT, [1, 1, 3, FRAMES, size, size])],
        [helper.make_tensor_value_info("output", TensorProto.FLOAT, [1, classes])],
        [numpy_helper.from_array(np.array(value), name) for name, value in constants.items()],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), path)
    return path


def write_portrait(path, seed):
    """41 frames of 180 x 320, with colours that change smoothly in place and at random in time."""
    coarse = np.random.default_rng(seed).integers(0, 256, (41, 4, 3, 3), np.uint8)
    path.parent.mkdir(exist_ok=True)
    write_video(path, [cv2.resize(frame, (180, 320)) for frame in coarse], fps=30)
    return path


def by_the_paper(model, video):
    """Frames 13, 15, ... 27 of 41; the long side to 300; padded to 300 x 300; the central 224."""
    frames = np.stack([cv2.resize(frame, (169, 300)) for frame in read_video(video)[13:28:2]])
    frames = np.pad(frames, ((0, 0), (0, 0), (65, 66), (0, 0)), constant_values=114)[:, 38:262, 38:262]
    frames = (frames - [123.675, 116.28, 103.53]) / [58.395, 57.12, 57.375]
    clip = frames.transpose(3, 0, 1, 2)[None, None].astype(np.float32)
    return ReferenceEvaluator(str(model)).run(None, {"input": clip})[0][0]


def write_annotations(folder, rows):
    lines = ["attachment_id\ttext\ttrain\tuser_id"]
    lines += ["\t".join(map(str, [*row, number % 6])) for number, row in enumerate(rows)]
    (folder / "annotations.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")


@pytest.fixture
def model(tmp_path, monkeypatch):
    """The makers' names may not be committed, so made-up ones take their place, in a shuffled table."""
    monkeypatch.setattr(released, "released_codes", lambda: [f"{zlib.crc32(s.encode()):08x}" for s in SIGNS])
    write_annotations(
        tmp_path, [(n, sign, True) for n, sign in enumerate(random.Random(0).sample(SIGNS, 1000))]
    )
    return write_model(tmp_path / f"mvit{FRAMES}-2.onnx")


@pytest.mark.parametrize("last", ["Identity", "Softmax"])
def test_predict_follows_the_papers_preprocessing_and_class_order(model, tmp_path, last):
    video = write_portrait(tmp_path / "clip.mp4", 0)
    logits = by_the_paper(model, video)
    loaded = load_network(write_model(model.with_name("Swin8-2 (1).ONNX"), last=last))
    ours = loaded.network(loaded.preprocessing.inputs(loaded.preprocessing.open(video)))[0]
    assert np.std(ours - logits) < 0.03 * np.std(logits)
    best = Recognizer(loaded).predict(video)[0]
    assert (best.label, best.score) == (SIGNS[logits.argmax()], pytest.approx(softmax(logits).max(), rel=0.2))
    assert loaded.card.classes[1000] == "no_event"


def test_the_real_annotations_give_the_makers_class_order(real_data, tmp_path):
    header, *rows = (real_data / "slovo/annotations.csv").read_text(encoding="utf-8").splitlines()
    (tmp_path / "annotations.csv").write_text("\n".join([header, *sorted(rows)]), encoding="utf-8")
    classes = load_network(write_model(tmp_path / "mvit8-2.onnx")).card.classes
    theirs = (real_data / "slovo/classes.tsv").read_text(encoding="utf-8").splitlines()[-1001:]
    assert classes[:1000] == [line.split("\t")[1] for line in theirs[:1000]]


def test_what_cannot_be_known_or_does_not_fit_is_refused(model, tmp_path):
    def refused(path, cause):
        with pytest.raises(InputError, match=cause):
            load_network(path).network(np.zeros((1, 3, FRAMES, 224, 224), np.uint8))

    refused(shutil.copy(model, tmp_path / "best.onnx"), "which interval")
    refused(shutil.copy(model, tmp_path / "mvit32-2.onnx"), "which interval")
    refused(write_model(tmp_path / "small8-2.onnx", size=112), "Slovo's models take")
    refused(write_model(tmp_path / "other8-2.onnx", classes=400), "gives 400 scores")
    (tmp_path / "page8-2.onnx").write_text("<html>Not found</html>")
    refused(tmp_path / "page8-2.onnx", "cannot be read as ONNX")
    write_annotations(tmp_path, [(n, sign, True) for n, sign in enumerate(SIGNS[1:])])
    refused(model, "lack 1 of the 1,000 signs")
    (tmp_path / "annotations.csv").unlink()
    refused(model, r"Put Slovo's annotations\.csv")


def test_evaluate_scores_only_the_makers_test_clips(model, tmp_path, capsys):
    root = tmp_path / "slovo"
    root.mkdir()
    videos = [write_portrait(root / "test" / f"t{seed}.mp4", seed) for seed in range(3)]
    answers = [int(by_the_paper(model, video).argmax()) for video in videos]
    labels = [SIGNS[answers[0]], SIGNS[answers[1]], SIGNS[answers[2] - 1]]
    rows = [(f"a{n}", sign, True) for n, sign in enumerate([*SIGNS, "no_event"])]
    rows += [(f"b{n}", SIGNS[0], True) for n in range(10)] + [(f"t{n}", labels[n], False) for n in range(3)]
    write_annotations(root, rows)
    (root / "train").mkdir()
    for n, clip in enumerate(["a0", *(f"b{n}" for n in range(10))]):
        write_video(root / "train" / f"{clip}.mp4", np.full((2, 16, 16, 3), 20 * n, np.uint8), fps=30)
    manifest = load_manifest("slovo", root)
    assert manifest.split("val")

    command = ["evaluate", f"run={model}", f"output={tmp_path / 'runs'}"]
    data = ["dataset=slovo", f"dataset.root={root}"]
    assert run([*command, *data]) == 0
    (folder,) = tmp_path.glob("runs/slovo-*")
    record = read_record(folder)
    assert {row.id: row.predicted for row in read_predictions(folder)} == {
        f"t{n}": SIGNS[answer] for n, answer in enumerate(answers)
    }
    assert {split: metrics.top1 for split, metrics in record.metrics.items()} == {
        "test": pytest.approx(2 / 3)
    }
    assert record.data.test_digest == clips_digest(manifest.split("test"))
    assert str(tmp_path) not in (folder / "result.json").read_text(encoding="utf-8")
    assert "slovo_mvit" in capsys.readouterr().out
    for overrides, cause in [
        ([], "Give dataset=slovo"),
        ([*data, "dataset.protocol=signer_folds"], "was trained on"),
        ([*data, "sampler.frames=16"], "was fixed"),
    ]:
        assert run([*command, *overrides]) == 2
        assert cause in capsys.readouterr().err


def test_a_released_model_has_met_the_whole_train_split(model, tmp_path):
    rows = [(f"a{n}", sign, True) for n, sign in enumerate([*SIGNS, "no_event"])]
    write_annotations(
        tmp_path, [*rows, *((f"b{n}", SIGNS[0], True) for n in range(10)), ("t", SIGNS[0], False)]
    )
    write_video(tmp_path / "t.mp4", np.zeros((2, 16, 16, 3), np.uint8), fps=30)
    (job,) = compose(["dataset=slovo", f"dataset.root={tmp_path}"])
    dataset = DatasetSettings(**job.config["dataset"])
    manifest = released.data_for_released(dataset, model)
    assert (dataset.load().coverage("val").expected, manifest.coverage("val").expected) == (1, 0)
    assert [clip["seen_signer"] for clip in describe_clips(manifest, manifest.samples)] == [True]
    with pytest.raises(InputError, match="Give dataset=slovo"):
        released.data_for_released(dataset.model_copy(update={"max_classes": 5}), model)
