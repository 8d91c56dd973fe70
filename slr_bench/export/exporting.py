"""A run's folder to an exported one. The files are made and checked aside, and only then moved in."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from slr_bench import __version__
from slr_bench.card import CARD_FILE, EXPORT_FILE, FUSION_FILE, ModelCard, write_card
from slr_bench.data.restoring import preprocessing_of
from slr_bench.errors import InputError, needs_extra
from slr_bench.export.conversion import logit_error, write_onnx
from slr_bench.export.quantization import Clips, quantize
from slr_bench.export.readme import README_FILE, describe_export
from slr_bench.inference.exported import ONNX_FILE, Export, is_export, read_export, write_export
from slr_bench.inference.networks import classifier_card
from slr_bench.inference.torch_network import TorchNetwork
from slr_bench.results.fusion_card import fusion_files, model_folders
from slr_bench.results.record import read_record
from slr_bench.storage import file_digest


def export_run(
    run: Path, out: Path, *, copies: Sequence[str], int8_on: Clips | None = None, trust_code: bool = False
) -> Export:
    """`copies` names the run's files that go along unchanged. A fusion's export has the fusion's layout."""
    with needs_extra("onnx"):
        import onnxruntime
        import onnxscript

    cards = {folder.relative_to(run): classifier_card(folder) for folder in model_folders(run)}
    record, copies = read_record(run), [*copies, *(file.as_posix() for file in fusion_files(run))]
    names = [
        *((at / name).as_posix() for at in cards for name in (ONNX_FILE, CARD_FILE)),
        README_FILE,
        *copies,
    ]
    _replaceable(out, names)
    with _staging(out) as staged:
        errors = []
        for at in cards:
            cards[at], error = _convert(run / at, cards[at], staged / at, trust_code)
            errors.append(error)
        for name in copies:
            shutil.copyfile(run / name, staged / name)
        export = Export(
            logit_error=max(errors),
            versions={
                "slr_bench": __version__,
                "torch": version("torch"),
                "onnxscript": onnxscript.__version__,
                "onnxruntime": onnxruntime.__version__,
            },
            run=record,
        )
        if int8_on:
            export.int8, temperature = quantize(staged / ONNX_FILE, int8_on)
            write_card(staged, replace(cards[Path()], temperature=temperature))
        (staged / README_FILE).write_text(describe_export(export, staged), encoding="utf-8")
        export.files = {name: file_digest(staged / name) for name in names}
        write_export(staged, export)
        for earlier in _replaceable(out, names):  # minutes may have passed
            earlier.unlink()
        for name in (*names, EXPORT_FILE):
            (out / name).parent.mkdir(parents=True, exist_ok=True)
            (staged / name).replace(out / name)
    return export


def _convert(source: Path, card: ModelCard, target: Path, trust_code: bool) -> tuple[ModelCard, float]:
    """Write one model's two files. Returns its card there, and its logits' largest error."""
    network = TorchNetwork.load(source, device="cpu", trust_code=trust_code)
    preprocessing = preprocessing_of(card, source, trust_code=trust_code)
    if preprocessing.sampler.code:  # an export needs none of the user's code
        tabled = preprocessing.model_copy(update={"sampler": preprocessing.sampler.without_code()})
        card = replace(card, preprocessing=tabled.for_card())
    target.mkdir(parents=True, exist_ok=True)
    write_card(target, card)
    write_onnx(network.model, network.model.example(1), target / ONNX_FILE)
    return card, logit_error(network, target / ONNX_FILE)


def _replaceable(out: Path, names: Sequence[str]) -> list[Path]:
    """The files of an earlier export in `out`, which must be unchanged. Any other in the way is refused."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file, and an export is a folder. Give another --out.")
    try:
        earlier = read_export(out).files if is_export(out) else {}
    except InputError:
        raise InputError(f"{out / EXPORT_FILE} is in the way. Move it, or give another --out.") from None
    inside = [name for name in earlier if (out / name).resolve().is_relative_to(out.resolve())]
    # Whichever of the two cards is there says what the folder is.
    found = {name: out / name for name in (*names, *inside, CARD_FILE, FUSION_FILE) if (out / name).exists()}
    for name, path in found.items():
        if not (path.is_file() and file_digest(path) == earlier.get(name)):
            raise InputError(
                f"{path} was changed or written by something else, and would be lost. "
                "Move it, or give another --out."
            )
    return list(found.values())


@contextmanager
def _staging(out: Path) -> Iterator[Path]:
    """Inside `out`, so on its file system. If `out` is new and nothing arrives in it, it goes again."""
    new = not out.exists()
    out.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(prefix=".export-", dir=out) as staged:
            yield Path(staged)
    finally:
        if new:
            with suppress(OSError):
                out.rmdir()
