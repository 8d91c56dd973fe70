"""What differs between transformers' video models."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn

from slr_bench.models.spec import IMAGENET, KINETICS, Normalization
from slr_bench.models.temporal import Mean
from slr_bench.models.wrapping import Wrapped

Fields = dict[str, Any]


class _Classifier(Wrapped):
    """With its last layer gone, its logits are the features."""

    def __init__(self, net: Any, pretrained_pooler: bool) -> None:
        super().__init__(net, net.classifier.in_features)
        net.classifier = nn.Identity()

    def forward(self, clips: Tensor) -> Tensor:
        return self.net(clips.transpose(1, 2)).logits


class _VJepa(_Classifier):
    """Pre-training leaves no attentive pooler, and a random one would spoil a probe."""

    def __init__(self, net: Any, pretrained_pooler: bool) -> None:
        super().__init__(net, pretrained_pooler)
        del net.vjepa2.predictor
        if pretrained_pooler:
            _register_last(net.pooler, "cross_attention_layer")
        else:
            net.pooler = Mean()


class _XClip(Wrapped):
    """The video encoder alone, with its multi-frame integration."""

    def __init__(self, net: Any, pretrained_pooler: bool) -> None:
        super().__init__(net, net.visual_projection.out_features)
        for name, _ in [*net.named_children(), *net.named_parameters(recurse=False)]:
            if name not in ("vision_model", "visual_projection", "mit"):
                delattr(net, name)
        _register_last(net.vision_model, "encoder", "post_layernorm")

    def forward(self, clips: Tensor) -> Tensor:
        return self.net.get_video_features(clips.transpose(1, 2)).pooler_output


def _register_last(module: nn.Module, *names: str) -> None:
    """Layer decay goes by the order in which parts are registered."""
    for name in names:
        part = getattr(module, name)
        delattr(module, name)
        setattr(module, name, part)


def _xclip_fields(vision: Fields) -> Fields:
    """The text encoder is thrown away, so it is made as small as can be."""
    text = {"hidden_size": 1, "intermediate_size": 1, "num_attention_heads": 1, "num_hidden_layers": 0}
    return {
        "vision_config": vision,
        "text_config": text,
        "projection_dim": vision["mit_hidden_size"],
        "prompt_layers": 0,
        "prompt_num_attention_heads": 1,
    }


@dataclass(frozen=True)
class Family:
    model: str  # transformers' class
    encoder: Callable[[Any, bool], Wrapped] = _Classifier
    normalization: Normalization = IMAGENET  # of its published weights, for a folder that does not say
    processor: Fields | None = None  # where its image processor's defaults are not the usual ones
    frames_field: str = "num_frames"
    size_field: str = "image_size"
    any_size: bool = False
    part: str | None = None  # of the config, if that has more than the video encoder's
    whole: Callable[[Fields], Fields] = dict  # from that part to the config's fields
    unused: str = r"$^"  # keys in its checkpoints
    optional: str = r"$^"  # keys that pre-training leaves out, and that start as the identity
    time_table: str | None = None  # the end of the key of [1, class tokens + steps x places, D]
    by_place: bool = False  # that table has a class token's row, and a row for each place in each step
    resampling: str = "linear"


FAMILIES = {
    "videomae": Family(
        "VideoMAEForVideoClassification",
        unused=r"decoder\.|encoder_to_decoder\.|mask_token$",
        optional=r"fc_norm\.",
    ),
    "timesformer": Family(
        "TimesformerForVideoClassification",
        normalization=KINETICS,
        time_table="embeddings.time_embeddings",
        resampling="nearest",  # as its authors do
    ),
    "vivit": Family(
        "VivitForVideoClassification",
        normalization=((0.75,) * 3, (0.25,) * 3),
        processor={"rescale_factor": 1 / 127.5, "offset": True},
        unused=r"(vivit\.)?pooler\.",
        time_table="embeddings.position_embeddings",
        by_place=True,
    ),
    "vjepa2": Family(
        "VJEPA2ForVideoClassification",
        _VJepa,
        processor=dict(zip(("image_mean", "image_std"), IMAGENET, strict=True)),
        frames_field="frames_per_clip",
        size_field="crop_size",
        any_size=True,  # its positions are rotary
        unused=r"(vjepa2\.)?predictor\.",
    ),
    "xclip": Family(
        "XCLIPModel",
        _XClip,
        part="vision_config",
        whole=_xclip_fields,
        unused=r"text_|prompts_|logit_scale$|.*position_ids$",
        time_table="mit.position_embedding",
    ),
}
