"""GPUs that cannot be used or trusted, with stand-ins for them."""

import platform
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
import torch
from torch.nn import functional as F

from slr_bench import InputError, create_model
from slr_bench.cli import run
from slr_bench.models.kernels import attention
from slr_bench.models.runtime import move_model
from slr_bench.sweep import devices
from slr_bench.training.hardware import Hardware

pytestmark = pytest.mark.skipif(
    torch.accelerator.is_available(), reason="the stand-ins are for a lack of GPUs"
)


def test_a_gpu_that_cannot_be_used_is_refused_before_any_video_is_decoded(
    tiny, tmp_path, monkeypatch, capsys
):
    monkeypatch.setenv("SLR_BENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)  # as the driver counts it; the trial is real
    assert run(["train", *tiny]) == 2
    message = capsys.readouterr().err
    assert all(part in message for part in ("cannot use the GPU (", "whl/cu126", "trainer.device=cpu"))
    assert not list(tmp_path.iterdir())


def test_a_build_without_cuda_does_not_take_the_cpu_unasked(tmp_path, monkeypatch, capsys):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho GeForce RTX 4060")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: False)
    with pytest.raises(InputError, match=r"GeForce RTX 4060.*Install a CUDA build"):
        devices.check_devices(["auto"])
    devices.check_devices(["cpu"])
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    devices.check_devices(["auto"])
    assert capsys.readouterr().err.count("Device: ") == 2


def test_the_trial_accepts_the_fused_kernel_and_finds_a_wrong_one(monkeypatch):
    monkeypatch.setattr(attention, "is_eager_cpu", Mock(side_effect=[False, True] * 2))  # as a GPU, then not
    assert "core" in devices._try_each("cpu", [0], {})
    monkeypatch.setattr(F, "scaled_dot_product_attention", faulty_attention)
    with pytest.raises(ArithmeticError, match="other numbers"):
        devices._try_each("cpu", [0], {})


def faulty_attention(query, key, value, *others, right=F.scaled_dot_product_attention, **options):
    """Like torch 2.11's on MPS: rows as wide as the queries, filled with the narrower answers end to end."""
    answers = right(query, key, value, *others, **options).flatten()
    return F.pad(answers, (0, query.numel() - len(answers))).view(query.shape)


def test_narrow_values_are_widened_on_mps(monkeypatch):
    class OnMps(torch.Tensor):
        is_mps = True

    query, key, value = torch.randn(2, 5, 3, 20).split([8, 8, 4], -1)
    expected = attention.attend(query, key, value, scale=0.5)
    monkeypatch.setattr(attention, "is_eager_cpu", lambda _: False)
    monkeypatch.setattr(F, "scaled_dot_product_attention", faulty_attention)
    found = attention.attend(query.as_subclass(OnMps), key, value, scale=0.5)
    torch.testing.assert_close(found.as_subclass(torch.Tensor), expected)


@pytest.mark.parametrize(("name", "task"), [("mvit_v2_mini", "classification"), ("pose_conv", "ctc")])
def test_a_model_is_compared_with_the_cpus_before_mps_is_trusted(name, task, monkeypatch):
    model, mps = create_model(name, num_classes=2, frames=4, size=32, task=task), SimpleNamespace(type="mps")
    monkeypatch.setattr(
        torch.Tensor, "to", lambda x, *a, to=torch.Tensor.to, **k: x if a == (mps,) else to(x, *a, **k)
    )
    monkeypatch.setattr(type(model), "to", lambda *_: None)
    draws = torch.get_rng_state()
    move_model(model, mps)
    assert model.training
    assert torch.equal(draws, torch.get_rng_state())
    monkeypatch.setattr(type(model), "to", lambda moved, _: next(moved.parameters()).data.neg_())
    with pytest.raises(InputError, match=f"{name} computes other numbers"):
        move_model(model, mps)


@pytest.mark.parametrize(
    ("system", "release", "limits"),
    [
        ("Windows", "11", [0.7125]),
        ("Linux", "6.6.87.2-microsoft-standard-WSL2", [0.7125]),
        ("Linux", "6.8.0", []),
    ],
)
def test_under_windows_a_job_is_held_to_the_gpus_free_memory(system, release, limits, monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: system)
    monkeypatch.setattr(platform, "release", lambda: release)
    monkeypatch.setattr(torch.cuda, "set_device", Mock())
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (6 * 2**30, 8 * 2**30))
    monkeypatch.setattr(torch.cuda, "set_per_process_memory_fraction", limit := Mock())
    Hardware.claim("cuda", 0, precision="fp32", cores=torch.get_num_threads())
    assert [call.args[0] for call in limit.call_args_list] == pytest.approx(limits)
