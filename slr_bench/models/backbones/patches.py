"""The first blocks of one of timm's vision transformers, frozen, as a describer of small pictures."""

from contextlib import suppress
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from slr_bench.errors import InputError
from slr_bench.models.layers import Linear
from slr_bench.models.spec import Tensors


class FrozenPatches(nn.Module):
    """Normalised pictures [N, 3, H, W] -> [N, patches, width], a token for each patch.

    A middle block says more of a hand's shape than the last, which says that it is a hand.
    """

    def __init__(self, name: str, blocks: int, size: int) -> None:
        import timm

        super().__init__()
        whole: Any = None
        with torch.device("meta"), suppress(RuntimeError):  # an unknown name or tag
            whole = timm.create_model(name) if timm.is_model(name) else None
        if not isinstance(whole, timm.models.VisionTransformer) or not 1 <= blocks <= len(whole.blocks):
            raise InputError(
                f"timm has no plain vision transformer {name!r} with {blocks} blocks. Set model.options."
                "encoder to one, such as vit_base_patch14_dinov2.lvd142m, and blocks to at most its depth."
            )
        patch = whole.patch_embed.patch_size[0]
        self.across = max(1, round(size / patch))  # patches
        self.name, self.side, self.width = name, self.across * patch, whole.embed_dim
        self.net: Any = timm.create_model(
            name, img_size=self.side, depth=blocks, num_classes=0, global_pool=""
        )
        self.net.norm, self.net.fc_norm = nn.LayerNorm(self.width, elementwise_affine=False), nn.Identity()
        for path, layer in list(self.net.named_modules()):
            if type(layer) is nn.Linear:  # ours is up to twice as fast on a CPU
                self.net.set_submodule(
                    path, Linear(layer.in_features, layer.out_features, layer.bias is not None)
                )
        self.requires_grad_(False)

    def forward(self, pictures: Tensor) -> Tensor:
        if pictures.shape[-1] != self.side:
            pictures = F.interpolate(pictures, self.side, mode="bilinear")
        return self.net.forward_features(pictures)[:, self.net.num_prefix_tokens :]

    def fitting(self, tensors: Tensors) -> Tensors:
        """Those of the whole model's tensors that this part has, with the position table resized."""
        from timm.models.vision_transformer import checkpoint_filter_fn

        own = self.net.state_dict()
        return {key: value for key, value in checkpoint_filter_fn(tensors, self.net).items() if key in own}
