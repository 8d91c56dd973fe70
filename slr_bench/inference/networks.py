"""A trained classifier from any of its three forms. Only a run's folder needs torch."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slr_bench.card import CARD_FILE, ModelCard, read_card
from slr_bench.data.preprocessing import Preprocessing
from slr_bench.data.restoring import preprocessing_of
from slr_bench.errors import InputError
from slr_bench.inference.exported import ONNX_FILE, is_export, read_export
from slr_bench.inference.onnx_network import OnnxNetwork
from slr_bench.inference.released import ReleasedNetwork, signs_beside
from slr_bench.results.record import RECORD_FILE, Record, read_record

Network = Callable[[np.ndarray], NDArray[np.float32]]  # inputs [B, ...] -> logits [B, classes]


class Loaded(NamedTuple):
    network: Network
    card: ModelCard
    preprocessing: Preprocessing


def load_network(path: str | os.PathLike[str], *, device: str = "cpu", trust_code: bool = False) -> Loaded:
    """From a run's folder, an exported folder, or one of the ONNX files that Slovo's makers released."""
    place = model_place(path)
    network: Network
    if place.is_file():
        network = released = ReleasedNetwork(place, device=device)
        card = released.card(signs_beside(place))
    elif is_export(place):
        export, card = read_export(place), classifier_card(place)
        if len(card.classes) != len(export.run.data.classes):
            raise InputError(
                f"{place / CARD_FILE} names {len(card.classes):,} classes, and the model has "
                f"{len(export.run.data.classes):,}. You may rename them, but keep their number and order."
            )
        network = OnnxNetwork(place / ONNX_FILE, device=device, sha256=export.files[ONNX_FILE])
    else:
        card = classifier_card(place)
        from slr_bench.inference.torch_network import TorchNetwork

        network = TorchNetwork.load(place, device=device, trust_code=trust_code)
    return Loaded(network, card, preprocessing_of(card, place, trust_code=trust_code))


def model_place(path: str | os.PathLike[str]) -> Path:
    """A model's folder or, for Slovo's, its file. An export's ONNX file stands for its folder."""
    place = Path(path).expanduser()
    if not place.exists():
        raise InputError(f"{place} does not exist. Give a finished run's folder, or an exported one.")
    if place.is_file() and place.suffix.lower() != ".onnx":
        raise InputError(f"{place} is not a model. Give a finished run's folder, or an exported one.")
    return place.parent if place.name == ONNX_FILE and is_export(place.parent) else place


def no_model(folder: Path, record: Record) -> InputError:
    remedy = (
        "Give a run of a neural model, with its weights: evaluations, fusions, submissions and baselines "
        "such as hmm_gmm keep no model."
        if record.status == "finished"
        else "It has saved none yet. Repeat its slr-bench train command to go on."
    )
    return InputError(f"{folder} holds no trained model. {remedy}")


def classifier_card(folder: Path) -> ModelCard:
    if (folder / RECORD_FILE).exists() and not (folder / CARD_FILE).exists():
        raise no_model(folder, read_record(folder))
    card = read_card(folder)
    if card.task != "classification":
        raise InputError(
            f"{folder} was trained with task={card.task}, and only a classifier of single signs can be used "
            "here. Score it with slr-bench evaluate, or give another run."
        )
    return card
