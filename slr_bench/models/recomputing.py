"""Activation checkpointing for any module, with no change to its class or its keys."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from slr_bench.models.repeating import rewinder


def set_recomputed(module: nn.Module, on: bool, *, by_layer: bool = False) -> None:
    """With `by_layer`, a Sequential is recomputed in pieces: a convolution and what follows it, and so on."""
    if isinstance(vars(module).get("forward"), _Forward):
        del module.forward
    if on and "forward" not in vars(module):
        module.forward = _Forward(module, by_layer and type(module).forward is nn.Sequential.forward)


class _Forward:
    """An object and no closure, so that a copy of the module calls the copy."""

    def __init__(self, module: Any, by_layer: bool) -> None:
        self.module, self.by_layer = module, by_layer

    def __call__(self, *inputs: Any, **options: Any) -> Any:
        plain = partial(type(self.module).forward, self.module)
        if not torch.is_grad_enabled():
            return plain(*inputs, **options)
        if torch.compiler.is_compiling():
            return checkpoint(plain, *inputs, use_reentrant=False, **options)
        if not self.by_layer:
            return _recomputed(self.module, plain, *inputs, **options)
        (x,) = (*inputs, *options.values())
        pieces: list[nn.Sequential] = []
        for layer in self.module:
            if not pieces or any(value.ndim > 1 for value in layer.parameters()):
                pieces.append(nn.Sequential())
            pieces[-1].append(layer)
        for piece in pieces:
            x = _recomputed(piece, piece, x)
        return x


def _recomputed(module: nn.Module, forward: Callable[..., Any], /, *inputs: Any, **options: Any) -> Any:
    """The first run gets the inputs themselves, and the second gets copies of how they were.

    So a block may write into its input, and its caller may go on filling a list that it has passed.
    """
    first, kept_options, rewound = [(inputs, options)], _copied(options), rewinder(module)

    def run(*kept: Any) -> Any:
        if first:
            given, named = first.pop()
            return forward(*given, **named)
        with rewound():
            return forward(*_copied(kept), **_copied(kept_options))

    return checkpoint(run, *_copied(inputs), use_reentrant=False)


def _copied(value: Any, copies: dict[int, Tensor] | None = None) -> Any:
    """A tensor that is passed twice stays one, as attention takes another path for that."""
    copies = {} if copies is None else copies
    if isinstance(value, Tensor):
        if id(value) not in copies:
            copies[id(value)] = value.clone()
        return copies[id(value)]
    if type(value) in (list, tuple):
        return type(value)(_copied(item, copies) for item in value)
    return {key: _copied(item, copies) for key, item in value.items()} if type(value) is dict else value
