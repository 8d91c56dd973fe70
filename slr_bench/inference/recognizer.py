"""A trained model with the preprocessing that it was evaluated with."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch

from slr_bench.data.preprocessing import Preprocessing
from slr_bench.data.validation import validated
from slr_bench.errors import InputError
from slr_bench.models import VideoClassifier, load_model
from slr_bench.tasks.classification import mean_probabilities


class Guess(NamedTuple):
    label: str
    score: float  # the model's probability, not calibrated


class Recognizer:
    def __init__(self, model: VideoClassifier, classes: Sequence[str], preprocessing: Preprocessing) -> None:
        self.model, self.classes, self.preprocessing = model, classes, preprocessing

    @classmethod
    def load(cls, folder: str | os.PathLike[str], *, device: str | torch.device = "cpu") -> "Recognizer":
        model, card = load_model(Path(folder).expanduser())
        if not card.preprocessing:
            raise InputError(
                f"{folder} does not say how its clips were prepared. Give a run of slr-bench train."
            )
        return cls(model.to(device), card.classes, validated(Preprocessing, card.preprocessing))

    @torch.no_grad()
    def predict(self, path: str | os.PathLike[str], *, top: int | None = 5) -> list[Guess]:
        """The `top` likeliest signs, best first, for a video of one sign. None gives every class."""
        preprocessing = self.preprocessing
        views = preprocessing.clips(preprocessing.store.open_once(Path(path)), preprocessing.sampler.build())
        clips = torch.from_numpy(views).to(self.model.gain.device).movedim(-1, 1)
        logits = torch.cat([self.model(clip) for clip in clips.split(1)])
        scores, order = mean_probabilities(logits[None])[0].sort(descending=True, stable=True)
        return [
            Guess(self.classes[i], score) for i, score in zip(order.tolist(), scores.tolist(), strict=True)
        ][:top]
