"""Benchmark suite for sign-language recognition. Names load on first use, so importing this is instant."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from slr_bench.adapters import load_manifest
    from slr_bench.api import evaluate, train
    from slr_bench.data.loading import load_dataset
    from slr_bench.errors import InputError
    from slr_bench.models import create_model
    from slr_bench.recognizer import Recognizer
    from slr_bench.reports.frame import load_results
    from slr_bench.sampling import StridedSampler, UniformSampler
    from slr_bench.video.reading import read_video

__version__ = "0.3.0"
__all__ = [
    "InputError",
    "Recognizer",
    "StridedSampler",
    "UniformSampler",
    "create_model",
    "evaluate",
    "load_dataset",
    "load_manifest",
    "load_results",
    "read_video",
    "train",
]

_MODULES = {
    "InputError": "errors",
    "Recognizer": "recognizer",
    "StridedSampler": "sampling",
    "UniformSampler": "sampling",
    "create_model": "models",
    "evaluate": "api",
    "load_dataset": "data.loading",
    "load_manifest": "adapters",
    "load_results": "reports.frame",
    "read_video": "video.reading",
    "train": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
