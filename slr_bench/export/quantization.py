"""An int8 copy of an ONNX file, and what it costs in accuracy."""

from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from slr_bench.data.preprocessing import Preprocessing
from slr_bench.export.conversion import quietly
from slr_bench.inference.exported import Int8Cost
from slr_bench.inference.onnx_network import INPUT_NAME, OnnxNetwork
from slr_bench.inference.scoring import inputs_of, score_clips
from slr_bench.manifest import Manifest
from slr_bench.results.calibration import Scores
from slr_bench.results.metrics import compute_metrics
from slr_bench.results.record import Metrics
from slr_bench.results.scores import scored_rows, temperature_on_val

CALIBRATION_CLIPS = 64


class Clips(NamedTuple):
    """A run's data, ready to be read."""

    manifest: Manifest
    preprocessing: Preprocessing


def quantize(path: Path, clips: Clips) -> tuple[Int8Cost, float | None]:
    """Replace the file by its int8 form. Returns the cost on validation clips, and the new temperature."""
    manifest, small = clips.manifest, path.with_suffix(".int8")
    _write_int8(path, small, clips)
    val = manifest.split("val")
    before, after = (score_clips(OnnxNetwork(file), clips.preprocessing, val) for file in (path, small))
    cost = Int8Cost(
        float32=_val_metrics(manifest, before),
        int8=_val_metrics(manifest, after),
        changed=sum(int(before[clip].argmax() != after[clip].argmax()) for clip in before),
        float32_bytes=path.stat().st_size,
        int8_bytes=small.stat().st_size,
    )
    small.replace(path)
    return cost, temperature_on_val(manifest, after)


def _write_int8(source: Path, target: Path, clips: Clips) -> None:
    import onnx
    from onnxruntime.quantization import QuantType, quantize_dynamic, quantize_static

    model = onnx.load(source)
    # Weights take 7 bits: with 8, the sums saturate on processors without VNNI, and the cost would differ.
    weights = {"per_channel": True, "reduce_range": True}
    with quietly():
        if any(node.op_type == "LayerNormalization" for node in model.graph.node):
            # Transformers and pose models: their activations have outliers that no fixed range suits.
            quantize_dynamic(model, target, ["MatMul", "Gemm"], **weights)
            return
        # The ranges come from training clips, so that the validation clips give a fair measure.
        train = clips.manifest.split("train")
        chosen = train[:: -(-len(train) // CALIBRATION_CLIPS)]
        views = (inputs_of(sample, clips.preprocessing) for sample in chosen)
        feeds = ({INPUT_NAME: np.ascontiguousarray(inputs[:1])} for inputs in views)
        quantize_static(
            model,
            target,
            SimpleNamespace(get_next=lambda: next(feeds, None)),
            op_types_to_quantize=["Conv", "Relu", "Add", "MaxPool"],
            activation_type=QuantType.QUInt8,
            **weights,
        )


def _val_metrics(manifest: Manifest, scores: dict[str, Scores]) -> Metrics:
    val = manifest.split("val")
    table = np.stack([scores[sample.id] for sample in val])
    return compute_metrics(scored_rows(manifest, val, table, None))
