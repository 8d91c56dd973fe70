"""From a torch model to an ONNX file that is known to compute the same."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch

from slr_bench.errors import InputError, needs_extra
from slr_bench.inference.onnx_network import INPUT_NAME, OnnxNetwork
from slr_bench.inference.torch_network import TorchNetwork
from slr_bench.plugins import describe_error

OPSET = 20
TOLERANCE = 1e-3  # of the largest logit; rounding gives about a thousandth of that


@contextmanager
def quietly() -> Iterator[None]:
    """The exporter and the quantiser give advice that is meant for us, not for the user."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)


def write_onnx(model: torch.nn.Module, example: torch.Tensor, path: Path) -> None:
    """One file, for inputs of the shape and type of `example`."""
    with needs_extra("onnx"):
        from onnxscript.ir.passes.common import ClearMetadataAndDocStringPass

    try:
        with quietly(), torch.no_grad():
            program = torch.onnx.export(
                model,
                (example,),
                input_names=[INPUT_NAME],
                output_names=["logits"],
                opset_version=OPSET,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        raise InputError(
            f"torch cannot write this model as ONNX ({describe_error(error.__cause__ or error)}). It must "
            "not branch on tensors' values or use an operator that ONNX lacks. Predict from the run's folder."
        ) from error
    assert program is not None
    ClearMetadataAndDocStringPass()(program.model)  # each node's stack trace names this machine's folders
    program.save(path, external_data=False)


def logit_error(network: TorchNetwork, path: Path) -> float:
    """The largest difference from torch on two inputs that the exporter has not seen. Too much is refused."""
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        inputs = network.model.example(2).numpy()
    if inputs.dtype == np.uint8:
        # Noise looks alike in every place and frame, and would hide a mix-up of them.
        inputs[1] = inputs[1] // 4 + _moving_square(*inputs.shape[2:4])
    expected = network(inputs)
    error = float(np.abs(OnnxNetwork(path)(inputs) - expected).max())
    if not error <= TOLERANCE * np.abs(expected).max():
        raise InputError(
            f"The logits of {network.model.name} in ONNX differ from torch's by {error:.2g}, so nothing was "
            "exported. Upgrade torch, onnxscript and onnxruntime, or predict from the run's folder."
        )
    return error


def _moving_square(frames: int, size: int) -> np.ndarray:
    """uint8 [T, size, size]"""
    clip, side = np.zeros((frames, size, size), np.uint8), size // 4
    for frame, left in enumerate(np.linspace(0, size - side, frames).astype(int)):
        clip[frame, left // 2 : left // 2 + side, left : left + side] = 190
    return clip
