"""Copy the models of a fusion's parts into its folder, which makes that a model of its own."""

import shutil
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from slr_bench.card import (
    CARD_FILE,
    FUSION_FILE,
    PARTS_FOLDER,
    WEIGHTS_FILE,
    ModelCard,
    read_card,
    verified_digest,
    write_card,
)
from slr_bench.errors import InputError
from slr_bench.plugins import carry_trust
from slr_bench.reports.finding import runs_by_name
from slr_bench.reports.runs import Run
from slr_bench.results.fusion_card import (
    FusionCard,
    StoredPart,
    fusion_files,
    is_fusion,
    model_digest,
    model_folders,
    part_folder,
    read_fusion_card,
    write_fusion_card,
)
from slr_bench.results.record import Record
from slr_bench.runs.leakage import SEEN_FILE


class Held(NamedTuple):
    """The model that gave a run's scores."""

    folder: Path
    cards: dict[Path, ModelCard]  # of its single models, by their folders; each with its weights' checksum


def model_of(run: Run) -> Held | str:
    """Or why there is none. Damaged weights are an error."""
    record, folder = run.record, run.folder
    if "evaluated" in record.config:
        return _evaluated(run)
    if not is_fusion(folder) and not (folder / CARD_FILE).exists():
        return f"{record.name} holds no model"
    folders = model_folders(folder)
    if not all((at / WEIGHTS_FILE).exists() for at in folders):
        return f"{record.name} has lost its {WEIGHTS_FILE}"
    return Held(folder, {at: _verified(at) for at in folders})


def _verified(folder: Path) -> ModelCard:
    card = read_card(folder)
    return replace(card, sha256=verified_digest(folder, card))


def _evaluated(run: Run) -> Held | str:
    """The trained run's weights, with the preprocessing that the evaluation gave them."""
    record, source = run.record, run.record.config["evaluated"]
    if "onnx" in record.config or record.config.get("retrieval"):
        return f"{record.name} was scored {'in ONNX' if 'onnx' in record.config else 'by retrieval'}"
    found = runs_by_name(run.folder.resolve().parent).get(source)
    card = _verified(found.folder) if found and (found.folder / WEIGHTS_FILE).exists() else None
    if not (found and card and record.weights and card.sha256 == record.weights.sha256):
        return f"{record.name} evaluates weights of {source} that do not lie beside it"
    changed = {
        section: record.config[section]
        for section in card.preprocessing
        if section != "code" and record.config.get(section) != found.record.config.get(section)
    }
    preprocessing = card.preprocessing | changed | {"fps": record.data.fps}
    return Held(found.folder, {found.folder: replace(card, preprocessing=preprocessing)})


def bundle(folder: Path, record: Record, runs: Sequence[Run], models: Sequence[Held]) -> None:
    """`fusion.json` goes first and comes back last, so that a kill never leaves half a model."""
    classes, parts = record.data.classes, []
    with tempfile.TemporaryDirectory(prefix=".parts-", dir=folder) as staging:
        for index, (part, run, held) in enumerate(zip(record.parts, runs, models, strict=True)):
            _copy(held, copy := part_folder(Path(staging), index))
            places = {label: column for column, label in enumerate(run.record.data.classes)}
            columns = None if list(places) == classes else [places[label] for label in classes]
            stored = part.model_dump(exclude={"models"})
            parts.append(StoredPart(**stored, digest=model_digest(copy), columns=columns))
        (folder / FUSION_FILE).unlink(missing_ok=True)
        with suppress(FileNotFoundError):
            (folder / PARTS_FOLDER).rename(Path(staging, "earlier"))
        Path(staging, PARTS_FOLDER).rename(folder / PARTS_FOLDER)
    for index, held in enumerate(models):
        for source, card in held.cards.items():
            carry_trust(source, part_folder(folder, index) / source.relative_to(held.folder), vars(card))
    name, calibrated = record.config["model"]["name"], "val" in record.metrics
    write_fusion_card(folder, FusionCard(name=name, classes=classes, calibrated=calibrated, parts=parts))


def _copy(held: Held, target: Path) -> None:
    """Without their records, which reports would take for runs."""
    for source, card in held.cards.items():
        (copy := target / source.relative_to(held.folder)).mkdir(parents=True)
        for name in WEIGHTS_FILE, *[SEEN_FILE] * (source / SEEN_FILE).exists():
            shutil.copyfile(source / name, copy / name)
        write_card(copy, card)
    for inner in fusion_files(held.folder):
        shutil.copyfile(held.folder / inner, target / inner)


def keeps_model(folder: Path, record: Record) -> bool:
    """For when a part has lost its weights: the copies here may be the last. Only a stale card is removed."""
    with suppress(InputError, FileNotFoundError):
        stored, shared = read_fusion_card(folder).parts, {"name", "temperature", "weight"}
        if [p.model_dump(include=shared) for p in stored] == [
            p.model_dump(include=shared) for p in record.parts
        ]:
            return True
    (folder / FUSION_FILE).unlink(missing_ok=True)
    return False
