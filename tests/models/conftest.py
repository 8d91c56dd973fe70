import random
import zlib

import numpy as np
import pytest
import torch
from torch import nn

from slr_bench.errors import InputError
from slr_bench.models import resolve_weights


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def no_initialisation(monkeypatch):
    """Drawing weights that are then replaced takes most of a large model's time. Any that stay are NaN."""
    for name in "normal_", "trunc_normal_", "kaiming_normal_", "kaiming_uniform_":
        monkeypatch.setattr(nn.init, name, lambda tensor, *_, **__: tensor.detach().fill_(torch.nan))


@pytest.fixture(scope="session")
def randomize():
    """Fresh models hide faults behind zero biases, unit norms and tiny position tables. This leaves none."""

    @torch.no_grad()
    def apply(model):
        for name, value in model.named_parameters():
            if "rel_pos" in name or "table" in name or "token" in name:
                value.normal_(std=0.5 if "table" in name else 0.1)
            elif value.ndim > 1:
                value.normal_(std=value[0].numel() ** -0.5)
            elif name.endswith("bias"):
                value.normal_(std=0.1)
            else:
                value.uniform_(0.7, 1.3)
        for module in model.modules():
            if isinstance(module, nn.BatchNorm2d | nn.BatchNorm3d):
                module.running_mean.normal_(std=0.1)
                module.running_var.uniform_(0.7, 1.3)
        return model.eval()

    return apply


@pytest.fixture(scope="session")
def clips():
    def make(frames, size, batch=1):
        """uint8 [B, 3, T, H, W] whose brightness changes over time and space, so that pooling matters."""
        blobs = torch.rand(batch, 3, frames, 4, 4)
        smooth = nn.functional.interpolate(blobs, size=(frames, size, size))
        return (smooth * 200 + torch.rand(smooth.shape) * 55).to(torch.uint8)

    return make


@pytest.fixture(scope="session")
def error():
    def relative(ours, theirs):
        assert ours.shape == theirs.shape
        return ((ours.double() - theirs.double()).norm() / theirs.double().norm()).item()

    return relative


@pytest.fixture(scope="session")
def normalized():
    def apply(video, mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225)):
        mean, std = (torch.tensor(x, device=video.device).view(3, 1, 1, 1) for x in (mean, std))
        return (video / 255 - mean) / std

    return apply


@pytest.fixture(scope="session")
def train_step():
    def step(model, video):
        """The bytes that the forward pass stores, and the buffers and gradients after the backward pass."""
        torch.manual_seed(1)
        random.seed(1)
        stored = {}

        def note(tensor):
            stored[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes(), tensor
            return tensor

        with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
            loss = model.train()(video).square().sum()
        loss.backward()
        weights = {value.data_ptr() for value in model.parameters()}
        size = sum(size for address, (size, _) in stored.items() if address not in weights)
        return size, [*model.buffers(), *(value.grad for value in model.parameters())]

    return step


@pytest.fixture(scope="session")
def fill():
    noise = torch.from_numpy(np.random.RandomState(0).standard_normal(2**22 + 1)).float()

    @torch.no_grad()
    def apply(model):
        """Like `randomize`, but quicker, and the same on any torch: NumPy's legacy generator is frozen."""
        for name, value in model.state_dict().items():
            if value.is_floating_point():
                start, count = zlib.crc32(name.encode()) % 2**20, value.numel()
                some = noise[start : start + count]
                some = some.repeat(-(-count // len(some)))[:count].view(value.shape)
                if value.ndim > 1:
                    gain = 0.3 if "non_local" in name else 1  # such a block cubes its input
                    value.copy_(some).mul_(gain * value[0].numel() ** -0.5)
                    if name.endswith(".graphs"):  # they are divided by their sums
                        value.abs_()
                else:
                    value.copy_(0.1 * some + name.endswith(("weight", "running_var")))
        return model.eval()

    return apply


@pytest.fixture(scope="session")
def fetched():
    def fetch(blueprint):
        """Its published weights, or a skip."""
        if blueprint.library == "hf":
            pytest.importorskip("transformers")
        try:
            return resolve_weights(blueprint, None)
        except InputError as failure:
            if "Could not fetch" not in str(failure):
                raise
            pytest.skip(f"{blueprint.name} cannot be fetched")

    return fetch
