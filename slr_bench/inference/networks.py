"""A trained classifier from any of its forms. Only a run's folder needs torch."""

import os
from collections.abc import Callable
from pathlib import Path

from slr_bench.card import CARD_FILE, FUSION_FILE, PARTS_FOLDER, ModelCard, read_card
from slr_bench.data.restoring import preprocessing_of
from slr_bench.errors import InputError
from slr_bench.hub import model_path
from slr_bench.inference.classifiers import Classifier, Fused, Loaded, Network
from slr_bench.inference.exported import ONNX_FILE, is_export, read_export
from slr_bench.inference.onnx_network import OnnxNetwork
from slr_bench.inference.released import ReleasedNetwork, signs_beside
from slr_bench.results.fusion_card import is_fusion, part_folders, read_fusion_card
from slr_bench.results.record import RECORD_FILE, Record, read_record


def load_network(
    path: str | os.PathLike[str], *, device: str = "cpu", trust_code: bool = False
) -> Classifier:
    """From a run's folder, an exported folder, or one of the ONNX files that Slovo's makers released."""
    place = model_place(path)
    if place.is_file():
        released = ReleasedNetwork(place, device=device)
        card = released.card(signs_beside(place))
        return Loaded(released, card, preprocessing_of(card, place, trust_code=trust_code))
    if not is_export(place):
        return _assembled(place, lambda folder: _in_torch(folder, device, trust_code), None, trust_code)
    export = read_export(place)

    def in_onnx(folder: Path) -> Network:
        path = folder / ONNX_FILE
        return OnnxNetwork(
            path, device=device, sha256=export.files.get(path.relative_to(place).as_posix(), "?")
        )

    return _assembled(place, in_onnx, len(export.run.data.classes), trust_code)


def _in_torch(folder: Path, device: str, trust_code: bool) -> Network:
    from slr_bench.inference.torch_network import TorchNetwork

    return TorchNetwork.load(folder, device=device, trust_code=trust_code)


def _assembled(
    folder: Path, network_in: Callable[[Path], Network], outputs: int | None, trust_code: bool
) -> Classifier:
    """`outputs` is the number of classes, if more than the card vouches for it."""
    card = read_fusion_card(folder) if is_fusion(folder) else classifier_card(folder)
    if outputs not in (None, len(card.classes)):
        file = FUSION_FILE if is_fusion(folder) else CARD_FILE
        raise InputError(
            f"{folder / file} names {len(card.classes):,} classes, and the model has "
            f"{outputs:,}. You may rename them, but keep their number and order."
        )
    if isinstance(card, ModelCard):
        return Loaded(network_in(folder), card, preprocessing_of(card, folder, trust_code=trust_code))
    return Fused(
        card, [_assembled(at, network_in, len(card.classes), trust_code) for at in part_folders(folder)]
    )


def model_place(path: str | os.PathLike[str]) -> Path:
    """A model's folder or, for Slovo's, its file. An export's ONNX file stands for its folder."""
    place = model_path(path)
    if not place.exists():
        raise InputError(f"{place} does not exist. Give a finished run's folder, or an exported one.")
    if place.is_file() and place.suffix.lower() != ".onnx":
        raise InputError(f"{place} is not a model. Give a finished run's folder, or an exported one.")
    return place.parent if place.name == ONNX_FILE and is_export(place.parent) else place


def no_model(folder: Path, record: Record) -> InputError:
    if record.status != "finished":
        remedy = "It has saved none yet. Repeat its slr-bench train command to go on."
    elif record.parts:
        remedy = (
            f"It is a fusion without {FUSION_FILE} and {PARTS_FOLDER}/: one of its parts had no weights, or "
            "it was made before fusions kept any. Repeat its slr-bench fuse command, which names such a part."
        )
    else:
        remedy = (
            "Give a run of a neural model, with its weights: evaluations, submissions and baselines "
            "such as hmm_gmm keep no model."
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
