"""Read the tensors in a checkpoint file without running anything that it holds."""

import pickle
import re
import zipfile
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor

from slr_bench.errors import InputError

# What the format of torch.save itself names. They are looked up only when a file asks for them.
_ALLOWED = {"collections.OrderedDict", "torch._utils._rebuild_tensor_v2", "torch._utils._rebuild_parameter"}
_WEIGHT_KEYS = ("state_dict", "model_state", "model")  # mmaction2, pytorchvideo, torchvision's recipes


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    tensors: dict[str, Tensor]
    config: str = ""  # the text of the training config, which mmaction2 keeps beside the weights

    def stated_normalization(self) -> Any:
        """The mean and standard deviation, for pixels in 0..1, that the config gives; or None."""
        triple = r"\s*=\s*[\[(]" + ",".join([r"\s*(\d+\.?\d*)\s*"] * 3) + r",?\s*[\])]"
        section = re.search(
            r"(?:data_preprocessor|img_norm_cfg)\s*=\s*dict\((.{0,1000})", self.config, re.DOTALL
        )
        found = [re.search(rf"\b{key}{triple}", section[1]) if section else None for key in ("mean", "std")]
        values = tuple(tuple(round(float(x) / 255, 6) for x in match.groups()) for match in found if match)
        return values if len(values) == 2 else None


class _Inert:
    """Takes the place of every class and function that a pickle names, and ignores what it is given."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        pass

    def __call__(self, *arguments: Any) -> "_Inert":
        return self

    __setstate__ = __setitem__ = append = extend = __call__


class _Unpickler(pickle.Unpickler):
    """`weights_only=True` refuses a whole file for the logs and configs that mmengine puts in it."""

    def find_class(self, module: str, name: str) -> Any:
        return super().find_class(module, name) if f"{module}.{name}" in _ALLOWED else _Inert


_PICKLE = SimpleNamespace(
    __name__=__name__, Unpickler=_Unpickler, load=lambda file, **options: _Unpickler(file, **options).load()
)


def _load(path: Path) -> Any:
    if path.suffix.lower() == ".safetensors":
        return load_file(path)
    with path.open("rb") as file:
        zipped = file.read(4) == b"PK\x03\x04"
    if zipped:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            if min(member.header_offset for member in members):  # torch would see another archive in it
                raise ValueError("its list of members is out of place")
            # torch.load would pass such an archive to torch.jit.load, past the unpickler.
            if any("constants.pkl" in member.orig_filename for member in members):
                raise ValueError("it is a TorchScript program")
    return torch.load(path, map_location="cpu", pickle_module=_PICKLE, weights_only=False)


def read_checkpoint(path: Path) -> Checkpoint:
    remedy = "Give a complete file of weights: a state dict saved with torch.save, or a .safetensors file."
    try:
        content = _load(path)
    except Exception as error:  # a damaged pickle can raise anything
        cause = str(error).partition("\n")[0][:150] or type(error).__name__
        raise InputError(f"{path} cannot be read as a checkpoint ({cause}). {remedy}") from None
    outer = content if isinstance(content, dict) else {}
    state = next((outer[key] for key in _WEIGHT_KEYS if isinstance(outer.get(key), dict)), outer)
    # DistributedDataParallel and torch.compile put their own names in front.
    tensors = {
        re.sub(r"^(module\.|_orig_mod\.)+", "", str(key)): value
        for key, value in state.items()
        if isinstance(value, Tensor)
    }
    if not tensors:
        raise InputError(f"{path} holds no weights by name. {remedy}")
    meta = outer.get("meta")
    config = meta.get("cfg", meta.get("config")) if isinstance(meta, dict) else None
    return Checkpoint(path, tensors, config if isinstance(config, str) else "")
