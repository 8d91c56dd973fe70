"""An evaluation's feature vectors, and scoring by them in place of the model's head."""

import numpy as np
from torch import Tensor

from slr_bench.models import Model
from slr_bench.results.calibration import Scores, blocks, log_softmax
from slr_bench.results.embeddings import Dictionary
from slr_bench.results.record import AnyMetrics
from slr_bench.results.scores import class_indices, save_scores, temperature_on_val
from slr_bench.runs.method import Job
from slr_bench.runs.scoring import Scorer
from slr_bench.tasks.classification import each_view


def embed(model: Model, scorer: Scorer, job: Job) -> dict[str, np.ndarray]:
    """Split -> [clips, D], each clip's mean over its views. A split without clips is left out."""

    def mean(views: Tensor, _: object) -> list[np.ndarray]:
        return list(each_view(model.features, views).mean(1).numpy())

    splits = {split: job.manifest.split(split) for split in job.settings.trainer.splits}
    return {split: np.stack([*scorer.infer(mean, clips)]) for split, clips in splits.items() if clips}


def retrieve(vectors: dict[str, np.ndarray], job: Job) -> dict[str, AnyMetrics]:
    """Score the other splits with the training clips as the dictionary."""
    manifest, scores = job.manifest, dict[str, Scores]()
    labels = class_indices(manifest.classes, manifest.split("train"))
    dictionary = Dictionary(vectors["train"], labels, len(manifest.classes))
    splits = [split for split in vectors if split != "train"]
    for split in splits:
        ids = [sample.id for sample in manifest.split(split)]
        for rows, block in blocks(vectors[split]):
            scores.update(zip(ids[rows], log_softmax(dictionary(block)).astype(np.float32), strict=True))
    temperature = temperature_on_val(manifest, scores)
    return save_scores(job.folder, manifest, scores, temperature=temperature, splits=splits)
