"""What batch norm sees is a setting, whatever the clips' size, the memory and the number of devices."""

import pytest
import torch
from safetensors.torch import load_file

import slr_bench
from slr_bench.cli import run
from slr_bench.cli.composing import compose
from slr_bench.training import passes
from slr_bench.training.hardware import Hardware

CPU = Hardware(torch.device("cpu"), torch.float32, 1)
PLAIN = ["trainer.epochs=1", "recipe.ema_decay=0", "recipe.mix=0", "recipe.augment=[]"]


def weights(result):
    return load_file(result.folder / "model.safetensors")


def batches_seen(result):
    return int(weights(result)["encoder.stem.norm.num_batches_tracked"])


def test_long_clips_are_normalised_in_the_same_batches_as_short_ones(tiny):
    large = ["transform.size=128", "trainer.batch_size=12", "sampler.frames=4,24"]
    results = slr_bench.train(*tiny, *PLAIN, *large)
    assert [batches_seen(result) for result in results] == [1, 1]  # of the 12 training clips
    assert [result.record.config["trainer"]["batch_norm_size"] for result in results] == [12, 12]


def test_only_the_setting_changes_the_result_and_the_name(tiny, tmp_path):
    (usual,) = slr_bench.train(*tiny, *PLAIN)
    (frugal,) = slr_bench.train(*tiny, *PLAIN, "trainer.micro_batch_size=1", f"output={tmp_path / 'frugal'}")
    assert frugal.record.name == usual.record.name
    torch.testing.assert_close(weights(frugal), weights(usual), atol=0, rtol=0)
    assert slr_bench.train(*tiny, *PLAIN, "trainer.batch_norm_size=4") == [usual]
    (halved,) = slr_bench.train(*tiny, *PLAIN, "trainer.batch_norm_size=2")
    assert (batches_seen(usual), batches_seen(halved)) == (3, 6)


def test_two_ranks_share_their_statistics_also_while_recomputing(tiny):
    steady = ["optimizer._target_=torch.optim.SGD", "recipe.lr=0.05", "trainer.device=cpu"]
    chosen = ["trainer.batch_size=8", "trainer.batch_norm_size=4", "trainer.checkpoint_activations=true"]
    one, two = slr_bench.train(*tiny, *PLAIN, *steady, *chosen, "trainer.devices=1,2")
    torch.testing.assert_close(weights(one), weights(two), atol=1e-4, rtol=1e-3)


def test_a_size_that_does_not_divide_the_batch_is_refused(tiny, capsys):
    assert run(["train", *tiny, "trainer.batch_norm_size=3"]) == 2
    assert "must divide trainer.batch_size=4" in capsys.readouterr().err


def test_little_memory_recomputes_and_too_little_is_refused(monkeypatch):
    model = slr_bench.create_model("i3d_r50", num_classes=2, frames=4, size=64, weights="none")
    before, trainer = {k: v.clone() for k, v in model.state_dict().items()}, compose([])[0].settings().trainer
    plain, least = (16 * 4 * each for each in passes.bytes_per_frame(model, CPU))
    assert least < 0.8 * plain
    torch.testing.assert_close(model.state_dict(), before, atol=0, rtol=0)
    monkeypatch.setattr(passes, "usable_cores", lambda: 1)
    monkeypatch.setattr(passes, "keep_freed_memory", lambda on: None)

    def recomputes(room):
        monkeypatch.setattr(passes, "free_memory", lambda: room)
        fitted = passes.NormPasses(model, CPU, count=1, size=2)
        fitted.fit(trainer, batch_size=16, frames=4)
        assert fitted.count(16) == 1
        return fitted.recomputes

    assert (recomputes(2 * plain), recomputes(plain)) == (False, True)
    with pytest.raises(slr_bench.InputError, match=r"Lower trainer\.batch_norm_size"):
        recomputes(0.9 * least)


def test_a_device_that_runs_out_tries_again_by_recomputing_and_then_refuses():
    model = slr_bench.create_model("resnet3d_mini", num_classes=2, frames=4, size=32)
    fitted = passes.NormPasses(model, CPU, count=1, size=4)
    fitted.begin()
    model(model.example(4))
    fitted.make_room(4, torch.OutOfMemoryError())
    assert (fitted.recomputes, fitted.count(4), model.encoder.stem.norm.num_batches_tracked) == (True, 1, 0)
    with pytest.raises(slr_bench.InputError, match=r"Lower trainer\.batch_norm_size"):
        fitted.make_room(4, torch.OutOfMemoryError())
