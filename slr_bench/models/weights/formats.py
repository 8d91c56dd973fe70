"""Other libraries' names for our parameters.

A renaming is a list of (pattern, replacement), all applied in turn to each key. The head becomes
`head.weight` and `head.bias`, everything else a key of the encoder; a key replaced by nothing is dropped.
"""

import re
from collections.abc import Callable, Collection, Sequence

Renaming = Sequence[tuple[str, str | Callable[[re.Match[str]], str]]]

# Each library is known by a key that only its checkpoints have. "timm" covers any image model laid out alike.
_SIGNATURES = {
    "mmaction2": r"backbone\.",
    "pytorchvideo": r"blocks\.0\.conv\.",
    "torchvision": r"conv_proj\.|features\.\d+\.\d+\.attn\.|stem\.0\.",
    "pytorch-i3d": r"Conv3d_1a_7x7\.",
    "timm": r"conv1\.|layers\.0\.blocks\.",
}


def identify(keys: Collection[str]) -> str | None:
    """The library that wrote these keys."""
    found = (name for name, pattern in _SIGNATURES.items() if any(re.match(pattern, key) for key in keys))
    return next(found, None)


def rename(key: str, renaming: Renaming) -> str:
    for pattern, replacement in renaming:
        key = re.sub(pattern, replacement, key)
    return key


def _stage_from_one(match: re.Match[str]) -> str:
    return f"stages.{int(match[1]) - 1}."


_MMACTION2: Renaming = [
    (r"^backbone\.", ""),
    (r"^cls_head\.fc_cls\.", "head."),
    (r"^data_preprocessor\..*", ""),
]
_MLP: Renaming = [(r"\.mlp\.0\.", ".mlp.fc1."), (r"\.mlp\.3\.", ".mlp.fc2.")]
_LAYERS: Renaming = [(r"^layer(\d)\.", _stage_from_one), (r"^fc\.", "head.")]

_MVIT: Renaming = [(r"\.rel_pos_([thw])$", r".position_\1.table")]
MVIT: dict[str, Renaming] = {
    "torchvision": [
        *_MVIT,
        *_MLP,
        (r"^conv_proj\.", "stem."),
        (r"^pos_encoding\.", ""),
        (r"\.project(\.0)?\.", ".proj."),
        (r"\.pool\.weight$", ".weight"),
        (r"\.norm_act\.0\.", ".norm."),
        (r"^head\.1\.", "head."),
    ],
    "mmaction2": [
        *_MMACTION2,
        *_MVIT,
        (r"^patch_embed\.projection\.", "stem."),
        (r"^cls_token$", "class_token"),
        (r"\.norm_([qkv])\.", r".pool_\1.norm."),
        (r"^norm3\.", "norm."),
    ],
}

_SWIN: Renaming = [
    (r".*\.(relative_position_index|attn_mask)$", ""),  # they follow from the window's shape
    (r"\.relative_position_bias_table$", ".table"),
    (r"^patch_embed\.", "stem."),
    (r"^layers\.(\d)\.blocks\.", r"stages.\1."),
]
SWIN: dict[str, Renaming] = {
    "torchvision": [
        *_SWIN,
        *_MLP,
        (r"^features\.([0246])\.", lambda match: f"stages.{int(match[1]) // 2}."),
        (r"^features\.([135])\.", lambda match: f"stages.{int(match[1]) // 2}.merge."),
    ],
    "mmaction2": [
        *_MMACTION2,
        *_SWIN,
        (r"^layers\.(\d)\.downsample\.", r"stages.\1.merge."),
        (r"^norm3\.", "norm."),
    ],
    "timm": [
        *_SWIN,
        (r"^layers\.(\d)\.downsample\.", lambda match: _stage_from_one(match) + "merge."),
        (r"^head\.fc\.", "head."),
    ],
}

_IMAGE_RESNET: Renaming = [
    *_LAYERS,
    (r"^conv1\.", "stem.conv."),
    (r"^bn1\.", "stem.norm."),
    (r"\.conv(\d)\.", lambda match: f".branch.{int(match[1]) - 1}.conv."),
    (r"\.bn(\d)\.", lambda match: f".branch.{int(match[1]) - 1}.norm."),
    (r"\.downsample\.0\.", ".shortcut.conv."),
    (r"\.downsample\.1\.", ".shortcut.norm."),
]
R3D: dict[str, Renaming] = {
    "torchvision": [
        (r"^stem\.0\.", "conv1."),
        (r"^stem\.1\.", "bn1."),
        (r"\.conv(\d)\.0\.", r".conv\1."),
        (r"\.conv(\d)\.1\.", r".bn\1."),
        *_IMAGE_RESNET,
    ],
    "timm": _IMAGE_RESNET,
}

_PYTORCHVIDEO: Renaming = [
    (r"^blocks\.0\.", "stem."),
    (r"^blocks\.\d\.proj\.", "head."),
    (r"^blocks\.(\d)\.res_blocks\.", _stage_from_one),
]
_BOTTLENECKS: Renaming = [
    *_PYTORCHVIDEO,
    (r"\.branch1_(conv|norm)\.", r".shortcut.\1."),
    (r"\.branch2\.(conv|norm)_([abc])\.", lambda match: f".branch.{'abc'.index(match[2])}.{match[1]}."),
]
SLOW: dict[str, Renaming] = {"pytorchvideo": _BOTTLENECKS, "timm": _IMAGE_RESNET}
I3D: dict[str, Renaming] = {
    # Its temporal pool counts as block 2.
    "pytorchvideo": [
        (r"^blocks\.([345])\.res", lambda match: f"blocks.{int(match[1]) - 1}.res"),
        *_BOTTLENECKS,
    ],
    "timm": _IMAGE_RESNET,
}
X3D: dict[str, Renaming] = {
    "pytorchvideo": [*_PYTORCHVIDEO, (r"^stages\.\d\.\d+\.", r"\g<0>block."), (r"^blocks\.5\.pool\.", "")]
}

_MMACTION2_RESNET: Renaming = [  # to an image ResNet's names
    *_MMACTION2,
    (r"\bconv(\d)\.conv\.(net\.)?", r"conv\1."),
    (r"\bconv(\d)\.bn\.", r"bn\1."),
    (r"\.downsample\.conv\.", ".downsample.0."),
    (r"\.downsample\.bn\.", ".downsample.1."),
]
I3D_MMACTION2: dict[str, Renaming] = {
    "mmaction2": [
        *_MMACTION2_RESNET,
        *_IMAGE_RESNET,
        (r"\.non_local_block\.(theta|phi|g)(\.0)?\.conv\.", r".non_local.\1."),
        (r"\.non_local_block\.conv_out\.conv\.", ".non_local.out.conv."),
        (r"\.non_local_block\.conv_out\.bn\.", ".non_local.out.norm."),
    ],
    "timm": _IMAGE_RESNET,
}

INCEPTION: dict[str, Renaming] = {
    "pytorch-i3d": [(r"^(?=Conv3d_)", "stem."), (r"^(?=Mixed_)", "stages."), (r"^logits\.conv3d\.", "head.")]
}

_TSM: Renaming = [
    *_LAYERS,
    (r"^(conv1|bn1|maxpool)\.", r"stem.\1."),
    (r"^stages\.\d\.\d+\.", r"\g<0>block."),
    (r"\.block\.conv1\.", ".block.conv1.conv."),
]
TSM: dict[str, Renaming] = {"timm": _TSM, "mmaction2": [*_MMACTION2_RESNET, *_TSM]}
