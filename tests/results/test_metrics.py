import numpy as np
import pytest
from sklearn.metrics import (
    accuracy_score,
    dcg_score,
    f1_score,
    label_ranking_average_precision_score,
    recall_score,
    top_k_accuracy_score,
)

from slr_bench.results.metrics import compute_metrics
from slr_bench.results.predictions import Prediction


@pytest.mark.parametrize("seed", range(20))
def test_metrics_equal_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    classes, clips = rng.integers(22, 60), rng.integers(1, 300)
    labels = rng.choice(classes, clips, p=rng.dirichlet(np.ones(classes) / 2))  # some classes have no clips
    logits = rng.normal(size=(clips, classes)) + 2 * np.eye(classes)[labels]
    predicted = logits.argmax(1)
    ranks = 1 + (logits > logits[np.arange(clips), labels][:, None]).sum(1)
    rows = [
        Prediction(str(i), "test", "", str(labels[i]), str(predicted[i]), int(ranks[i]), 0.5, None, False)
        for i in range(clips)
    ]
    assert compute_metrics(rows).model_dump() == pytest.approx(
        {
            "top1": accuracy_score(labels, predicted),
            "top5": top_k_accuracy_score(labels, logits, k=5, labels=range(classes)),
            "top10": top_k_accuracy_score(labels, logits, k=10, labels=range(classes)),
            "mean_class_top1": recall_score(labels, predicted, labels=np.unique(labels), average="macro"),
            "top20": top_k_accuracy_score(labels, logits, k=20, labels=range(classes)),
            "mrr": label_ranking_average_precision_score(np.eye(classes, dtype=int)[labels], logits),
            "dcg": dcg_score(np.eye(classes)[labels], logits),
            "macro_f1": f1_score(labels, predicted, average="macro"),
            "count": clips,
        }
    )
