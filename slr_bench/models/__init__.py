"""Video classifiers, the weights they start from, and their files."""

from slr_bench.models.catalog import MODEL_NAMES, find_spec
from slr_bench.models.checking import check_model
from slr_bench.models.classifier import VideoClassifier
from slr_bench.models.creation import create_model, load_model
from slr_bench.models.model import Model
from slr_bench.models.runtime import compile_model, tune_process
from slr_bench.models.spec import Facts, ModelSpec
from slr_bench.models.weights.saving import save_model
from slr_bench.models.weights.sources import resolve_weights

__all__ = [
    "MODEL_NAMES",
    "Facts",
    "Model",
    "ModelSpec",
    "VideoClassifier",
    "check_model",
    "compile_model",
    "create_model",
    "find_spec",
    "load_model",
    "resolve_weights",
    "save_model",
    "tune_process",
]
