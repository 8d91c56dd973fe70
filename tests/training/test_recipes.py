"""The baselines' recipes, and what the loop does for them."""

import numpy as np
import pytest
import torch
from torch.nn import functional as F
from torch.optim import lr_scheduler

import slr_bench
from slr_bench.card import Blueprint
from slr_bench.cli.composing import compose
from slr_bench.errors import InputError
from slr_bench.results.record import Epoch, read_record
from slr_bench.tasks.step_loss import BinarySteps
from slr_bench.training.hardware import Hardware
from slr_bench.training.optimisation import check_optimizer, learning_rate
from slr_bench.training.passes import NormPasses


def settings(*overrides):
    return compose(overrides)[0].settings()


@pytest.mark.parametrize(
    ("name", "optimizer", "numbers"),
    [
        ("pose_tgcn", {"_target_": "torch.optim.Adam", "eps": 1e-3}, (1e-3, 0, 64, 200, 50)),
        ("spoter", {"_target_": "torch.optim.SGD"}, (1e-3, 0, 1, 100, 64)),
        ("st_gcn", {"_target_": "torch.optim.Adam"}, (1e-3, 0, 32, 100, 128)),
        (
            "sl_gcn",
            {"_target_": "torch.optim.SGD", "momentum": 0.9, "nesterov": True},
            (0.1, 1e-4, 64, 250, 100),
        ),
        ("i3d_inception", {"_target_": "torch.optim.Adam"}, (1e-3, 1e-7, 6, 216, 64)),
    ],
)
def test_the_model_alone_selects_its_recipe(name, optimizer, numbers):
    found = settings(f"model={name}")
    recipe, trainer = found.recipe, found.trainer
    assert (
        recipe.lr,
        recipe.weight_decay,
        trainer.batch_size,
        trainer.epochs,
        found.sampler.frames,
    ) == numbers
    assert (recipe.name, recipe.backbone_lr, found.optimizer.code) == (name, 1, optimizer)
    check_optimizer(found.optimizer.code, recipe)


def test_another_recipe_brings_its_own_optimiser():
    assert settings("model=pose_tgcn", "recipe=pose").optimizer.code is None


@pytest.mark.parametrize("name", ["st_gcn", "sl_gcn", "i3d_inception"])
def test_schedules_are_torchs(name):
    recipe = settings(f"model={name}").recipe
    optimizer = torch.optim.SGD([torch.zeros(1)], recipe.lr)
    scheduler = {
        "st_gcn": lambda: lr_scheduler.CosineAnnealingLR(optimizer, 10),
        "sl_gcn": lambda: lr_scheduler.MultiStepLR(optimizer, [150, 200]),
        "i3d_inception": lambda: lr_scheduler.ReduceLROnPlateau(optimizer, factor=0.3, patience=5, eps=0),
    }[name]()
    losses = np.random.default_rng(0).normal(np.linspace(5, 1, recipe.epochs), 0.2)
    validated, unvalidated = [], []
    for epoch, loss in enumerate(losses):
        expected = optimizer.param_groups[0]["lr"] * (min((epoch + 1) / 20, 1) if name == "sl_gcn" else 1)
        for history in validated, unvalidated:
            found = learning_rate(recipe, 3 * epoch + 2, 3 * recipe.epochs, history)
            assert found == pytest.approx(expected, rel=1e-9, abs=1e-18)
        done = {"epoch": epoch + 1, "lr": found, "seconds": 0, "val_top1": None}
        validated.append(Epoch(train_loss=1, val_loss=loss, **done))
        unvalidated.append(Epoch(train_loss=loss, val_loss=None, **done))
        optimizer.step()
        scheduler.step(*[loss] * (name == "i3d_inception"))
    assert found < recipe.lr


def test_i3ds_loss():
    steps, labels = torch.randn(3, 7, 5, generator=torch.Generator().manual_seed(0)), torch.tensor([4, 0, 2])
    moments = (np.arange(64) + 0.5) * 7 / 64 - 0.5
    logits = np.apply_along_axis(lambda row: np.interp(moments, range(7), row), 1, steps.numpy())
    signs = 2 * F.one_hot(labels, 5).numpy() - 1
    each, peak = (np.logaddexp(0, -x).mean() for x in (logits * signs[:, None], logits.max(1) * signs))
    found = BinarySteps(list("abcde"), 64).loss(lambda x, each_step: x, steps, labels)
    assert found.item() == pytest.approx(3 * (each + peak) / 2, rel=1e-5)


@pytest.mark.parametrize(
    "overrides", ["model=i3d_inception task=ctc", "model=resnet3d_mini recipe=i3d_inception"]
)
def test_i3ds_loss_is_never_ignored(overrides, tiny):
    with pytest.raises(InputError, match=r"Set recipe\.loss=cross_entropy"):
        slr_bench.train(*tiny, *overrides.split())


@pytest.fixture
def signs(tmp_path):
    """Overrides for keypoint files of two signs, which differ in the height of the right hand."""
    rng, lines = np.random.default_rng(0), ["path,label,split"]
    for number, split in enumerate(["train"] * 8 + ["val"] * 2 + ["test"] * 2):
        points = rng.uniform(0.3, 0.5, (12, 75, 3))
        points[:, 54:, 1] += 0.4 * (number % 2)
        np.savez(tmp_path / f"{number}.npz", landmarks=points, fps=25, aspect=1.5)
        lines.append(f"{number}.npz,{'ab'[number % 2]},{split}")
    (tmp_path / "clips.csv").write_text("\n".join(lines))
    return [
        "dataset=csv",
        f"dataset.root={tmp_path / 'clips.csv'}",
        "sampler.frames=4",
        "trainer.batch_size=4",
    ]


def test_views_are_averaged_as_logits_everywhere(signs, tmp_path):
    small = "model=pose_tgcn +model.options.depth=1 trainer.epochs=3 trainer.select=last"
    (run,) = slr_bench.train(*signs, *small.split(), f"output={tmp_path / 'runs'}")
    recognizer, losses = slr_bench.Recognizer.load(run.folder), []
    for label, path in enumerate([tmp_path / "8.npz", tmp_path / "9.npz"]):
        logits = torch.tensor(recognizer.loaded.network(recognizer.inputs(recognizer.open(path))))
        assert logits.shape == (4, 2)
        scores = logits.double().mean(0)
        losses.append(-scores.log_softmax(0)[label].item())
        expected = (scores / (recognizer.loaded.card.temperature or 1)).softmax(0).max().item()
        assert recognizer.predict(path)[0].score == pytest.approx(expected, abs=1e-6)
    assert read_record(run.folder).history[-1].val_loss == pytest.approx(np.mean(losses), abs=1e-6)


def test_a_loader_takes_a_baselines_recipe(signs, tmp_path):
    clips = slr_bench.load_dataset(
        "csv", tmp_path / "clips.csv", inputs="landmarks", recipe="st_gcn", frames=12
    )
    first, second = (clips[0]["keypoints"] for _ in range(2))
    assert first.shape == (12, 75, 3)
    assert not torch.allclose(first[..., :2], second[..., :2])


def test_a_graph_network_that_cannot_fit_is_refused_before_its_first_step(monkeypatch):
    monkeypatch.setattr("slr_bench.training.passes.free_memory", lambda: 2**20)
    model = slr_bench.create_model(Blueprint("st_gcn", options={"widths": [8]}), num_classes=2, frames=8)
    passes = NormPasses(model, Hardware(torch.device("cpu"), torch.float32, 1), count=1, size=32)
    with pytest.raises(InputError, match="batch_norm_size"):
        passes.fit(settings("model=st_gcn").trainer, batch_size=32, frames=128)
