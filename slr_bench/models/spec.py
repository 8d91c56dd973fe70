"""What slr-bench asks of a model: ours, a library's or the user's."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from torch import Tensor, nn

from slr_bench.card import Blueprint, Rgb
from slr_bench.models.encoder import Encoder
from slr_bench.models.weights.checkpoints import Checkpoint

Normalization = tuple[Rgb, Rgb]  # mean and standard deviation of pixels in 0..1
IMAGENET: Normalization = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
KINETICS: Normalization = ((0.45, 0.45, 0.45), (0.225, 0.225, 0.225))

Tensors = dict[str, Tensor]


@dataclass(frozen=True)
class Facts:
    mixes_clips: bool  # in training, one clip's output depends on the others in its pass
    unused_parameters: bool = False  # some get no gradient, which DistributedDataParallel must be told


class Shape(NamedTuple):
    num_classes: int
    frames: int
    size: int
    drop_path: float | None = None  # None is the model's usual rate


class Parts(NamedTuple):
    encoder: Encoder
    # From a net that brings its own: the last layer, or an Identity if the encoder already gives logits.
    classifier: nn.Linear | nn.Identity | None = None


@dataclass(frozen=True)
class Converted:
    """A checkpoint's tensors under our names."""

    encoder: Tensors
    classifier: Tensors  # `weight` and `bias`; empty if there is none worth keeping
    theirs: Mapping[str, str] = field(default_factory=dict)  # the file's names, for messages


class ModelSpec:
    """A subclass says how to `build` and `convert`, and changes the other answers where they do not hold."""

    blueprint: Blueprint
    inputs: str = "pixels"
    size: int = 224
    revision: str | None = None  # another one computes something else in training
    dropout: float = 0.0  # before the classifier
    stress_motion: bool = False  # see inputs.PixelInput
    stepwise: bool = False  # its encoder has `steps`
    peaks = False  # as its encoder says
    runs_on_meta: bool = True  # so that it can be tried without memory or arithmetic

    @property
    def title(self) -> str:
        return self.blueprint.name

    @property
    def published(self) -> Mapping[str, Callable[[], Path]]:
        """How to fetch each set of weights that has a name. The first is the default."""
        return {}

    @property
    def default_weights(self) -> str:
        return next(iter(self.published), "none")

    @property
    def option_names(self) -> Collection[str]:
        return ()

    @property
    def architecture(self) -> dict[str, Any] | None:
        """What a card must hold beside the blueprint, for the model to be built with no download."""
        return None

    @property
    def facts(self) -> Facts | None:
        """None if only a pass can show them."""
        return None

    @property
    def advice(self) -> str:
        """The remedy when it fails to build or to run."""
        return "Check model.options, sampler.frames and transform.size."

    def frames_per_step(self, frames: int) -> int:
        """In a sentence it answers for every frame, or for windows of `frames` a quarter of one apart."""
        return 1 if self.stepwise else window_hop(frames)

    def check_clip(self, frames: int, size: int) -> None:
        """Refuse what would run and give a wrong result."""

    def check_probe(self) -> None:
        """Refuse to freeze the encoder at the weights that it was published with."""

    def build(self, shape: Shape) -> Parts:
        """With random weights."""
        raise NotImplementedError

    def normalization(self, checkpoint: Checkpoint | None) -> Normalization:
        """What those weights, which are not from one of our runs, were trained with."""
        return IMAGENET

    def convert(self, checkpoint: Checkpoint, encoder: Encoder, shape: Shape) -> Converted:
        """Weights that are not from one of our runs."""
        raise NotImplementedError

    def refit(self, checkpoint: Checkpoint, encoder: Encoder, shape: Shape) -> Tensors:
        """The tensors of a run's encoder, which may have been trained on clips of another shape."""
        return checkpoint.tensors


def window_hop(frames: int) -> int:
    return max(1, frames // 4)


def under(prefix: str, tensors: Mapping[str, Tensor]) -> Tensors:
    """The tensors whose keys start with `prefix`, without it."""
    return {key.removeprefix(prefix): value for key, value in tensors.items() if key.startswith(prefix)}
