"""A trained sentence model with the preprocessing that it was evaluated with."""

import os
from pathlib import Path

import torch

from slr_bench.card import read_card
from slr_bench.data.restoring import preprocessing_of
from slr_bench.errors import InputError
from slr_bench.hub import model_path
from slr_bench.inference.torch_network import TorchNetwork
from slr_bench.results.record import read_record
from slr_bench.tasks.ctc import Ctc
from slr_bench.tasks.translation import Translation


class Transcriber:
    def __init__(self, folder: Path, *, device: str, beam: int | None, trust_code: bool = False) -> None:
        self.card = read_card(folder)
        if self.card.task == "classification":
            raise InputError(f"{folder} names single signs. Use Recognizer, or give a run on sentences.")
        self._preprocessing = preprocessing_of(self.card, folder, trust_code=trust_code)
        self._network = TorchNetwork.load(folder, device=device, trust_code=trust_code)
        width = beam or read_record(folder).config["task"]["beam"]
        self._task = (Ctc if self.card.task == "ctc" else Translation)(self.card.classes, beam=width)

    @classmethod
    def load(
        cls,
        folder: str | os.PathLike[str],
        *,
        device: str = "cpu",
        beam: int | None = None,
        trust_code: bool = False,
    ) -> "Transcriber":
        """Without `beam`, it decodes as the run was scored."""
        return cls(model_path(folder), device=device, beam=beam, trust_code=trust_code)

    @torch.no_grad()
    def transcribe(self, path: str | os.PathLike[str]) -> str:
        """The glosses or the translation of a video of one sentence, or of its keypoint file."""
        clip = self._preprocessing.read(Path(path))[0]
        return self._task.transcribe(self._network.model, [torch.tensor(clip, device=self._network.device)])[
            0
        ]
