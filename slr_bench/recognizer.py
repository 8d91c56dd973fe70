"""A trained model with the preprocessing that it was evaluated with."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from slr_bench.config.validation import validated
from slr_bench.console import console
from slr_bench.inference.classifiers import Classifier
from slr_bench.inference.guessing import Guess, ranked
from slr_bench.inference.networks import load_network
from slr_bench.streaming.spotting import Gloss
from slr_bench.streaming.stream import Stream, StreamSettings

if TYPE_CHECKING:
    import torch


class Recognizer:
    def __init__(self, loaded: Classifier) -> None:
        self.loaded, self.classes = loaded, loaded.card.classes

    @classmethod
    def load(
        cls, folder: str | os.PathLike[str], *, device: "str | torch.device" = "cpu", trust_code: bool = False
    ) -> "Recognizer":
        """From a run's or a fusion's folder, an export, `hf://OWNER/NAME`, or one of Slovo's ONNX files.

        `trust_code` allows importing the code that someone else's run names.
        """
        loaded = load_network(folder, device=str(device), trust_code=trust_code)
        if not loaded.calibrated:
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
    ) -> Any:
        """The frames or the keypoints that the model reads."""
        return self.loaded.open(Path(path), start_seconds, end_seconds)

    def inputs(self, clip: Any, *, mirror: bool = False) -> Any:
        """uint8 [views, 3, T, H, W], or float32 [views, T, 50, 3] for a pose model. A fusion's are a list."""
        inputs = self.loaded.inputs(clip)
        return self.loaded.mirrored(inputs) if mirror else inputs

    def guesses(self, inputs: Any, *, top: int | None = 5) -> list[Guess]:
        return ranked(self.classes, self.loaded.probabilities(inputs), top)
