"""The user's own network: `model=custom model.net._target_=...`."""

import inspect
from collections.abc import Collection
from functools import cached_property
from typing import Any, cast

import torch
from torch import Tensor, nn

from slr_bench import plugins
from slr_bench.card import Blueprint
from slr_bench.errors import InputError
from slr_bench.models.encoder import Encoder
from slr_bench.models.inputs import POINTS
from slr_bench.models.repeating import rewinder
from slr_bench.models.spec import Converted, ModelSpec, Parts, Shape
from slr_bench.models.weights.checkpoints import Checkpoint
from slr_bench.models.wrapping import Wrapped, check_output, from_state_dict

_OFFERED = ("num_classes", "frames", "size")


class _Own(Wrapped):
    classifier_name: str | None = None  # of the last layer, if that was taken out to be the head


class CustomSpec(ModelSpec):
    runs_on_meta = False  # only values show a NaN, or that clips are mixed

    def __init__(self, blueprint: Blueprint) -> None:
        self.blueprint, self.inputs, self._net = blueprint, blueprint.inputs, blueprint.net or {}
        if self._net.get(plugins.TARGET) in (None, "", "???"):
            raise InputError("model=custom needs your network's class: add model.net._target_=module.Class.")
        if self.inputs not in ("pixels", *POINTS):
            raise InputError(
                f"model=custom takes no model.inputs={self.inputs}. Choose pixels, keypoints or landmarks."
            )
        if "num_classes" in self._net:
            raise InputError("Leave out model.net.num_classes: the constructor is given the dataset's count.")

    @property
    def title(self) -> str:
        return str(self._net[plugins.TARGET])

    @cached_property
    def revision(self) -> str | None:  # type: ignore[override]
        return plugins.revision_of([self._net, self.blueprint.options])

    @property
    def option_names(self) -> Collection[str]:
        parameters = inspect.signature(plugins.locate(self.title)).parameters.values()
        named = [one.name for one in parameters if one.kind in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY)]
        return [name for name in named if name not in (*_OFFERED, *self._net)]

    @property
    def advice(self) -> str:
        if self.inputs in POINTS:
            return (
                f"It is given points [B, T, {POINTS[self.inputs]}, 3]; for pixels, set model.inputs=pixels."
            )
        return "It is given floats [B, 3, T, H, W]; for skeletons, set model.inputs=keypoints."

    def build(self, shape: Shape) -> Parts:
        encoder = self._make(shape)
        gives_logits = plugins.takes(self._net, "num_classes")
        output = self._first_pass(encoder, shape)
        encoder.width = check_output(
            self.title, output, 2, shape.num_classes if gives_logits else None
        ).shape[1]
        if lazy := [
            name for name, value in encoder.net.state_dict(keep_vars=True).items() if _is_lazy(value)
        ]:
            raise InputError(
                f"{self.title} never calls the lazy layer of {lazy[0]}. Remove it, or give its sizes."
            )
        classifier = _take_last_layer(encoder, self._example(shape)) if gives_logits else None
        if gives_logits and classifier is None:
            encoder.head_keys = encoder.class_keys = self._class_keys(encoder, shape)
            return Parts(encoder.train(), nn.Identity())
        return Parts(encoder.train(), classifier)

    def convert(self, checkpoint: Checkpoint, encoder: Encoder, shape: Shape) -> Converted:
        return from_state_dict(checkpoint.tensors, cast(_Own, encoder).classifier_name)

    def _make(self, shape: Shape) -> _Own:
        net = plugins.make(
            self._net | self.blueprint.options, **{key: getattr(shape, key) for key in _OFFERED}
        )
        if not isinstance(net, nn.Module):
            raise InputError(
                f"{self.title} gives a {type(net).__name__}. Name a subclass of torch.nn.Module."
            )
        return _Own(net, 0)

    def _example(self, shape: Shape) -> Tensor:
        if self.inputs in POINTS:
            return torch.randn(2, shape.frames, POINTS[self.inputs], 3)
        return torch.randn(2, 3, shape.frames, shape.size, shape.size)

    @torch.no_grad()
    def _first_pass(self, encoder: _Own, shape: Shape) -> object:
        """It also gives lazy layers their sizes."""
        return encoder.eval()(self._example(shape))

    def _class_keys(self, encoder: _Own, shape: Shape) -> set[str]:
        """The tensors that grow with the number of classes."""
        more = shape._replace(num_classes=shape.num_classes + 1)
        self._first_pass(other := self._make(more), more)
        shapes = {key: getattr(value, "shape", None) for key, value in other.state_dict().items()}
        own = encoder.state_dict()
        return {key for key, value in own.items() if getattr(value, "shape", None) != shapes.get(key)}


def _is_lazy(value: object) -> bool:
    return isinstance(value, nn.UninitializedParameter | nn.UninitializedBuffer)


@torch.no_grad()
def _take_last_layer(encoder: _Own, clips: Tensor) -> nn.Linear | None:
    """Take out the Linear whose output the net returns, if the two then compute just what the net did.

    The net then gives features, as any other encoder does.
    """
    rewound = rewinder(encoder)

    def run(training: bool) -> Any:
        with torch.random.fork_rng([]), rewound():
            return encoder.train(training)(clips)

    calls: list[tuple[nn.Module, Tensor]] = []
    layers = {layer: name for name, layer in encoder.net.named_modules() if type(layer) is nn.Linear and name}
    hooks = [layer.register_forward_hook(lambda one, _, out: calls.append((one, out))) for layer in layers]
    logits = [run(training) for training in (False, True)]
    for hook in hooks:
        hook.remove()
    last: Any = calls[-1][0] if calls else None
    if [id(out) for layer, out in calls if layer is last] != list(map(id, logits)):
        return None
    uses = [value for _, value in encoder.named_parameters(remove_duplicate=False) if value is last.weight]
    if len(uses) != 1:
        return None

    encoder.net.set_submodule(layers[last], nn.Identity())
    try:
        for training, expected in enumerate(logits):
            torch.testing.assert_close(last(run(bool(training))), expected, equal_nan=True)
    except Exception:  # it differs, or the net reaches into that layer
        encoder.net.set_submodule(layers[last], last)
        return None
    encoder.classifier_name, encoder.width = layers[last], last.in_features
    return last
