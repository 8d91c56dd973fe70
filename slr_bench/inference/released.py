"""The ONNX models that Slovo's makers released, such as `mvit32-2.onnx`. The files name no classes."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from slr_bench.adapters import slovo
from slr_bench.adapters.catalog import known_spec
from slr_bench.adapters.slovo import released_codes, sign_code
from slr_bench.card import ModelCard
from slr_bench.config.dataset import DatasetSettings
from slr_bench.errors import InputError
from slr_bench.inference.onnx_network import OnnxNetwork
from slr_bench.manifest import Manifest
from slr_bench.manifest.history import trained_elsewhere
from slr_bench.manifest.slovo_table import read_slovo_table, sign_of, table_beside

SIZE, FITTED_SIDE = 224, 300
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class ReleasedNetwork:
    """RGB clips, uint8 [B, 3, T, 224, 224], to logits [B, 1001]."""

    def __init__(self, path: Path, *, device: str = "cpu") -> None:
        self._path, self._file = path, OnnxNetwork(path, device=device)
        given = self._file.inputs[0]
        shape = given.shape
        fits = shape[2:3] + shape[4:] == [3, SIZE, SIZE] and isinstance(shape[3], int)
        if given.type != "tensor(float)" or not fits:
            raise InputError(
                f"{path} takes {given.type} {shape}, and Slovo's models take tensor(float) [1, 1, 3, frames, "
                f"{SIZE}, {SIZE}]. Give one of those, or the whole folder that slr-bench export wrote."
            )
        self._frames = shape[3]
        named = re.search(rf"([a-z]+){self._frames}-([1-9])(?!\d)", path.stem.lower())
        if not named:
            raise InputError(
                f"Only its name tells at which interval {path} takes its {self._frames} frames. "
                f"Give it back the name that it was released under, such as mvit{self._frames}-2.onnx."
            )
        self.name = f"slovo_{named[1]}"
        self.preprocessing = {  # the paper's
            "sampler": {"name": "strided", "frames": self._frames, "interval": int(named[2])},
            "transform": {"size": SIZE, "framing": "pad", "margin": round(FITTED_SIDE / SIZE, 3)},
            "cache": {"enabled": True, "quality": 93},
            "reader": "pyav",
            "fps": slovo.FPS,
        }

    def card(self, signs: Iterable[str]) -> ModelCard:
        """`signs` are the names of Slovo's signs, in any order."""
        return ModelCard(
            name=self.name,
            frames=self._frames,
            size=SIZE,
            classes=_in_released_order(signs),
            mean=MEAN,
            std=STD,
            preprocessing=self.preprocessing,
        )

    def __call__(self, clips: np.ndarray) -> NDArray[np.float32]:
        mean, std = (255 * np.array(values, np.float32).reshape(3, 1, 1, 1) for values in (MEAN, STD))
        scores = self._file(((clips.astype(np.float32) - mean) / std)[:, None])
        if scores.shape[1] != slovo.CLASSES:
            raise InputError(
                f"{self._path} gives {scores.shape[1]:,} scores, and Slovo's models give {slovo.CLASSES:,}. "
                "Give one of those."
            )
        # mmaction2 ends a model with a softmax or not, as its config says.
        if (scores >= 0).all() and np.allclose(scores.sum(1), 1, atol=1e-3):
            return np.log(np.maximum(scores, np.finfo(np.float32).tiny))
        return scores


def signs_beside(model: Path) -> set[str]:
    if (table := table_beside(model)) is None:
        raise InputError(f"{model} does not name its signs. Put Slovo's annotations.csv in the same folder.")
    return set(map(sign_of, read_slovo_table(table, ("text",)).values()))


def data_for_released(dataset: DatasetSettings, path: Path) -> Manifest:
    """Slovo, if the model at `path` may be scored on it. Its makers trained on our val clips too."""
    if known_spec(dataset.name) is not slovo.SPEC or dataset.max_classes:
        raise InputError(
            f"{path.name} is in no exported folder, so it is taken for one of Slovo's models, which are "
            "scored on all of Slovo's classes. Give dataset=slovo dataset.root=PATH, and no max_classes."
        )
    manifest = dataset.load()
    if list(manifest.classes) != _in_released_order(manifest.classes):
        raise InputError(
            "These annotations have other classes than Slovo's models. Use the makers' own file."
        )
    if learnt := sum(sample.listed_split != "test" for sample in manifest.split("test")):
        raise InputError(
            f"{path.name} was trained on {learnt:,} of these test clips, so a score on them would be too "
            "high. Use dataset.protocol=official."
        )
    learnt_ids = (sample.id for sample in manifest.listed if sample.split == "val")
    notes = tuple(note for note in manifest.notes if not note.startswith("val: "))
    return trained_elsewhere(replace(manifest.resplit(dict.fromkeys(learnt_ids, "train")), notes=notes))


def _in_released_order(signs: Iterable[str]) -> list[str]:
    """Each output's sign is found by its checksum, so no sorted or edited table can shift the names."""
    by_code, codes = {sign_code(sign): sign for sign in signs}, released_codes()
    if lacking := len(set(codes) - set(by_code)):
        raise InputError(
            f"The annotations lack {lacking:,} of the {len(codes):,} signs that Slovo's models know. "
            "Use the makers' whole annotations.csv, with its names unchanged."
        )
    return [*(by_code[code] for code in codes), slovo.NO_EVENT]
