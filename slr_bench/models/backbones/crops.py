"""`hand_crops`: a frozen image encoder on each hand, where the hands are, and a convolution over time."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from slr_bench.errors import InputError
from slr_bench.models.backbones.patches import FrozenPatches
from slr_bench.models.backbones.pose import _bearing, _Convolving, _found, _layer, _Linear, _zeroed
from slr_bench.models.builtin import BuiltIn
from slr_bench.models.encoder import Encoder
from slr_bench.models.layers import Dropout, linear
from slr_bench.models.spec import Converted, Normalization, Parts, Shape
from slr_bench.models.weights.checkpoints import Checkpoint
from slr_bench.models.weights.fetching import fetch_timm

DINOV2 = "vit_small_patch14_dinov2.lvd142m"
_GRID, _COMPONENTS = 4, 64
_PARTS = slice(0, 2), slice(2, 3)  # the hands, and the face


class Components(nn.Module):
    """Tokens [..., parts, patches, width] -> [..., parts, 16 cells, 64], whitened. Nothing here is learnt."""

    pooling: Tensor
    means: Tensor
    axes: Tensor

    def __init__(self, across: int, width: int) -> None:
        super().__init__()
        # Soft cells, so that a finger which moves by a patch changes little.
        apart = (torch.arange(across) + 0.5) * _GRID / across - (torch.arange(_GRID)[:, None] + 0.5)
        shares = (-2 * apart**2).softmax(1)
        self.register_buffer("pooling", torch.kron(shares, shares), persistent=False)
        self.register_buffer("means", torch.zeros(len(_PARTS), across**2, width))
        self.register_buffer("axes", torch.eye(_COMPONENTS, width).repeat(len(_PARTS), 1, 1))

    def forward(self, tokens: Tensor) -> Tensor:
        kinds = zip(tokens.split(2, -3), self.means, self.axes, strict=False)  # the face may be left out
        return torch.cat([linear(self.pooling @ (x - mean), axes) for x, mean, axes in kinds], -3)

    @torch.no_grad()
    def fit(self, clips: Iterable[tuple[Tensor, Tensor]]) -> None:
        """To tokens [T, 3, patches, width] on the CPU, of which those count that are `found` [T, 3]."""
        kinds, _, width = self.means.shape
        counts, sums = torch.zeros(kinds), torch.zeros(self.means.shape, dtype=torch.float64)
        products = torch.zeros(kinds, width, width, dtype=torch.float64)
        for tokens, found in clips:
            for kind, parts in enumerate(_PARTS):
                some = tokens[:, parts][found[:, parts]][::5].float()  # neighbours are much alike
                counts[kind] += len(some)
                sums[kind] += some.sum(0)
                products[kind] += some.flatten(0, 1).T @ some.flatten(0, 1)
        for kind in counts.nonzero()[:, 0]:
            mean = sums[kind] / counts[kind]
            spreads, axes = torch.linalg.eigh((products[kind] / counts[kind] - mean.T @ mean) / len(mean))
            # Tokens have a variance of about 1. The floor keeps their rounding from being magnified.
            whitening = (axes / spreads.clamp_min(0.01).sqrt()).T.flip(0)[:_COMPONENTS]
            self.means[kind], self.axes[kind, : len(whitening)] = mean.float(), whitening.float()


def _change(x: Tensor) -> Tensor:
    """[B, T, ...]: the next frame less the last. The ends are held."""
    held = torch.cat([x[:, :1], x, x[:, -1:]], 1)
    return held[:, 2:] - held[:, :-2]


class Signs(nn.Module):
    """Places [B, T, 3, 10] and `Components` [B, T, parts, ...] -> [B, 512]: means and peaks over time."""

    sides: Tensor

    def __init__(self, drop_path: float, *, face: bool) -> None:
        super().__init__()
        self.register_buffer("sides", torch.tensor([[[-1.0, 1]], [[1, 1]]]), persistent=False)
        # With some ten clips of a sign, anything less and it learns the signers' looks by heart.
        self.dropout = Dropout(0.7)
        self.hand, self.place = _layer(_GRID**2 * _COMPONENTS, 128), _layer(64, 128)
        self.face = _layer(_GRID**2 * _COMPONENTS, 32) if face else None
        self.join = _Linear(3 * 128 + 32 * face, 256)
        self.layer = _Convolving(256, drop_path)

    def forward(self, places: Tensor, looks: Tensor) -> Tensor:
        places, looks = places.unflatten(3, (5, 2)), looks.flatten(3).unflatten(3, (-1, _COMPONENTS))
        found = _found(places[:, :, :2, 0])[..., None]
        # What all of a clip's crops share is skin, clothes and light, and not the sign.
        usual = (looks[:, :, :2].mean(3) * found).sum((1, 2)) / found.sum((1, 2)).clamp_min(1)
        hands = self.hand(self.dropout((looks[:, :, :2] - usual[:, None, None, None]).flatten(3))) * found
        parts = [hands.flatten(2), self.place(self._places(places))]
        if self.face:
            face = looks[:, :, 2].flatten(2)
            parts.append(self.face(self.dropout(face - face.mean(1, keepdim=True))))
        x = self.layer(self.join(torch.cat(parts, 2)), None)
        x = F.layer_norm(x, x.shape[2:])
        return torch.cat([x.mean(1), x.amax(1)], 1)

    def _places(self, places: Tensor) -> Tensor:
        """[B, T, 3, 5, 2] -> [B, T, 64]. The left arm is seen in a mirror, as its hand is."""
        arms, box = places[:, :, :2, :3] * self.sides, places[:, :, :2, 4:]
        centre, wrist, elbow = arms.split(1, 3)
        from_mouth = arms[:, :, :, :2] - places[:, :, 2:, 1:2] * self.sides
        numbers = [
            1.5 * from_mouth,
            _bearing(from_mouth),
            _bearing(from_mouth[:, :, :, :1] - F.pad(box[..., 1:], (1, 0)) / 2),  # the top of the box
            _bearing(centre - centre.flip(2) * self.sides[0]),
            2 * (2.25 * _change(arms)).tanh(),
            _bearing(3 * _change(centre)),
            elbow,
            _bearing(centre - wrist),
            _bearing(wrist - elbow),
            6 * (box - 0.35),
            6 * _change(box),
            _found(box),
            _found(centre),
        ]
        return _zeroed(torch.cat([part.flatten(2) for part in numbers], 2))


class HandCrops(Encoder):
    width = 512

    def __init__(
        self, drop_path: float, size: int, *, encoder: str = DINOV2, blocks: int = 8, face: bool = False
    ) -> None:
        super().__init__()
        self.patches = FrozenPatches(encoder, blocks, size)
        self.components = Components(self.patches.across, self.patches.width)
        self.signs, self._parts = Signs(drop_path, face=face), 2 + face

    def forward(self, clips: Any) -> Tensor:
        """What `CropInput` gives."""
        places, pictures = clips[0], clips[1][:, :, : self._parts]
        tokens = self.patches(pictures.flatten(0, 2)).unflatten(0, pictures.shape[:3])
        return self.signs(places, self.components(tokens))


class HandCropsSpec(BuiltIn):
    """Its published weights are those of the image encoder."""

    @property
    def _name(self) -> str:
        return self.blueprint.options.get("encoder", DINOV2)

    @property
    def _config(self) -> Any:
        import timm

        return timm.get_pretrained_cfg(self._name)

    @property
    def published(self) -> Mapping[str, Callable[[], Path]]:
        return {"pretrained": partial(fetch_timm, self._name)}

    def check_probe(self) -> None:
        raise InputError(
            f"The image encoder of {self.title} is always frozen, and trainer.probe would leave the layers "
            "after it random. Set trainer.probe=false, or give a run as model.weights."
        )

    def build(self, shape: Shape) -> Parts:
        return Parts(self.encoder(shape.drop_path or 0, shape.size, **self.blueprint.options))

    def normalization(self, checkpoint: Checkpoint | None) -> Normalization:
        return tuple(self._config.mean), tuple(self._config.std)

    def convert(self, checkpoint: Checkpoint, encoder: Encoder, shape: Shape) -> Converted:
        given = cast(HandCrops, encoder).patches.fitting(checkpoint.tensors)
        theirs = {f"patches.net.{key}": key for key in given}
        fresh = {key: value for key, value in encoder.state_dict().items() if not key.startswith("patches.")}
        return Converted(fresh | {ours: given[key] for ours, key in theirs.items()}, {}, theirs)
