"""Exports: what they compute, what they say about themselves, and what they leave alone."""

import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from huggingface_hub import ModelCard
from markdown_it import MarkdownIt

import slr_bench
from slr_bench import InputError, Recognizer, create_model, evaluate, load_manifest
from slr_bench.card import read_card, write_card
from slr_bench.cli import run
from slr_bench.export import exporting
from slr_bench.export.conversion import logit_error, write_onnx
from slr_bench.export.readme import describe_export
from slr_bench.inference.exported import read_export
from slr_bench.inference.networks import load_network
from slr_bench.inference.torch_network import TorchNetwork
from slr_bench.models import resolve_weights
from slr_bench.results.predictions import read_predictions
from slr_bench.results.record import read_record, write_record


@pytest.fixture(scope="module")
def exported(trained_run, tmp_path_factory):
    out = tmp_path_factory.mktemp("export") / "new" / "жесты"
    assert run(["export", str(trained_run), "--out", str(out)]) == 0
    return out


@pytest.fixture
def copied(exported, tmp_path):
    return shutil.copytree(exported, tmp_path / "copy")


@pytest.fixture
def instant(exported, monkeypatch):
    """Conversion takes seconds, so it is replaced by a copy of its result."""
    monkeypatch.setattr(
        exporting, "write_onnx", lambda _, __, path: shutil.copy(exported / "model.onnx", path)
    )


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_predict_repeats_the_runs_predictions_through_torch_and_onnx(trained_run, exported):
    paths = {sample.id: sample.path for sample in load_manifest("synthetic").split("test")}
    recognizers = Recognizer.load(trained_run), Recognizer.load(exported / "model.onnx")
    rows = [row for row in read_predictions(trained_run) if row.split == "test"]
    assert len(rows) == 96
    for row in rows[::4]:
        for recognizer in recognizers:
            best = recognizer.predict(paths[row.id])[0]
            assert (best.label, best.score) == (row.predicted, pytest.approx(row.score, abs=1e-4))


def test_prediction_from_an_export_imports_no_torch(exported):
    sample = load_manifest("synthetic").split("test")[0]
    code = "import sys; from slr_bench.cli import run; sys.exit(run(sys.argv[1:]) or 'torch' in sys.modules)"
    command = [sys.executable, "-c", code, "predict", exported, sample.path, "--json"]
    printed = subprocess.run(command, check=True, capture_output=True).stdout
    assert json.loads(printed)["predictions"][0]["label"] == sample.label


@pytest.mark.parametrize("name", ["swin3d_mini", "tsm_resnet18", "pose_transformer", "pose_conv"])
def test_the_other_families_export(name, tmp_path):
    torch.manual_seed(0)
    model = create_model(name, num_classes=5, frames=6, size=40, weights="none")
    with torch.no_grad():
        for parameter in model.parameters():  # a branch that starts at zero would hide its faults
            parameter += 0.05 * torch.randn_like(parameter)
    network = TorchNetwork(model.eval(), torch.device("cpu"))
    write_onnx(model, model.example(1), tmp_path / "model.onnx")
    largest = np.abs(network(model.example(1).numpy())).max()
    assert logit_error(network, tmp_path / "model.onnx") < 1e-4 * largest


def test_the_card_names_the_data_and_no_file_names_a_folder(trained_run, exported):
    text = (exported / "README.md").read_text(encoding="utf-8")
    top1 = read_record(trained_run).metrics["test"].top1
    for fact in ("Synthetic data", "| Licence | MIT", f"| test | 96 | {top1:.1%} |", "[1, 3, 16, 48, 48]"):
        assert fact in text
    assert "Partial" not in text
    assert read_card(exported) == read_card(trained_run)
    for content in contents(exported).values():
        for folder in (Path(slr_bench.__file__).parent, Path(torch.__file__).parent, trained_run.parent):
            assert str(folder).encode() not in content


@pytest.mark.parametrize(
    ("name", "licence"),
    [("wlasl300", "C-UDA"), ("slovo", "CC BY-SA"), ("lsa64", "CC BY-NC-SA"), ("folder", "not known")],
)
def test_the_card_gives_the_licence_marks_partial_data_and_keeps_text_as_text(exported, name, licence):
    export, awkward = read_export(exported), "_a_ | <b>*c*</b> [d](e) `f` &amp; my_run"
    data = {"name": name, "synthetic": False, "absent": {"a": "missing"}, "total_classes": 300}
    export.run.data, export.run.command = export.run.data.model_copy(update=data), awkward
    page = MarkdownIt().enable("table").render(describe_export(export, exported))
    assert licence in page
    assert "Partial data: 12 of 300 classes, and 336 of their 337 clips" in page
    assert "Synthetic data" not in page
    assert "<td>_a_ | &lt;b&gt;*c*&lt;/b&gt; [d](e) `f` &amp;amp; my_run</td>" in page


def test_wrong_logits_leave_no_new_export_and_keep_an_old_one(
    trained_run, instant, copied, tmp_path, monkeypatch, capsys
):
    right, before = TorchNetwork.__call__, contents(copied)
    monkeypatch.setattr(TorchNetwork, "__call__", lambda self, clips: right(self, clips[:, :, ::-1].copy()))
    for out in (tmp_path / "new", copied):
        assert run(["export", str(trained_run), "--out", str(out)]) == 2
        assert "differ from torch's" in capsys.readouterr().err
    assert not (tmp_path / "new").exists()
    assert contents(copied) == before


def test_only_an_unchanged_export_is_replaced(trained_run, instant, copied, tmp_path, capsys):
    (copied / "notes.txt").write_text("mine")
    assert run(["export", str(trained_run), "--out", str(copied)]) == 0
    assert (copied / "notes.txt").read_text() == "mine"
    (copied / "README.md").write_text("edited")
    (tmp_path / "other").mkdir()
    (tmp_path / "other" / "export.json").write_text("[]")
    for out in (copied, tmp_path / "other", shutil.copytree(trained_run, tmp_path / "run")):
        before = contents(out)
        assert run(["export", str(trained_run), "--out", str(out)]) == 2
        assert "Move it, or give another --out" in capsys.readouterr().err
        assert contents(out) == before


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("model.onnx", lambda old: old[:-9], "not the file that was exported"),
        ("export.json", lambda old: old.replace(b'n": 1', b'n": 99', 1), "format version 99"),
        ("export.json", lambda old: old.replace(b'"run"', b'"ran"'), r"damaged \(it has no valid run\)"),
        ("model.json", lambda old: old.replace(b'"circle-in-quick",', b""), "names 11 classes"),
        ("model.json", lambda old: old.replace(b'"classification"', b'"ctc"'), "task=ctc"),
    ],
)
def test_a_damaged_export_is_refused(copied, name, change, cause):
    (copied / name).write_bytes(change((copied / name).read_bytes()))
    with pytest.raises(InputError, match=cause):
        load_network(copied)


def test_what_is_no_classifier_is_refused(trained_run, exported, tmp_path, capsys):
    sentences = shutil.copytree(trained_run, tmp_path / "sentences")
    write_card(sentences, replace(read_card(sentences), task="translation"))
    record = read_record(trained_run)
    record.config["model"]["name"] = "hmm_gmm"
    write_record(tmp_path, record)
    for folder, cause in [(sentences, "task=translation"), (tmp_path, "hmm_gmm"), (exported, "already")]:
        assert run(["export", str(folder), "--out", str(tmp_path / "out")]) == 2
        assert cause in capsys.readouterr().err


def test_an_evaluated_export_is_an_ordinary_run_and_meets_no_clip_it_learnt(
    trained_run, copied, tmp_path, capsys
):
    command = ["evaluate", f"run={copied}", f"output={tmp_path / 'runs'}"]
    assert run(command) == 0
    (folder,) = tmp_path.glob("runs/synthetic-*")
    assert read_record(folder).metrics == read_record(trained_run).metrics
    assert [row[:6] for row in read_predictions(folder)] == [row[:6] for row in read_predictions(trained_run)]
    assert run([*command, "dataset.protocol=random"]) == 2
    assert "trained or selected on" in capsys.readouterr().err
    (copied / "seen_clips.json").write_text('{"format_version": 1, "train": [], "val": []}')
    assert run([*command, "dataset.protocol=random"]) == 2


def test_an_export_meets_the_same_corruption_as_its_run(trained_run, exported, tmp_path):
    ranks = []
    for model in trained_run, exported:
        runs = evaluate(model, "corruption=occlusion", "strength=5", f"output={tmp_path}")
        ranks.append([[row.rank for row in read_predictions(each.folder)] for each in runs])
    assert ranks[0] == ranks[1]
    assert ranks[0][0] != ranks[0][1]


def test_int8_of_a_transformer_states_the_cost_that_evaluate_measures(trained_run, instant, tmp_path):
    out = tmp_path / "int8"
    assert run(["export", str(trained_run), "--out", str(out), "--int8"]) == 0
    assert run(["evaluate", f"run={out}", f"output={tmp_path}"]) == 0
    record, cost = read_record(next(tmp_path.glob("synthetic-*"))), read_export(out).int8
    assert (record.config["onnx"], record.metrics["val"]) == ("int8", cost.int8)
    assert cost.float32 == read_record(trained_run).metrics["val"]
    assert cost.int8.top1 >= cost.float32.top1 - 0.05
    assert (out / "model.onnx").stat().st_size == cost.int8_bytes < 0.7 * cost.float32_bytes
    assert re.search(rf"\| int8, .* MB \| 48 \| {cost.int8.top1:.1%}", (out / "README.md").read_text())


def test_int8_of_a_convolutional_model_needs_its_data(tiny, small_table, tmp_path, capsys):
    assert run(["train", *tiny, "trainer.epochs=8", "sampler.views=2"]) == 0
    (folder,) = tmp_path.glob("runs/csv-*")
    command = ["export", str(folder), "--out", str(tmp_path / "int8"), "--int8"]
    assert run(command) == 2
    assert "--root PATH" in capsys.readouterr().err
    assert run([*command, "--root", str(small_table)]) == 0
    cost = read_export(tmp_path / "int8").int8
    assert cost.float32 == read_record(folder).metrics["val"]
    assert cost.int8_bytes < 0.35 * cost.float32_bytes
    exact, rough = load_network(folder), load_network(tmp_path / "int8")
    inputs = exact.preprocessing.read(small_table.with_name("red7.mp4"))
    logits = exact.network(inputs)
    assert 0 < np.abs(rough.network(inputs) - logits).max() < 0.2 * np.ptp(logits)


def test_the_hub_reads_the_cards_metadata_and_gets_no_score_that_needs_a_caveat(trained_run, exported):
    def metadata(**changes):
        export = read_export(exported)
        export.run.data = export.run.data.model_copy(update=changes)
        return ModelCard(describe_export(export, exported)).data

    real, test = {"name": "wlasl100", "synthetic": False}, read_record(trained_run).metrics["test"]
    whole = metadata(**real)
    assert (whole.pipeline_tag, whole.license, whole.license_name) == (
        "video-classification",
        "other",
        "wlasl-terms",
    )
    assert whole.license_link == "https://github.com/dxli94/WLASL"
    expected = [test.top1, test.top5, test.mean_class_top1]
    assert [result.metric_value for result in whole.eval_results] == pytest.approx(expected, abs=1e-4)
    own = metadata(name="csv", synthetic=False)
    assert own.license is None
    for flawed in own, metadata(), metadata(**real, total_classes=100), metadata(**real, caveat="one signer"):
        assert not flawed.eval_results


def test_an_export_is_fine_tuned_or_says_where_its_weights_are(trained_run, exported, instant, tmp_path):
    card, name = read_card(trained_run), read_record(trained_run).name
    assert card.sha256 in (exported / "README.md").read_text()
    with pytest.raises(InputError, match=f"in the run {name}.*--weights"):
        resolve_weights(card.name, exported)
    assert run(["export", str(trained_run), "--out", str(tmp_path), "--weights"]) == 0
    source = resolve_weights(card.name, tmp_path)
    assert (source.name, source.sha256) == (name, card.sha256)
