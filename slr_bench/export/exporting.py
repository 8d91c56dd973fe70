"""A run's folder to an exported one. The files are made and checked aside, and only then moved in."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from slr_bench import __version__
from slr_bench.card import CARD_FILE, write_card
from slr_bench.data.restoring import preprocessing_of
from slr_bench.errors import InputError, needs_extra
from slr_bench.export.conversion import logit_error, write_onnx
from slr_bench.export.quantization import Clips, quantize
from slr_bench.export.readme import README_FILE, describe_export
from slr_bench.inference.exported import EXPORT_FILE, ONNX_FILE, Export, is_export, read_export, write_export
from slr_bench.inference.networks import classifier_card
from slr_bench.inference.torch_network import TorchNetwork
from slr_bench.results.record import read_record
from slr_bench.storage import file_digest


def export_run(
    run: Path, out: Path, *, copies: Sequence[str], int8_on: Clips | None = None, trust_code: bool = False
) -> Export:
    """`copies` names the run's files that go along unchanged."""
    with needs_extra("onnx"):
        import onnxruntime
        import onnxscript

    card, record = classifier_card(run), read_record(run)
    names = [ONNX_FILE, CARD_FILE, README_FILE, *copies]
    _refuse_to_overwrite(out, names)
    network = TorchNetwork.load(run, device="cpu", trust_code=trust_code)
    preprocessing = preprocessing_of(card, run, trust_code=trust_code)
    if preprocessing.sampler.code:  # an export needs none of the user's code
        tabled = preprocessing.model_copy(update={"sampler": preprocessing.sampler.without_code()})
        card = replace(card, preprocessing=tabled.for_card())
    with _staging(out) as staged:
        for name in copies:
            shutil.copyfile(run / name, staged / name)
        write_onnx(network.model, network.model.example(1), staged / ONNX_FILE)
        export = Export(
            logit_error=logit_error(network, staged / ONNX_FILE),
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
            card = replace(card, temperature=temperature)
        write_card(staged, card)
        (staged / README_FILE).write_text(describe_export(export, card), encoding="utf-8")
        export.files = {name: file_digest(staged / name) for name in names}
        write_export(staged, export)
        _refuse_to_overwrite(out, names)  # minutes may have passed
        for name in (*names, EXPORT_FILE):
            (staged / name).replace(out / name)
    return export


def _refuse_to_overwrite(out: Path, names: Sequence[str]) -> None:
    """Only the unchanged files of an earlier export may be replaced."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file, and an export is a folder. Give another --out.")
    try:
        earlier = read_export(out).files if is_export(out) else {}
    except InputError:
        raise InputError(f"{out / EXPORT_FILE} is in the way. Move it, or give another --out.") from None
    for name in names:
        path = out / name
        if path.exists() and not (path.is_file() and file_digest(path) == earlier.get(name)):
            raise InputError(
                f"{path} was changed or written by something else, and would be lost. "
                "Move it, or give another --out."
            )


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
