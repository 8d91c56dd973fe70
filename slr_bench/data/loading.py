"""`load_dataset`: the suite's clips for someone else's training loop."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from omegaconf import OmegaConf
from torch.utils.data import Dataset

from slr_bench.adapters import load_manifest
from slr_bench.config.files import read_config
from slr_bench.config.recipe import AugmentationSettings
from slr_bench.config.validation import validated
from slr_bench.data.preparation import announce_absent, prepare_clips
from slr_bench.data.preprocessing import Augmenter, Preprocessing
from slr_bench.data.restoring import KINDS
from slr_bench.errors import InputError
from slr_bench.manifest import SPLITS, Manifest
from slr_bench.plugins import TARGET


class Clips(Dataset[dict[str, Any]]):
    """Items hold `id`, `label` and the clip: `video`, uint8 [3, T, H, W], or `keypoints`, float32 [T, 50, 3].

    Several views add an axis in front. A sentence's label is its text, and a sign's is its class's index.
    """

    def __init__(
        self, manifest: Manifest, split: str, preprocessing: Preprocessing, augmentation: Augmenter | None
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
            clip = self.preprocessing.views(sample)
            clip = clip[0] if len(clip) == 1 else clip
        else:
            reads = self._reads.numpy()
            clip = self._augmentation(sample, int(reads[index]))
            reads[index] += 1
        return {
            self.preprocessing.item_key: self.preprocessing.arranged(torch.from_numpy(clip)),
            "label": self._labels.get(sample.label, sample.label),
            "id": sample.id,
        }

    @staticmethod
    def as_lists(items: Sequence[dict[str, Any]]) -> dict[str, list[Any]]:
        """A DataLoader's `collate_fn` for sentences, whose clips differ in length."""
        return {key: [item[key] for item in items] for key in items[0]}


def _recipe(name: str) -> Any:
    """A baseline's file holds its optimiser too, and only what differs from the plain recipe."""
    own = read_config(name, "recipe")
    return OmegaConf.merge(read_config("plain", "recipe"), own.recipe) if "recipe" in own else own


def load_dataset(
    name: str | Callable[..., Any],
    root: str | os.PathLike[str] | None = None,
    *,
    split: str = "train",
    inputs: str | None = None,
    frames: int | None = None,
    interval: int | None = None,
    size: int = 224,
    sampler: str | None = None,
    views: int = 1,
    recipe: str | None = None,
    augment: bool | None = None,
    framing: str | None = None,
    cache: bool = True,
    reader: str = "pyav",
    seed: int = 0,
    keypoints: str | os.PathLike[str] | None = None,
    **manifest_options: Any,
) -> Clips:
    """One split's clips, as `slr-bench train` reads them. Other keywords go to `load_manifest`.

    `inputs` is "pixels", "keypoints", "landmarks" or "crops"; ready-made `keypoints` and no `framing` mean
    the second. The train split is augmented unless `augment` says otherwise. The recipe also sets the margin
    that is cut away, so give every split the same one.
    """
    if split not in SPLITS:
        raise InputError(f"There is no split {split!r}. Choose train, val or test.")
    inputs = inputs or ("keypoints" if keypoints and not framing else "pixels")
    if inputs not in KINDS:
        raise InputError(f"There are no inputs {inputs!r}. Choose {' or '.join(KINDS)}.")
    kind, own = KINDS[inputs], callable(name) or TARGET in manifest_options
    config: Any = OmegaConf.merge(
        read_config("config"),
        {
            "dataset": {} if own else read_config(str(name), "dataset"),
            "recipe": _recipe(recipe or kind.usual["recipe"]),
            "model": {"family": "mvit", "size": size},
            "pose": {"mirror_view": False},
            "cache": {"enabled": cache},
            "reader": reader,
        },
        {"dataset": {"framing": framing}} if framing else {},
    )
    manifest = load_manifest(name, root, keypoints=keypoints, **manifest_options)
    if sentences := manifest.target != "sign":
        config.pose.merge_with(read_config("ctc", "task").pose)
    config.sampler = read_config(sampler or ("whole" if sentences else kind.usual["sampler"]), "sampler")
    asked = {"frames": frames, "interval": interval, "views": views}
    config.sampler.merge_with({key: value for key, value in asked.items() if value is not None})
    chosen: Any = OmegaConf.to_container(
        OmegaConf.masked_copy(config, [*kind.sections, "recipe", "dataset", "model"]), resolve=True
    )
    preprocessing = validated(
        kind,
        {key: chosen[key] for key in kind.sections}
        | {"fps": manifest.fps, "keypoints": keypoints and Path(keypoints).expanduser().absolute()},
    )
    manifest = prepare_clips(manifest, preprocessing, [split])
    announce_absent(manifest)
    if not manifest.split(split):
        raise InputError(
            f"{manifest.name} has no usable {split} clips under the protocol {manifest.protocol}. "
            "Choose another split or protocol."
        )
    augmentation = None
    if split == "train" if augment is None else augment:
        fields = {
            key: value for key, value in chosen["recipe"].items() if key in AugmentationSettings.model_fields
        }
        augmentation = preprocessing.augmenter(AugmentationSettings(**fields), seed)
    return Clips(manifest, split, preprocessing, augmentation)
