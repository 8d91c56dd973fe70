"""Check that randomly weighted checkpoints written by mmaction2 give mmaction2's logits and gradients here.

mmaction2 is no dependency of the project, so this runs in an environment of its own; docs/models.md says
how to make one. `--keys FILE` saves each checkpoint's key list, which the tests load without mmaction2.
"""

import argparse
import gzip
import json
import sys
import tempfile
from pathlib import Path
from typing import Any
from unittest.mock import MagicMock

import torch
from torch import Tensor, nn

from slr_bench.models import create_model
from slr_bench.models.catalog import SPECS
from slr_bench.models.weights import formats

LIMIT = 1e-3
# Our model, and the config in mmaction2's package that builds its counterpart.
CONFIGS = {
    "mvit_v2_s": "mvit/mvit-small-p244_32xb16-16x4x1-200e_kinetics400-rgb.py",
    "swin3d_t": "swin/swin-tiny-p244-w877_in1k-pre_8xb8-amp-32x2x1-30e_kinetics400-rgb.py",
    "swin3d_l": "swin/swin-large-p244-w877_in22k-pre_8xb8-amp-32x2x1-30e_kinetics400-rgb.py",
    "i3d_r50_nonlocal": "i3d/i3d_imagenet-pretrained-r50-nl-dot-product_8xb8-32x2x1-100e_kinetics400-rgb.py",
    "i3d_r50_mmaction2": "i3d/i3d_imagenet-pretrained-r50_8xb8-32x2x1-100e_kinetics400-rgb.py",
    "tsm_resnet50": "tsm/tsm_imagenet-pretrained-r50_8xb16-1x1x8-50e_kinetics400-rgb.py",
}


def build_reference(name: str) -> tuple[Any, str]:
    """mmaction2's recogniser with every tensor drawn at random, and the text of its config."""
    for missing in ("mmaction.models.localizers.drn", "mmaction.models.localizers.drn.drn"):
        sys.modules[missing] = MagicMock()  # its wheel lacks them
    import mmaction
    from mmaction.registry import MODELS
    from mmengine import Config
    from mmengine.registry import init_default_scope

    init_default_scope("mmaction")
    config = Config.fromfile(Path(mmaction.__file__).parent / ".mim/configs/recognition" / CONFIGS[name])
    config.model.backbone.pretrained = None
    reference = MODELS.build(config.model).eval()
    for key, value in reference.state_dict().items():
        if not value.is_floating_point():
            continue
        if "rel_pos" in key or "table" in key or "token" in key or key.endswith(("bias", "running_mean")):
            value.normal_(std=0.5 if "table" in key else 0.1)
        elif value.ndim > 1:
            # Non-local blocks are cubic in their input, and overflow unless they are kept small.
            value.normal_(std=value[0].numel() ** -0.5 * (0.3 if "non_local" in key else 1))
        else:
            value.uniform_(0.7, 1.3)
    return reference, config.pretty_text


def write_checkpoint(reference: nn.Module, config: str, path: Path) -> None:
    """As mmengine's runner writes one, with its logs and config objects beside the weights."""
    from mmengine import ConfigDict, MessageHub
    from mmengine.runner.checkpoint import get_state_dict, save_checkpoint

    hub = MessageHub.get_instance("parity")
    hub.update_scalar("train/loss", 1.5)
    meta = {"cfg": config, "epoch": 1, "dataset_meta": ConfigDict(classes=["a"])}
    content = {"meta": meta, "state_dict": get_state_dict(reference), "message_hub": hub.state_dict()}
    save_checkpoint(content, str(path))


def reference_logits(name: str, reference: Any, video: Tensor) -> Tensor:
    if not name.startswith("tsm_"):
        clips, _ = reference.data_preprocessor.preprocess([video], None)
        return reference.cls_head(reference.backbone(clips[0]))
    for module in reference.modules():
        if hasattr(module, "num_segments"):
            module.num_segments = video.shape[2]
    images, _ = reference.data_preprocessor.preprocess([video[0].transpose(0, 1)], None)
    return reference.cls_head(reference.backbone(images[0]), video.shape[2])


def relative_error(ours: Tensor, theirs: Tensor) -> float:
    return ((ours - theirs).norm() / theirs.norm()).item()


def gradient_error(
    name: str, reference: nn.Module, model: nn.Module, expected: Tensor, logits: Tensor
) -> float:
    """Over all of the backbone's parameters together."""
    theirs, ours = dict(reference.backbone.named_parameters()), dict(model.encoder.named_parameters())
    paired = [ours[formats.rename(f"backbone.{key}", SPECS[name].formats["mmaction2"])] for key in theirs]
    direction = torch.randn_like(expected)
    found, wanted = (
        torch.cat([gradient.flatten() for gradient in torch.autograd.grad(out, parameters, direction)])
        for out, parameters in ((logits, paired), (expected, list(theirs.values())))
    )
    return relative_error(found, wanted)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=CONFIGS, default=list(CONFIGS))
    parser.add_argument("--frames", nargs="+", type=int, default=[16, 32, 48])
    parser.add_argument("--size", type=int, default=224)
    parser.add_argument("--keys", type=Path, help="a .json.gz file for the key lists")
    parser.add_argument("--out", type=Path, help="a JSON file for the errors")
    options = parser.parse_args()

    torch.manual_seed(0)
    results, keys = [], {}
    for name in options.models:
        reference, config = build_reference(name)
        keys[name] = {key: list(value.shape) for key, value in reference.state_dict().items()}
        with tempfile.TemporaryDirectory() as folder:
            write_checkpoint(reference, config, path := Path(folder) / "checkpoint.pth")
            model = create_model(name, num_classes=400, frames=16, size=options.size, weights=path).eval()
        for frames in options.frames:
            blobs = nn.functional.interpolate(
                torch.rand(1, 3, frames, 4, 4), (frames, options.size, options.size)
            )
            video = (200 * blobs + 55 * torch.rand(blobs.shape)).to(torch.uint8)
            with torch.set_grad_enabled(name in ("mvit_v2_s", "swin3d_t")):
                expected, logits = reference_logits(name, reference, video), model(video)
            errors = {"logits": relative_error(logits, expected)}
            if logits.requires_grad:
                errors["gradients"] = gradient_error(name, reference, model, expected, logits)
            results.append({"model": name, "frames": frames, "size": options.size, "errors": errors})
            print(json.dumps(results[-1]), flush=True)
    if options.keys:
        options.keys.write_bytes(gzip.compress(json.dumps(keys).encode(), mtime=0))
    if options.out:
        options.out.write_text(json.dumps(results, indent=1) + "\n")
    if not all(error < LIMIT for result in results for error in result["errors"].values()):
        sys.exit(f"An error is above {LIMIT}.")


if __name__ == "__main__":
    main()
