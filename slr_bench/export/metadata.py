"""The YAML at the top of an export's README, from which the Hugging Face Hub lists a model."""

import re

from huggingface_hub import EvalResult, ModelCardData

from slr_bench.adapters.catalog import known_spec
from slr_bench.inference.exported import Export
from slr_bench.results.record import Metrics

_TASK = "video-classification"


def front_matter(export: Export) -> str:
    run = export.run
    metadata = ModelCardData(
        library_name="slr-bench",
        pipeline_tag=_TASK,
        tags=["sign-language", "sign-language-recognition", "onnx"],
        model_name=run.name,
        eval_results=_results(export) or None,
        **_licence(run.data.name),
    )
    return f"---\n{metadata.to_yaml(line_break=chr(10))}\n---"


def _licence(dataset: str) -> dict:
    """It points to the data's terms. Which licence those allow for a model is for its owner to say."""
    spec = known_spec(dataset)
    if not (spec and (link := re.search(r"https://[^\s,]+", spec.licence))):
        return {}
    name = re.sub("[^a-z0-9]+", "-", spec.family or dataset)
    return {"license": "other", "license_name": f"{name}-terms", "license_link": link[0]}


def _results(export: Export) -> list[EvalResult]:
    """The Hub shows these with no caveat, so only this file's test scores on a whole benchmark are given."""
    data, test = export.run.data, export.run.metrics.get("test")
    published = (spec := known_spec(data.name)) and spec.family and not data.synthetic
    if not (isinstance(test, Metrics) and published) or export.int8 or data.partial or data.caveat:
        return []
    scores = {"Top-1": test.top1, "Top-5": test.top5, "Mean per-class top-1": test.mean_class_top1}
    return [
        EvalResult(
            task_type=_TASK,
            dataset_type=data.name,
            dataset_name=data.title or data.name,
            dataset_config=data.protocol + ("" if data.fold is None else f", fold {data.fold}"),
            dataset_split="test",
            metric_type="accuracy",
            metric_name=name,
            metric_value=round(score, 4),
        )
        for name, score in scores.items()
        if score is not None
    ]
