"""`load_dataset`: the suite's clips for someone else's training loop."""

import os
from importlib.resources import files
from typing import Any

import torch
from omegaconf import OmegaConf
from torch.utils.data import Dataset

from slr_bench.adapters import load_manifest
from slr_bench.config.recipe import AugmentationSettings
from slr_bench.config.validation import validated
from slr_bench.data.augmentation import Augmentation
from slr_bench.data.preparation import announce_absent, prepare_clips
from slr_bench.data.preprocessing import Preprocessing
from slr_bench.errors import InputError
from slr_bench.manifest import SPLITS, Manifest


class Clips(Dataset[dict[str, Any]]):
    """Items hold `video` (uint8 [3, T, H, W]; [views, 3, T, H, W] with several views), `label` and `id`."""

    def __init__(
        self, manifest: Manifest, split: str, preprocessing: Preprocessing, augmentation: Augmentation | None
    ) -> None:
        self.manifest, self.classes, self.samples = manifest, manifest.classes, manifest.split(split)
        self.preprocessing, self._augmentation = preprocessing, augmentation
        self._labels = {label: index for index, label in enumerate(manifest.classes)}
        # A plain loop never says which epoch it is, so each clip counts its own reads, in memory that all
        # loader workers share. Ranks count from far apart, since a clip moves between them.
        self._reads = torch.full((len(self.samples),), int(os.environ.get("RANK", 0)) << 32).share_memory_()

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._reads.share_memory_()  # a deep copy is not shared

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: int) -> dict[str, Any]:
        sample = self.samples[index]
        if self._augmentation is None:
            pixels = self.preprocessing.views(sample)
            pixels = pixels[0] if len(pixels) == 1 else pixels
        else:
            reads = self._reads.numpy()
            pixels = self._augmentation(sample, epoch=int(reads[index]))
            reads[index] += 1
        video = torch.from_numpy(pixels).movedim(-1, -4)
        return {"video": video, "label": self._labels[sample.label], "id": sample.id}


def load_dataset(
    name: str,
    root: str | os.PathLike[str] | None = None,
    *,
    split: str = "train",
    frames: int = 32,
    interval: int = 2,
    size: int = 224,
    sampler: str = "strided",
    views: int = 1,
    recipe: str = "strong",
    augment: bool | None = None,
    framing: str | None = None,
    cache: bool = True,
    reader: str = "pyav",
    seed: int = 0,
    **manifest_options: Any,
) -> Clips:
    """One split's clips, as `slr-bench train` reads them. Other keywords go to `load_manifest`.

    The train split is augmented unless `augment` says otherwise. The recipe also sets the margin that is cut
    away, so give every split the same one.
    """
    if split not in SPLITS:
        raise InputError(f"There is no split {split!r}. Choose train, val or test.")
    config: Any = OmegaConf.merge(
        _read_config("config"),
        {
            "dataset": _read_config(name, "dataset"),
            "recipe": _read_config(recipe, "recipe"),
            "model": {"family": "mvit", "size": size},
            "cache": {"enabled": cache},
        },
        {"dataset": {"framing": framing}} if framing else {},
    )
    chosen: Any = {
        key: OmegaConf.to_container(config[key], resolve=True) for key in ("transform", "cache", "recipe")
    }
    manifest = load_manifest(name, root, target="sign", **manifest_options)
    preprocessing = validated(
        Preprocessing,
        {
            "sampler": {"name": sampler, "frames": frames, "interval": interval, "views": views},
            "transform": chosen["transform"],
            "cache": chosen["cache"],
            "reader": reader,
            "fps": manifest.fps,
        },
    )
    manifest = prepare_clips(manifest, preprocessing.store, split=split)
    announce_absent(manifest)
    if not manifest.split(split):
        raise InputError(
            f"{name} has no usable {split} clips under the protocol {manifest.protocol}. "
            "Choose another split or protocol."
        )
    augmentation = None
    if split == "train" if augment is None else augment:
        settings = AugmentationSettings(
            **{
                key: chosen["recipe"][key]
                for key in AugmentationSettings.model_fields
                if key in chosen["recipe"]
            }
        )
        augmentation = Augmentation(preprocessing, settings, seed)
    return Clips(manifest, split, preprocessing, augmentation)


def _read_config(name: str, group: str = "") -> Any:
    choices = {file.name.removesuffix(".yaml"): file for file in (files("slr_bench.conf") / group).iterdir()}
    if name not in choices:
        raise InputError(f"There is no {group} {name!r}. Choose from: {', '.join(sorted(choices))}.")
    return OmegaConf.create(choices[name].read_text(encoding="utf-8"))
