"""Every model by name, with the facts that belong to its published weights."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial
from numbers import Integral

from slr_bench.card import Rgb
from slr_bench.errors import InputError
from slr_bench.models.backbones import resnet3d
from slr_bench.models.backbones.mvit import MViT
from slr_bench.models.backbones.pose import PoseConv, PoseTransformer
from slr_bench.models.backbones.swin import ConvolutionalEmbedding, Swin
from slr_bench.models.backbones.tsm import TemporalShift
from slr_bench.models.backbones.x3d import X3d
from slr_bench.models.encoder import Encoder
from slr_bench.models.weights import formats

FRAMES = range(1, 129)
SIZES = range(32, 1025)

Normalization = tuple[Rgb, Rgb]  # mean and standard deviation of pixels in 0..1
IMAGENET: Normalization = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
KINETICS: Normalization = ((0.45, 0.45, 0.45), (0.225, 0.225, 0.225))

_TORCHVISION = "https://download.pytorch.org/models/"
_PYTORCHVIDEO = "https://dl.fbaipublicfiles.com/pytorchvideo/model_zoo/kinetics/"


def _mmaction2(family: str, config: str, release: str) -> str:
    return (
        f"https://download.openmmlab.com/mmaction/v1.0/recognition/{family}/{config}/{config}_{release}.pth"
    )


@dataclass(frozen=True)
class Spec:
    build: Callable[..., Encoder]  # takes the drop-path rate if the model has one
    formats: Mapping[str, formats.Renaming]  # the libraries whose checkpoints fit
    dropout: float = 0.5
    drop_path: float | None = None
    kinetics400: str | None = None  # an address
    imagenet: str | None = None  # a timm model
    normalization: Normalization = IMAGENET  # of torchvision's or pytorchvideo's weights
    stress_motion: bool = False  # see inputs.PixelInput

    @property
    def default_weights(self) -> str:
        return "kinetics400" if self.kinetics400 else "imagenet" if self.imagenet else "none"


def _mini(build: Callable[..., Encoder], drop_path: float | None = None) -> Spec:
    return Spec(build, {}, dropout=0, drop_path=drop_path, stress_motion=True)


def _swin(width: int, depth: int, drop_path: float, kinetics400: str, imagenet: str) -> Spec:
    build = partial(Swin, width=width, depths=(2, 2, depth, 2), heads=width // 32)
    return Spec(build, formats.SWIN, drop_path=drop_path, kinetics400=kinetics400, imagenet=imagenet)


SPECS = {
    "mvit_v2_mini": _mini(partial(MViT, width=32, depths=(1, 2), stride_kv=4, size=48, patch=8), drop_path=0),
    "swin3d_mini": _mini(
        partial(Swin, width=32, depths=(2, 1), heads=2, window=(4, 3, 3), stem=ConvolutionalEmbedding),
        drop_path=0,
    ),
    "resnet3d_mini": _mini(
        partial(
            resnet3d.r3d,
            widths=(16, 48, 96),
            depth=1,
            stem_kernel=(3, 5, 5),
            stem_stride=(2, 2, 2),
            pool=True,
        )
    ),
    "mvit_v2_s": Spec(
        partial(MViT, width=96, depths=(1, 2, 11, 2), stride_kv=8, size=224),
        formats.MVIT,
        drop_path=0.2,
        kinetics400=_TORCHVISION + "mvit_v2_s-ae3be167.pth",
        normalization=KINETICS,
    ),
    "swin3d_t": _swin(
        96, 6, 0.1, _TORCHVISION + "swin3d_t-7615ae03.pth", "swin_tiny_patch4_window7_224.ms_in1k"
    ),
    "swin3d_s": _swin(
        96, 18, 0.1, _TORCHVISION + "swin3d_s-da41c237.pth", "swin_small_patch4_window7_224.ms_in1k"
    ),
    "swin3d_b": _swin(
        128, 18, 0.3, _TORCHVISION + "swin3d_b_1k-24f7c7c6.pth", "swin_base_patch4_window7_224.ms_in1k"
    ),
    "swin3d_l": _swin(
        192,
        18,
        0.4,
        _mmaction2(
            "swin", "swin-large-p244-w877_in22k-pre_8xb8-amp-32x2x1-30e_kinetics400-rgb", "20220930-78ad8b11"
        ),
        "swin_large_patch4_window7_224.ms_in22k",
    ),
    "i3d_r50": Spec(
        resnet3d.i3d_r50,
        formats.I3D,
        kinetics400=_PYTORCHVIDEO + "I3D_8x8_R50.pyth",
        imagenet="resnet50.a1_in1k",
        normalization=KINETICS,
    ),
    "i3d_r50_nonlocal": Spec(
        partial(resnet3d.i3d_r50_mmaction2, non_local=True),
        formats.I3D_MMACTION2,
        kinetics400=_mmaction2(
            "i3d",
            "i3d_imagenet-pretrained-r50-nl-dot-product_8xb8-32x2x1-100e_kinetics400-rgb",
            "20220812-8e1f2148",
        ),
        imagenet="resnet50.a1_in1k",
    ),
    "i3d_r50_mmaction2": Spec(
        partial(resnet3d.i3d_r50_mmaction2, non_local=False),
        formats.I3D_MMACTION2,
        imagenet="resnet50.a1_in1k",
    ),
    "slow_r50": Spec(
        resnet3d.slow_r50,
        formats.SLOW,
        kinetics400=_PYTORCHVIDEO + "SLOW_8x8_R50.pyth",
        imagenet="resnet50.a1_in1k",
        normalization=KINETICS,
    ),
    "r3d_18": Spec(
        partial(
            resnet3d.r3d,
            widths=(64, 128, 256, 512),
            depth=2,
            stem_kernel=(3, 7, 7),
            stem_stride=(1, 2, 2),
            pool=False,
        ),
        formats.R3D,
        dropout=0,
        kinetics400=_TORCHVISION + "r3d_18-b3b3357e.pth",
        imagenet="resnet18.a1_in1k",
        normalization=((0.43216, 0.394666, 0.37645), (0.22803, 0.22145, 0.216989)),
    ),
    "x3d_m": Spec(X3d, formats.X3D, kinetics400=_PYTORCHVIDEO + "X3D_M.pyth", normalization=KINETICS),
    "tsm_resnet18": Spec(partial(TemporalShift, "resnet18"), formats.TSM, imagenet="resnet18.a1_in1k"),
    "pose_transformer": Spec(PoseTransformer, {}, dropout=0.1, drop_path=0.1),
    "pose_conv": Spec(PoseConv, {}, dropout=0.1, drop_path=0),
}
MODEL_NAMES = tuple(SPECS)


def find_spec(name: str) -> Spec:
    if name in SPECS:
        return SPECS[name]
    if name.startswith("tsm_"):
        return _tsm_spec(name.removeprefix("tsm_"))
    close = get_close_matches(name, SPECS, n=1)
    hint = f" Did you mean {close[0]}?" if close else ""
    raise InputError(
        f"There is no model {name!r}.{hint} Choose from {', '.join(SPECS)}, or tsm_<a timm ResNet>."
    )


def _tsm_spec(backbone: str) -> Spec:
    import timm

    published = timm.list_models(module="resnet", pretrained=True, include_tags=True)
    if backbone not in published and backbone not in timm.list_models(module="resnet"):
        raise InputError(
            f"There is no model 'tsm_{backbone}': timm has no ResNet {backbone!r}. "
            "Use a name such as tsm_resnet34, tsm_resnext50_32x4d or tsm_resnet50.tv_in1k."
        )
    pretrained = any(backbone in (name, name.partition(".")[0]) for name in published)
    return Spec(partial(TemporalShift, backbone), formats.TSM, imagenet=backbone if pretrained else None)


def check_model(name: str, *, frames: int, size: int) -> None:
    """Refuse an unknown model, or a clip that it cannot take, without building anything."""
    find_spec(name)
    for key, value, allowed in (("sampler.frames", frames, FRAMES), ("transform.size", size, SIZES)):
        if isinstance(value, bool) or not isinstance(value, Integral) or value not in allowed:
            raise InputError(
                f"{name} cannot take {key}={value!r}. Give a whole number from {allowed[0]} to {allowed[-1]}."
            )
