"""What a single run computes. Commands are run in this process, and their jobs in processes of their own."""

import json
import re
import shutil
from itertools import product

import pytest
import torch
from safetensors.torch import load_file
from sklearn.metrics import accuracy_score

from slr_bench import load_manifest
from slr_bench.cli import run
from slr_bench.results.predictions import read_predictions
from slr_bench.results.record import read_record


@pytest.fixture
def command(tiny, tmp_path):
    """Run a command that makes one new run, and give that run's folder."""

    def call(name, *overrides):
        before = set(tmp_path.glob("*/*/result.json"))
        base = tiny if name == "train" else tiny[1:3]
        assert run([name, *base, *overrides]) == 0
        (new,) = set(tmp_path.glob("*/*/result.json")) - before
        return new.parent

    return call


def weights(folder):
    return (folder / "model.safetensors").read_bytes()


def test_a_run_learns_and_leaves_a_whole_record_without_paths(command, tmp_path, small_table, capsys):
    folder = command("train", "trainer.epochs=25", "recipe.lr=0.003")
    assert sorted(path.name for path in folder.iterdir()) == [
        "model.json",
        "model.safetensors",
        "predictions.csv",
        "result.backup.json",
        "result.json",
        "scores.npz",
        "seen_clips.json",
    ]
    record, rows = read_record(folder), [row for row in read_predictions(folder) if row.split == "test"]
    assert record.status == "finished"
    assert record.metrics["test"].count == len(rows) == 7
    assert (
        record.metrics["test"].top1
        == accuracy_score([r.label for r in rows], [r.predicted for r in rows])
        > 0.8
    )
    assert record.metrics["val"].top1 == max(epoch.val_top1 for epoch in record.history)
    assert min(record.cost.clips_per_second, record.cost.peak_memory_mb, record.cost.data_wait_share) > 0
    assert json.loads((folder / "model.json").read_text())["preprocessing"]["fps"] == 25
    for name in ("result.json", "model.json", "predictions.csv"):
        assert str(tmp_path.parent) not in (folder / name).read_text()
    assert re.search(r"Leaderboard: \S+leaderboard.html", capsys.readouterr().out)


def test_test_labels_do_not_steer_the_choice_of_checkpoint(command, own_table):
    honest = command("train", "trainer.epochs=5")
    turned = {"red": "green", "green": "blue", "blue": "red"}
    own_table.write_text(
        re.sub(r",(\w+)(,s\d,test)", lambda m: f",{turned[m[1]]}{m[2]}", own_table.read_text())
    )
    shuffled = command("train", "trainer.epochs=5", f"dataset.root={own_table}")
    assert read_record(honest).metrics["test"] != read_record(shuffled).metrics["test"]
    assert read_record(honest).selected_epoch == read_record(shuffled).selected_epoch
    assert weights(honest) == weights(shuffled)


def test_the_seed_fixes_the_result_whatever_the_workers(command, tmp_path):
    alone = command("train", "trainer.workers=0")
    helped = command("train", "trainer.workers=2", f"output={tmp_path / 'other'}")
    assert alone.name == helped.name
    assert weights(alone) == weights(helped)
    assert read_predictions(alone) == read_predictions(helped)
    assert weights(command("train", "seed=1")) != weights(alone)


def test_small_passes_and_two_ranks_give_the_whole_batchs_step(command):
    plain = (
        "model=mvit_v2_mini",
        "recipe.mix=0",
        "dataset.protocol=trainval",
        "trainer.batch_size=5",
        "trainer.epochs=1",
    )
    whole = load_file(command("train", *plain) / "model.safetensors")["head.linear.weight"]
    for change, same in [
        ("trainer.micro_batch_size=2", True),
        ("trainer.devices=2", True),
        ("trainer.batch_size=4", False),
    ]:
        other = load_file(command("train", *plain, change) / "model.safetensors")["head.linear.weight"]
        assert torch.allclose(whole, other, atol=2e-5) == same, change


def test_without_validation_the_last_epoch_is_kept(command):
    record = read_record(command("train", "dataset.protocol=trainval", "trainer.epochs=3"))
    assert (record.selected_epoch, list(record.metrics)) == (3, ["test"])


def test_a_probe_moves_the_head_alone(command):
    source = command("train")
    probed = load_file(
        command("train", f"model.weights={source}", "trainer.probe=true") / "model.safetensors"
    )
    before = load_file(source / "model.safetensors")
    assert {key for key in before if not torch.equal(before[key], probed[key])} == {
        "head.linear.weight",
        "head.linear.bias",
    }


def test_evaluating_on_one_two_or_three_ranks_repeats_the_predictions(command):
    trained = command("train", "trainer.batch_size=2", "sampler.views=2", "sweep.parallel=1")
    expected = read_predictions(trained)
    for ranks in (1, 2, 3):
        again = command("evaluate", f"run={trained}", f"trainer.devices={ranks}")
        assert read_record(again).cost.devices == ranks
        assert [row[:6] for row in read_predictions(again)] == [row[:6] for row in expected]
        assert [row.score for row in read_predictions(again)] == pytest.approx(
            [r.score for r in expected], abs=1e-5
        )


def test_evaluate_refuses_other_classes_training_clips_and_fixed_settings(command, tiny, own_table, capsys):
    trained = command("train")

    def refusal(*overrides):
        assert run(["evaluate", f"run={trained}", *tiny[1:3], *overrides]) == 2
        return capsys.readouterr().err

    own_table.write_text(re.sub(r"(,s\d)", r"ish\1", own_table.read_text()))
    assert "knows the sign of no test clip" in refusal(f"dataset.root={own_table}")
    assert "was trained or selected on" in refusal("dataset.protocol=signer_folds")
    assert "transform.size was fixed" in refusal("transform.size=64")
    assert run(["train", *tiny, f"model.weights={trained}", "dataset.protocol=signer_folds"]) == 2
    assert "was trained or selected on" in capsys.readouterr().err


def test_a_run_on_train_and_val_is_not_scored_on_val(command, tiny, capsys):
    trained = command("train", "dataset.protocol=trainval", "sampler=uniform", "trainer.epochs=1")
    assert run(["evaluate", f"run={trained}", *tiny[1:3], "dataset.protocol=official"]) == 2
    assert "6 of these val clips" in capsys.readouterr().err
    assert read_predictions(command("evaluate", f"run={trained}")) == read_predictions(trained)


def test_awkward_labels_ids_and_paths_survive_to_the_report(command, small_table, tmp_path):
    root, videos = tmp_path / "жесты, год (1)", iter(sorted(small_table.parent.glob("*.mp4")))
    (root / "videos").mkdir(parents=True)
    labels = ["no", "None", "7:45", "С", "с", "нежный, мягкий"]
    glosses = [{"gloss": label, "instances": []} for label in labels]
    for number, (gloss, split) in enumerate(product(glosses, ["test", "train"]), 335):
        shutil.copy(next(videos), root / "videos" / f"{number:05}.mp4")
        clip = {"video_id": f"{number:05}", "signer_id": 1, "split": split, "url": str(number)}
        gloss["instances"].append({**clip, "frame_start": 1, "frame_end": -1})
    (root / "WLASL_v0.3.json").write_text(json.dumps(glosses))
    trained = command("train", "dataset=wlasl100", f"dataset.root={root}", f"output={tmp_path / 'итоги, 1'}")
    predictions = {row.id: row.label for row in read_predictions(trained)}
    assert (predictions["00335"], set(predictions.values())) == ("no", set(labels))
    (report,) = trained.parent.glob("reports/*/leaderboard.json")
    assert "нежный, мягкий" in json.dumps(json.loads(report.read_text()), ensure_ascii=False)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
@pytest.mark.parametrize("precision", ["auto", "fp16"])
def test_a_gpu_is_chosen_and_trains_in_mixed_precision(command, precision):
    record = read_record(
        command(
            "train",
            "trainer.epochs=25",
            "recipe.lr=0.003",
            f"trainer.precision={precision}",
            "trainer.workers=2",
        )
    )
    assert record.cost.device == torch.cuda.get_device_name()
    assert record.environment["precision"] in ("bfloat16", "float16")
    assert record.metrics["test"].top1 > 0.8


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
@pytest.mark.parametrize("model", ["mvit_v2_s", "swin3d_t", "i3d_r50"])
def test_each_full_size_family_overfits_eight_real_clips(command, real_data, tmp_path, model):
    samples = load_manifest("wlasl100", real_data / "wlasl100", max_classes=8).samples
    chosen = {(sample.label, sample.split): sample for sample in samples if sample.split != "val"}
    rows = [f"{sample.path},{sample.label},{sample.split}" for sample in chosen.values()]
    (tmp_path / "eight.csv").write_text("\n".join(["path,label,split", *rows]))
    overrides = (
        "model.weights=none sampler.frames=32 transform.size=224 transform.margin=1 trainer.epochs=80 "
        "trainer.batch_size=8 trainer.workers=0 recipe.lr=2e-4 recipe.label_smoothing=0 recipe.mix=0 "
        "recipe.augment=[] recipe.dropout=0 recipe.drop_path=0"
    )
    folder = command("train", f"dataset.root={tmp_path / 'eight.csv'}", f"model={model}", *overrides.split())
    losses = [epoch.train_loss for epoch in read_record(folder).history]
    print(f"{model}: loss {losses[0]:.3f} -> {losses[-1]:.3f}")
    assert losses[0] > 1.5
    assert losses[-1] < 0.2
