"""A built-in model that computes something else must get another revision, or old and new runs would mix."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch

from slr_bench.models import MODEL_NAMES, create_model, find_spec
from slr_bench.storage import value_digest

PINNED = json.loads((Path(__file__).parent / "revisions.json").read_bytes())
LAYOUT_ONLY = ["swin3d_s", "swin3d_b", "swin3d_l"]  # swin3d_t's code, and slow to build


def build(name, **options):
    return create_model(name, num_classes=4, frames=6, size=40, weights="none", **options)


def layout(model, spec):
    """What training reads, and evaluation does not show."""
    depths, undecayed = model.layer_depths(), model.no_weight_decay()
    tensors = [
        (key, value.shape, depths.get(key), key in undecayed) for key, value in model.state_dict().items()
    ]
    rates = [
        (path, key, float(value))
        for path, module in model.named_modules()
        for key in ("p", "momentum", "eps", "drops")
        if isinstance(value := getattr(module, key, None), int | float)
    ]
    return value_digest([tensors, rates, spec.drop_path, spec.kinetics400, spec.imagenet])[:12]


def spread(model):
    """Of the starting weights: a statistic, since torch's generator may change."""
    sizes = [(value.ndim > 1, value.abs().mean().item()) for value in model.parameters()]
    matrices = np.mean([np.log(size + 1e-9) for matrix, size in sizes if matrix])
    return [
        round(float(mean), 3) for mean in (matrices, np.mean([size for matrix, size in sizes if not matrix]))
    ]


def outputs(model, spec, fill):
    shape = fill(model).example(1).shape
    noise = torch.from_numpy(np.random.RandomState(1).rand(*shape)).float()
    if spec.inputs == "pixels":
        return model(255 * noise)[0]
    noise[:, ::3, -42:-21] = torch.nan
    if not spec.stepwise:
        return model(noise)[0]
    return torch.cat([model(noise)[0], fill(build(model.name, task="ctc"))(list(noise))[0][0, 2, 1:]])


@pytest.mark.parametrize("name", MODEL_NAMES)
@torch.no_grad()
def test_a_revision_keeps_its_fingerprint(name, fill, error):
    spec, whole = find_spec(name), name not in LAYOUT_ONLY
    with torch.device("cpu" if whole else "meta"):
        model = build(name)
    found = {"layout": layout(model, spec)}
    if whole:
        found["spread"] = spread(model)
        found["outputs"] = [float(f"{value:.6g}") for value in outputs(model, spec, fill)]
    key = f"{name} {spec.revision or 1}"
    assert key in PINNED, f"Add to revisions.json: {json.dumps({key: found})[1:-1]}"

    pinned, advice = PINNED[key], f"{name} has changed. Raise its revision in the catalog."
    assert found["layout"] == pinned["layout"], advice
    if whole:
        assert found["spread"] == pytest.approx(pinned["spread"], abs=0.025), advice
        assert error(torch.tensor(found["outputs"]), torch.tensor(pinned["outputs"])) < 1e-4, advice
