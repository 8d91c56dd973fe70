"""A trained model with the preprocessing that it was evaluated with."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from slr_bench.config.validation import validated
from slr_bench.console import console
from slr_bench.inference.guessing import Guess, probabilities, ranked
from slr_bench.inference.networks import Loaded, load_network
from slr_bench.pose.keypoints import Keypoints
from slr_bench.streaming.spotting import Gloss
from slr_bench.streaming.stream import Stream, StreamSettings
from slr_bench.video.packing import Frames

if TYPE_CHECKING:
    import torch


class Recognizer:
    def __init__(self, loaded: Loaded) -> None:
        self.loaded, self.classes = loaded, loaded.card.classes

    @classmethod
    def load(
        cls, folder: str | os.PathLike[str], *, device: "str | torch.device" = "cpu", trust_code: bool = False
    ) -> "Recognizer":
        """From a run's folder, an exported folder, or one of Slovo's ONNX files.

        `trust_code` allows importing the code that someone else's run names.
        """
        loaded = load_network(folder, device=str(device), trust_code=trust_code)
        if loaded.card.temperature is None:
            console.print(
                f"The scores of {folder} are not calibrated: it has no temperature from a validation split."
            )
        return cls(loaded)

    def predict(
        self, path: str | os.PathLike[str], *, top: int | None = 5, mirror: bool = False
    ) -> list[Guess]:
        """The `top` likeliest signs, best first, for a video of one sign. None gives every class."""
        return self.guesses(self.inputs(self.open(path), mirror=mirror), top=top)

    def stream(self, path: str | os.PathLike[str], **settings: Any) -> Iterator[Gloss]:
        """The signs of a long video, each as soon as it is found. `settings` are those of StreamSettings."""
        with Stream(self.loaded, validated(StreamSettings, settings)) as stream:
            yield from stream.read(Path(path))

    def open(
        self, path: str | os.PathLike[str], start_seconds: float = 0.0, end_seconds: float | None = None
    ) -> Frames | Keypoints:
        return self.loaded.preprocessing.open(Path(path), start_seconds, end_seconds)

    def inputs(self, clip: Frames | Keypoints, *, mirror: bool = False) -> np.ndarray:
        """uint8 [views, 3, T, H, W], or float32 [views, T, 50, 3] for a pose model."""
        inputs = self.loaded.preprocessing.inputs(clip)
        return self.loaded.preprocessing.mirrored(inputs) if mirror else inputs

    def guesses(self, inputs: np.ndarray, *, top: int | None = 5) -> list[Guess]:
        return ranked(self.classes, probabilities(self.loaded, inputs), top)
