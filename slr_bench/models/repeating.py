"""Run a module again as it ran before, and leave no trace."""

import random
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import numpy as np
from torch import nn


def rewinder(module: nn.Module) -> Callable[[], AbstractContextManager[None]]:
    """Inside the context that it gives, the module's buffers and Python's and NumPy's generators are as now.

    Afterwards they are as on entry, so that batch norm counts no batch twice. torch's is the caller's job.
    """
    places = [(part, name) for part in module.modules() for name, _ in part.named_buffers(recurse=False)]
    buffers, draws = [getattr(*place).clone() for place in places], _generators()

    def put(values: list[Any]) -> None:
        for (part, name), value in zip(places, values, strict=True):
            setattr(part, name, value)

    @contextmanager
    def rewound() -> Iterator[None]:
        later = [getattr(*place) for place in places]
        with kept_generators():
            put([buffer.clone() for buffer in buffers])
            _set_generators(*draws)
            try:
                yield
            finally:
                put(later)

    return rewound


@contextmanager
def kept_generators() -> Iterator[None]:
    """Python's and NumPy's."""
    before = _generators()
    try:
        yield
    finally:
        _set_generators(*before)


def _generators() -> tuple[Any, Any]:
    return random.getstate(), np.random.get_state()


def _set_generators(pythons: Any, numpys: Any) -> None:
    random.setstate(pythons)
    np.random.set_state(numpys)
