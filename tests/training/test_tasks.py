"""Pose models and the sentence tasks, from the command line to a prediction."""

import csv
import json

import jiwer
import numpy as np
import pytest
import sacrebleu
import torch
from safetensors.torch import load_file

from slr_bench import Recognizer, load_manifest, read_video
from slr_bench.cli import run
from slr_bench.inference.transcriber import Transcriber
from slr_bench.models import create_model
from slr_bench.results.predictions import read_predictions
from slr_bench.results.record import read_record
from slr_bench.results.sentences import read_sentences
from slr_bench.video.writing import write_video


def trained(output, *overrides, name="train"):
    assert run([name, f"output={output}", *overrides]) == 0
    (record,) = output.glob("*/result.json")
    return record.parent


def write_table(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header.split(), *rows])
    return path


@pytest.mark.parametrize("model", ["pose_conv", "pose_transformer"])
def test_a_pose_model_learns_real_signs_and_predict_repeats_its_scores(model, real_data, tmp_path, capsys):
    root = real_data / "wlasl100"
    data = f"dataset=wlasl100 dataset.root={root} dataset.keypoints={root}/keypoints dataset.max_classes=6"
    folder = trained(tmp_path, *data.split(), f"model={model}", "trainer.epochs=25", "trainer.batch_size=16")
    rows, recognizer = read_predictions(folder), Recognizer.load(folder)
    assert np.mean([row.rank == 1 for row in rows]) > 0.6
    assert "transform" not in read_record(folder).config
    assert str(root) not in (folder / "result.json").read_text() + (folder / "model.json").read_text()
    assert run(["evaluate", f"run={folder}", f"dataset.root={root}", f"output={tmp_path}"]) == 2
    assert "ready-made keypoints" in capsys.readouterr().err
    for row in rows:
        best = recognizer.predict(root / f"keypoints/{row.id}.npz")[0]
        assert (best.label, best.score) == (
            row.predicted,
            pytest.approx(row.score, abs=0.01 if torch.cuda.is_available() else 1e-4),
        )


def test_the_decoder_writes_unseen_sentences_in_their_own_word_order(tmp_path, capsys):
    chosen = "dataset=synthetic_sentences task=translation model=pose_conv trainer.epochs=8"
    folder = trained(tmp_path / "runs", *chosen.split(), "trainer.batch_size=16", "sampler.interval=4")
    rows = [row for row in read_sentences(folder) if row.split == "test"]
    bleu = sacrebleu.corpus_bleu([row.predicted for row in rows], [[row.label for row in rows]]).score
    assert not any(row.seen_sentence or row.seen_signer for row in rows)
    assert read_record(folder).metrics["test"].bleu4 == pytest.approx(bleu)
    assert bleu > 60

    paths = {sample.id: sample.path for sample in load_manifest("synthetic_sentences").samples}
    capsys.readouterr()
    assert run(["predict", str(folder), *(str(paths[row.id]) for row in rows[:20]), "--json"]) == 0
    printed = [json.loads(line)["text"] for line in capsys.readouterr().out.splitlines()]
    assert printed == [row.predicted for row in rows[:20]]


@pytest.fixture
def colour_sentences(small_table, tmp_path):
    """Sentences spliced from the coloured clips, and one that has far too many glosses."""
    rng, rows = np.random.default_rng(0), []
    for number, split in enumerate(["train"] * 16 + ["val"] * 3 + ["test"] * 4):
        signs, signer = rng.permutation(["red", "green", "blue"])[: 2 + number % 2], number // 4
        frames = np.concatenate([read_video(small_table.with_name(f"{sign}{signer}.mp4")) for sign in signs])
        write_video(tmp_path / f"{number}.mp4", frames, fps=25)
        rows.append([f"{number}.mp4", " ".join(signs).upper(), split])
    write_video(tmp_path / "rushed.mp4", frames[:9], fps=25)
    rows.append(["rushed.mp4", "RED RED BLUE", "train"])  # three steps, and the repeat needs a fourth
    return write_table(tmp_path / "sentences.csv", "path glosses split", rows)


def test_an_rgb_encoder_goes_from_single_signs_to_glosses(tiny, colour_sentences, tmp_path, capsys):
    signs = trained(tmp_path / "signs", *tiny[:2], *tiny[3:], "trainer.epochs=10")
    tokens = ["<unknown token>", "<no token>", "BLUE", "RED"]
    start = create_model("resnet3d_mini", num_classes=4, classes=tokens, frames=4, weights=signs, task="ctc")
    saved = load_file(signs / "model.safetensors")
    assert all(
        torch.equal(value, saved[f"encoder.{key}"]) for key, value in start.encoder.state_dict().items()
    )

    data = f"dataset.root={colour_sentences}"
    folder = trained(
        tmp_path / "glosses",
        *("dataset=csv", data, "task=ctc", f"model.weights={signs}", *tiny[3:]),
        *("trainer.epochs=20", "recipe.lr=0.01", "recipe.augment=[]", "recipe.ema_decay=0"),
    )
    record, rows = read_record(folder), [row for row in read_sentences(folder) if row.split == "test"]
    assert record.too_long == ["rushed.mp4"]
    assert "rushed.mp4" in "".join(capsys.readouterr())
    assert record.metrics["test"].wer == jiwer.wer([r.label for r in rows], [r.predicted for r in rows]) < 0.3
    assert record.metrics["val"].wer == min(epoch.val_wer for epoch in record.history)
    transcriber = Transcriber.load(folder)
    assert [transcriber.transcribe(tmp_path / row.id) for row in rows] == [row.predicted for row in rows]
    again = read_record(trained(tmp_path / "again", f"run={folder}", data, "task.beam=4", name="evaluate"))
    assert again.config["task"]["beam"] == 4
    assert again.metrics["test"].wer < 0.3


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("model=pose_conv recipe=strong recipe.mix=0", "recipe=pose"),
        ("model=pose_conv recipe.mix=0.5", "recipe.mix"),
        ("recipe=pose", "recipe=strong"),
        ("task=ctc", "glosses"),
        ("task=ctc sampler=strided", "sampler=whole"),
        ("task=translation dataset.target=glosses", "task=ctc"),
        ("dataset=synthetic_sentences", "task=ctc"),
        ("dataset=synthetic_sentences task=ctc", "no video"),
        ("dataset=synthetic_sentences task=ctc model=pose_conv sampler.interval=500", "sampler.interval"),
    ],
)
def test_parts_that_do_not_go_together_are_refused_before_training(overrides, message, tmp_path, capsys):
    assert run(["train", f"output={tmp_path}", *overrides.split()]) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.glob("*/result.json"))
