"""Try a model before any slow work."""

import torch
from torch import Tensor, nn

from slr_bench.card import Blueprint, TaskName
from slr_bench.errors import InputError
from slr_bench.models.catalog import find_spec
from slr_bench.models.creation import assemble, check_request, explained, no_features
from slr_bench.models.model import Model, Origin
from slr_bench.models.repeating import kept_generators, rewinder
from slr_bench.models.spec import IMAGENET, Facts, ModelSpec, Shape
from slr_bench.models.weights.sources import Weights, as_trained, run_in
from slr_bench.models.wrapping import check_output

_BATCH_NORMS = nn.BatchNorm1d | nn.BatchNorm2d | nn.BatchNorm3d | nn.SyncBatchNorm


def check_model(
    model: str | Blueprint,
    *,
    frames: int,
    size: int,
    task: TaskName = "classification",
    num_classes: int = 2,
    probe: bool = False,
    weights: Weights = None,
) -> Facts:
    """Refuse a model that would fail in training. Ours declare their facts; others are built and tried.

    No weights are fetched or read: `weights` matters only if it is a run. No random generator is moved.
    """
    spec = find_spec(as_trained(model, weights))
    shape = Shape(num_classes, frames, size)
    with torch.random.fork_rng([]), kept_generators():
        check_request(spec, frames, size)
        if probe and not run_in(weights):
            spec.check_probe()
        if spec.facts:
            return spec.facts
        torch.default_generator.manual_seed(0)
        if spec.runs_on_meta:
            try:
                with torch.device("meta"):
                    return _trial(spec, shape, task, probe)
            except InputError:
                raise
            except Exception:  # it may only need values: a real pass decides, and explains
                pass
        with explained(spec, shape):
            return _trial(spec, shape, task, probe)


@torch.enable_grad()
def _trial(spec: ModelSpec, shape: Shape, task: TaskName, probe: bool) -> Facts:
    """A sentence reaches such an encoder as windows, so single clips stand for every task."""
    model = assemble(spec, shape, Origin("none", None, *IMAGENET), task=task)
    if probe and isinstance(model.head, nn.Identity):
        raise no_features(spec.title, "trainer.probe")
    if odd := [key for key, value in model.state_dict().items() if not isinstance(value, Tensor)]:
        raise InputError(f"{spec.title} cannot be saved: {odd[0]} is no tensor. Keep its state in buffers.")
    clips = model.example(2)
    if clips.is_floating_point() and shape.frames > 2:
        clips[1, 1] = torch.nan  # nobody was found in this frame
    with torch.no_grad():  # as in predicting
        check_output(spec.title, model.eval().features(clips[:1]), 1, model.encoder.width)
    rewound = rewinder(model.train())

    def features(some: Tensor) -> Tensor:
        torch.default_generator.manual_seed(0)  # the same dropout each time
        with rewound():
            return check_output(spec.title, model.features(some), 2, model.encoder.width)

    found = features(clips)
    _require_finite(spec, "gives", [found])
    unused = _backward(spec, model, found)
    mixes = any(isinstance(part, _BATCH_NORMS) or _tracks_variance(part) for part in model.modules())
    if not mixes and not found.is_meta:
        beside_another = features(torch.cat([clips[:1], clips[1:] // 3]))[0]
        mixes = bool((beside_another - found[0]).abs().max() > 1e-5 * found[0].abs().max())
    return Facts(mixes, unused)


def _tracks_variance(module: nn.Module) -> bool:
    """Batch norm of another class, such as timm's EvoNorm."""
    return isinstance(getattr(module, "running_var", None), Tensor)


def _backward(spec: ModelSpec, model: Model, features: Tensor) -> bool:
    """Whether some parameter gets no gradient."""
    if features.requires_grad:
        features.backward(torch.randn_like(features))
    gradients = [value.grad for value in model.encoder.parameters() if value.requires_grad]
    reached = [gradient for gradient in gradients if gradient is not None]
    if not reached and not any(value.requires_grad for value in model.head.parameters()):
        raise InputError(
            f"{spec.title} has no trainable parameter that its output depends on. Keep its layers in "
            "attributes or an nn.ModuleList, not a plain list, and do not freeze or detach them all."
        )
    _require_finite(spec, "has gradients of", reached)
    return len(reached) < len(gradients)


def _require_finite(spec: ModelSpec, verb: str, tensors: list[Tensor]) -> None:
    if all(value.is_meta or value.to_dense().isfinite().all() for value in tensors):
        return
    remedy = (
        "A point that was not found is NaN in its skeletons. Begin its forward with x = x.nan_to_num(), "
        "after x.isnan() if it wants a mask."
        if spec.inputs != "pixels"
        else "Look for a division by zero, or a root or logarithm of it. Its input has both signs."
    )
    raise InputError(f"{spec.title} {verb} NaN or infinity. {remedy}")
