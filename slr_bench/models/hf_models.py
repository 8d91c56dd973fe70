"""`model=hf`: transformers' video models, from the hub or from a folder.

Only the classes of `hf_families` are built, and only from their own fields. So nothing in a config, a card or
model.options can name remote code or a kernel to fetch.
"""

import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from slr_bench.card import CARD_FILE, Blueprint
from slr_bench.errors import InputError, needs_extra
from slr_bench.models.encoder import Encoder
from slr_bench.models.hf_families import FAMILIES, Family, Fields
from slr_bench.models.spec import Converted, ModelSpec, Normalization, Parts, Shape, Tensors, under
from slr_bench.models.weights.checkpoints import Checkpoint
from slr_bench.models.weights.fetching import HUB_FILES, Absent, fetch_from_hub
from slr_bench.plugins import describe_error
from slr_bench.storage import value_digest

_PROCESSOR_FILES = ("video_preprocessor_config.json", "preprocessor_config.json")
_GEOMETRY = ("patch_size", "tubelet_size", "num_channels", "in_chans")  # as the frames and size, no options


class HfSpec(ModelSpec):
    def __init__(self, blueprint: Blueprint) -> None:
        self.blueprint = blueprint

    @cached_property
    def architecture(self) -> dict[str, Any]:
        if (stored := self.blueprint.architecture) is None:
            return self._read_architecture()
        kinds = {"config": dict, "pretrained_pooler": bool, "mean": list, "std": list, "digest": str}
        if stored.get("model_type") not in list(FAMILIES) or not all(
            isinstance(stored.get(key), kind) for key, kind in kinds.items()
        ):
            raise InputError(
                f"The architecture in the {CARD_FILE} of {self.title} is damaged. Copy it again."
            )
        return stored

    @cached_property
    def size(self) -> int:  # type: ignore[override]
        return int(np.max(self._fields[self._family.size_field]))

    @cached_property
    def revision(self) -> str | None:  # type: ignore[override]
        """A folder's or a repository's config can change under its name."""
        return self.architecture["digest"]

    @property
    def published(self) -> Mapping[str, Callable[[], Path]]:
        return {"pretrained": partial(self._file, HUB_FILES)}

    @property
    def option_names(self) -> Collection[str]:
        fixed = (*_GEOMETRY, self._family.frames_field, self._family.size_field)
        return [name for name in self._fields if name not in fixed]

    @property
    def advice(self) -> str:
        frames = self._fields[self._family.frames_field]
        return f"It was made for sampler.frames={frames} transform.size={self.size}. Check model.options too."

    def check_clip(self, frames: int, size: int) -> None:
        depth, patch = self._tubelet
        if frames % depth:
            raise InputError(
                f"{self.title} reads {depth} frames at a time, and would drop the last of {frames}. "
                f"Set sampler.frames to a multiple, such as {frames // depth * depth or depth}."
            )
        if size != self.size and (not self._family.any_size or size % patch):
            other = f", or another multiple of {patch}" if self._family.any_size else ""
            raise InputError(
                f"{self.title} cannot take {size} pixels. Set transform.size={self.size}{other}."
            )

    def build(self, shape: Shape) -> Parts:
        net = _model_class(self._family)(self._config(shape))
        return Parts(self._family.encoder(net, self.architecture["pretrained_pooler"]))

    def normalization(self, checkpoint: Checkpoint | None) -> Normalization:
        return tuple(self.architecture["mean"]), tuple(self.architecture["std"])

    def convert(self, checkpoint: Checkpoint, encoder: Encoder, shape: Shape) -> Converted:
        steps = self._fields[self._family.frames_field] // self._tubelet[0]
        state = self._loaded(checkpoint, encoder, shape, steps)
        return Converted(state, under("classifier.", checkpoint.tensors))

    def refit(self, checkpoint: Checkpoint, encoder: Encoder, shape: Shape) -> Tensors:
        """For another number of frames, and for keys that transformers has renamed since."""
        own, tensors = encoder.state_dict(), checkpoint.tensors
        if all(key in tensors and tensors[key].shape == value.shape for key, value in own.items()):
            return tensors
        return self._loaded(replace(checkpoint, tensors=under("net.", tensors)), encoder, shape, None)

    @property
    def _family(self) -> Family:
        return FAMILIES[self.architecture["model_type"]]

    @cached_property
    def _fields(self) -> Fields:
        usual = _own_fields(self._family, {})
        return {name: self.architecture["config"].get(name, value) for name, value in usual.items()}

    @property
    def _tubelet(self) -> tuple[int, int]:
        """Its frames, and its side."""
        tubelet = np.atleast_1d(self._fields.get("tubelet_size", 1))
        return int(tubelet[0]), int(np.max(self._fields.get("patch_size", tubelet[-1])))

    def _config(self, shape: Shape) -> Any:
        family, fields = self._family, self._fields | self.blueprint.options
        fields |= {family.frames_field: shape.frames, family.size_field: shape.size}
        # TimeSformer declares a whole number there, and refuses any rate.
        if shape.drop_path is not None and isinstance(fields.get("drop_path_rate"), float):
            fields["drop_path_rate"] = float(shape.drop_path)
        return _model_class(family).config_class(**family.whole(fields))

    def _loaded(self, checkpoint: Checkpoint, encoder: Encoder, shape: Shape, steps: int | None) -> Tensors:
        """transformers loads them into a model of its own, as only it knows what their keys have become."""
        family, own = self._family, under("net.", encoder.state_dict())
        tensors = {
            key: self._retimed(value, shape, steps) if key.endswith(family.time_table or ()) else value
            for key, value in checkpoint.tensors.items()
            if not re.match(rf"classifier\.|{family.unused}", key)
        }
        with _quiet():
            loaded, report = _model_class(family).from_pretrained(
                None,
                config=self._config(shape),
                state_dict=tensors,
                dtype=torch.float32,
                ignore_mismatched_sizes=True,
                output_loading_info=True,
            )
        missing = {key for key in report["missing_keys"] if not re.match(family.optional, key)}
        state = {key: value for key, value in loaded.state_dict().items() if key not in missing}
        # What is left out or misshapen here is named by the caller.
        state = {key: value for key, value in state.items() if key in own or key in tensors}
        state |= {key: torch.empty(0) for key in report["unexpected_keys"]}
        state |= {key: torch.empty(0) for key, *_ in report["mismatched_keys"]}
        return {f"net.{key}": value for key, value in state.items()}

    def _retimed(self, table: Tensor, shape: Shape, steps: int | None) -> Tensor:
        """Stretch a position table to the clip. One of other than `steps`, if given, is left as it is."""
        (depth, patch), by_place = self._tubelet, self._family.by_place
        places = (shape.size // patch) ** 2 if by_place else 1
        first, rows = table[0, :by_place], table[0, by_place:]
        if len(rows) != (steps or len(rows) // places) * places:
            return table
        over_time = rows.float().reshape(-1, places, rows.shape[1]).permute(1, 2, 0)
        stretched = F.interpolate(over_time, shape.frames // depth, mode=self._family.resampling)
        return torch.cat([first.float(), stretched.permute(2, 0, 1).flatten(0, 1)])[None]

    def _file(self, names: Sequence[str]) -> Path:
        folder = Path(self.title).expanduser()
        if not folder.is_dir():
            remedy = "Set model.name to a video model on the hub, or to a folder that save_pretrained wrote."
            return fetch_from_hub(self.title, names, remedy=remedy)
        if found := [folder / name for name in names if (folder / name).is_file()]:
            return found[0]
        raise Absent(
            f"{folder} has no {' or '.join(names)}. Give a folder that save_pretrained wrote, with the "
            "weights in one file (max_shard_size='50GB')."
        )

    def _read_architecture(self) -> dict[str, Any]:
        with _read(self._file(["config.json"])) as stated:
            if (family := FAMILIES.get(stated.get("model_type", ""))) is None:
                raise InputError(
                    f"{self.title} is a {stated.get('model_type')!r}, and model=hf takes "
                    f"{', '.join(FAMILIES)}. Use model=timm for an image model, or else model=custom."
                )
            config = _own_fields(family, stated)
            classifies = family.model in (stated.get("architectures") or ())
        try:
            path = self._file(_PROCESSOR_FILES)
        except Absent:
            mean, std = family.normalization
        else:
            with _read(path) as processor:
                mean, std = _normalization((family.processor or {}) | processor)
        return {
            "model_type": stated["model_type"],
            "config": config,
            "pretrained_pooler": classifies,
            "mean": list(mean),
            "std": list(std),
            "digest": value_digest([stated, mean, std])[:12],
        }


def _model_class(family: Family) -> Any:
    with needs_extra("hf"):
        import transformers

    return getattr(transformers, family.model)


def _own_fields(family: Family, stated: Fields) -> Fields:
    """The video encoder's, without those that every config has: among them is the choice of kernels."""
    config = _model_class(family).config_class(**stated)
    from transformers import PreTrainedConfig

    common, part = PreTrainedConfig().to_dict(), getattr(config, family.part) if family.part else config
    return {name: getattr(part, name) for name in type(part)().to_dict() if name not in common}


def _normalization(processor: Fields) -> Any:
    """An image processor's rescaling, offset and normalisation, as a mean and std of pixels in 0..1."""
    scale = 255 * (processor.get("rescale_factor", 1 / 255) if processor.get("do_rescale", True) else 1)
    mean, std = (
        np.broadcast_to(processor.get(key) or 0.5 if processor.get("do_normalize", True) else plain, 3)
        for key, plain in (("image_mean", 0), ("image_std", 1))
    )
    return ((mean + bool(processor.get("offset"))) / scale).round(8).tolist(), (std / scale).round(8).tolist()


@contextmanager
def _read(path: Path) -> Iterator[Fields]:
    try:
        yield dict(json.loads(path.read_bytes()))
    except InputError:
        raise
    except Exception as error:  # transformers checks a config's fields with errors of its own
        raise InputError(f"{path} cannot be used ({describe_error(error)}). Copy it again.") from error


@contextmanager
def _quiet() -> Iterator[None]:
    """Its report would list the layers that we replace as missing."""
    from transformers.utils import logging

    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()
