import resource
import signal

import numpy as np
import pytest
import torch
from sklearn.metrics import log_loss, top_k_accuracy_score

from slr_bench import InputError, create_model
from slr_bench.cli.composing import compose
from slr_bench.config.settings import Settings
from slr_bench.manifest import Sample
from slr_bench.models import MODEL_NAMES, find_spec
from slr_bench.tasks.classification import Classification
from slr_bench.training.checkpoints import read_checkpoint, write_checkpoint
from slr_bench.training.hardware import Hardware
from slr_bench.training.loop import Trainer
from slr_bench.training.optimisation import learning_rate, make_optimizer
from slr_bench.training.passes import FreePasses


def settings(*overrides):
    return Settings(**compose(overrides)[0].config)


def samples(labels):
    return [Sample(str(index), None, str(label), None, "train") for index, label in enumerate(labels)]


def test_answers_equal_scikit_learns_on_the_views_mean_probability():
    logits = torch.randn(200, 3, 7, generator=torch.Generator().manual_seed(0))
    labels, mean = np.arange(200) % 7, logits.double().softmax(-1).mean(1).numpy()
    task = Classification(list("0123456"))
    answers = task.answer(lambda view: view, logits, samples(labels))
    assert np.allclose(np.exp(answers), mean)
    assert task.validate(answers, samples(labels)) == pytest.approx(
        {"val_top1": top_k_accuracy_score(labels, mean, k=1), "val_loss": log_loss(labels, mean)}
    )


def test_equal_scores_are_not_counted_as_right():
    assert Classification(list("012")).validate(np.zeros((3, 3)), samples(range(3)))["val_top1"] == 1 / 3


def test_mixed_targets_match_the_mixed_pixels():
    torch.manual_seed(0)
    clips = torch.tensor([0, 200], dtype=torch.uint8).view(2, 1, 1, 1, 1).expand(2, 3, 4, 16, 16)
    for _ in range(10):
        mixed, targets = Classification(["0", "1"], mix=1).training_pair(clips, samples([0, 1]))
        assert mixed.shape == clips.shape
        assert torch.allclose(mixed.mean((1, 2, 3, 4)) / 200, targets[:, 1], atol=1e-4)


def test_the_schedule_equals_torchs_warm_up_and_cosine():
    recipe, schedulers = settings("recipe.warmup=0.1").recipe, torch.optim.lr_scheduler
    optimizer = torch.optim.SGD([torch.zeros(1)], recipe.lr)
    stages = [schedulers.LinearLR(optimizer, 0.1, total_iters=9), schedulers.CosineAnnealingLR(optimizer, 90)]
    oracle = schedulers.SequentialLR(optimizer, stages, [10])
    for step in range(100):
        assert learning_rate(recipe, step, 100) == pytest.approx(oracle.get_last_lr()[0])
        optimizer.step()
        oracle.step()


def test_only_pretrained_layers_are_slowed():
    recipe, model = (
        settings("recipe.layer_decay=0.5").recipe,
        create_model("resnet3d_mini", num_classes=2, frames=4),
    )
    assert {group["lr_scale"] for group in make_optimizer(model, recipe).param_groups} == {1}
    model.origin = type(model.origin)("file", "digest", model.origin.mean, model.origin.std)
    scales = {
        p: group["lr_scale"] for group in make_optimizer(model, recipe).param_groups for p in group["params"]
    }
    assert scales[model.head.linear.weight] == 1
    assert scales[next(model.parameters())] == 0.5 ** (len(model.blocks()) + 1)


def test_running_out_of_memory_shrinks_the_pass_and_keeps_the_batch():
    def trained(room):
        def guard(_, inputs):
            if len(inputs[0]) > room:
                raise torch.OutOfMemoryError

        torch.manual_seed(0)
        network, inputs = torch.nn.Linear(4, 2), torch.randn(16, 4)
        network.register_forward_pre_hook(guard)
        trainer = Trainer(
            network,
            torch.optim.SGD([{"params": network.parameters(), "lr_scale": 1000}]),
            Classification(["0", "1"]),
            lambda requests: (inputs[[int(s.id) for s in request.samples]] for request in requests),
            train=samples([0, 1] * 8),
            val=[],
            settings=settings("trainer.epochs=1"),
            hardware=Hardware(torch.device("cpu"), torch.float32, 1),
            passes=(passes := FreePasses(16, may_shrink=True)),
        )
        trainer.run_epoch(lambda: None)
        return network.weight, passes.size

    (whole, full), (pieced, small) = trained(16), trained(5)
    assert (full, small) == (16, 4)
    assert torch.allclose(whole, pieced, atol=1e-6)


def test_a_full_disk_leaves_the_last_checkpoint_whole(tmp_path):
    write_checkpoint(tmp_path, {"weights": torch.ones(10)})
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10**7, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            write_checkpoint(tmp_path, {"weights": torch.zeros(10**7)})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert read_checkpoint(tmp_path)["weights"].tolist() == [1] * 10
    assert [path.name for path in tmp_path.iterdir()] == ["checkpoint.pt"]


def test_a_checkpoint_never_runs_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "sprung"), "w")

    write_checkpoint(tmp_path, {"weights": Trap()})
    with pytest.raises(InputError, match="damaged"):
        read_checkpoint(tmp_path)
    assert not (tmp_path / "sprung").exists()


def test_published_weights_are_fine_tuned_at_published_rates():
    names = [name for name in MODEL_NAMES if find_spec(name).published and find_spec(name).inputs == "pixels"]
    rates = {}
    for job in compose(["-m", f"model={','.join(names)}", "recipe=strong"]):
        recipe = job.settings().recipe
        assert recipe.layer_decay == 1
        rates[job.config["model"]["family"]] = recipe.lr * recipe.backbone_lr
    assert rates == pytest.approx(
        {"mvit": 1.6e-3 * 16 / 256, "swin": 1e-4 * (16 / 64) ** 0.5, "resnet": 2.7e-4}
    )
