"""An input stage, an encoder and a head: what training needs of any model."""

import copy
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from slr_bench.card import Blueprint, Rgb, TaskName
from slr_bench.models.encoder import Encoder
from slr_bench.models.inputs import CropInput, PixelInput, PointInput
from slr_bench.models.recomputing import set_recomputed
from slr_bench.models.structure import blocks_in, is_flat, stem_of


@dataclass(frozen=True)
class Origin:
    """The weights a model began from, and the normalisation they expect of pixels in 0..1."""

    name: str
    sha256: str | None
    mean: Rgb
    std: Rgb


class Model(nn.Module):
    task: TaskName = "classification"

    def __init__(
        self,
        normalize: PixelInput | PointInput | CropInput,
        encoder: Encoder,
        head: nn.Module,
        *,
        blueprint: Blueprint,
        revision: str | None,
        num_classes: int,
        frames: int,
        size: int,
        origin: Origin,
    ) -> None:
        super().__init__()
        self.normalize, self.encoder, self.head = normalize, encoder, head
        self.blueprint, self.name, self.revision = blueprint, blueprint.name, revision
        self.num_classes, self.origin = num_classes, origin
        self.frames, self.size = frames, size

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def example(self, batch: int) -> Tensor:
        """A random input of `frames` frames, on the CPU."""
        return self.normalize.example(batch, self.frames, self.size)

    def features(self, clips: Tensor) -> Tensor:
        """[B, 3, T, H, W], or skeletons [B, T, 50, 3] -> [B, D]."""
        return self.encoder(self.normalize(clips))

    def readings(self, clips: Tensor) -> Tensor:
        """What a classifier's head is given: see `Encoder.readings`."""
        return self.encoder.readings(self.normalize(clips))

    def multiply_adds(self) -> int:
        """For one clip, as papers count them: from shapes alone, so that every device gives the same number.

        A net that needs values to run is counted in a real pass on the CPU.
        """
        try:
            return self._count("meta", lambda value: torch.empty_like(value, device="meta"))
        except Exception:  # each operator that lacks values raises its own kind
            return self._count("cpu", lambda value: value.detach().cpu())

    def _count(self, device: str, move: Callable[[Tensor], Tensor]) -> int:
        from torch.utils.flop_counter import FlopCounterMode

        # In a copy, since a net may keep what it has computed.
        moved: dict[int, object] = {
            id(value): nn.Parameter(move(value), False) for value in self.parameters()
        }
        moved |= {id(value): move(value).clone() for value in self.buffers()}
        twin = copy.deepcopy(self, moved).eval()
        with torch.random.fork_rng([]), torch.no_grad(), FlopCounterMode(display=False) as counter:
            with torch.device(device):
                clip = self.example(1)
            twin(clip)
        return counter.get_total_flops() // 2

    def blocks(self) -> list[nn.Module]:
        """The encoder's units of recomputation and layer decay, from input to output."""
        head = {
            id(value) for name, value in self.encoder.named_parameters() if name in self.encoder.head_keys
        }
        blocks = blocks_in(self.encoder.backbone)
        return [block for block in blocks if not head.issuperset(map(id, block.parameters()))]

    def recompute(self, on: bool) -> None:
        """Rebuild the activations of the stem and the blocks in the backward pass, and do not store them.

        No gradient and no batch-norm statistic changes.
        """
        blocks, flat = self.blocks(), is_flat(self.encoder.backbone)
        for part in (*stem_of(self.encoder.backbone, blocks), *blocks):
            set_recomputed(part, on, by_layer=flat or part not in blocks)

    def layer_depths(self) -> dict[str, int]:
        """Each parameter's depth: 0 in the stem, one more with each block, and one more again in the head."""
        blocks, depths, depth = set(self.blocks()), {}, 0
        for prefix, module in self.encoder.named_modules(prefix="encoder"):
            depth += module in blocks
            depths.update({name: depth for name, _ in module.named_parameters(prefix, recurse=False)})
        depths |= {f"encoder.{key}": depth + 1 for key in self.encoder.head_keys}
        return {name: depths.get(name, depth + 1) for name, _ in self.named_parameters()}

    def no_weight_decay(self) -> set[str]:
        """Biases, norms, the class token and position tables."""
        vectors = {name for name, value in self.named_parameters() if value.ndim < 2}
        return vectors | {f"encoder.{name}" for name in self.encoder.no_weight_decay()}
