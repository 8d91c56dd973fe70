"""A randomly weighted checkpoint from each reference library must give that library's results."""

import copy
import math

import pytest
import torch
from torchvision.models import video as tv

from slr_bench.models import create_model
from slr_bench.models.backbones.x3d import pytorchvideo_hub
from slr_bench.models.catalog import SPECS
from slr_bench.models.weights import formats

KINETICS = {"mean": (0.45,) * 3, "std": (0.225,) * 3}
pytestmark = pytest.mark.usefixtures("no_initialisation")
cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.fixture(scope="module")
def pair(randomize, tmp_path_factory):
    """A reference model, and ours loaded from its checkpoint. Only the last pair is kept in memory."""
    kept = {}

    def load(name):
        if name not in kept:
            kept.clear()
            if hasattr(tv, name):
                reference = randomize(getattr(tv, name)())
                content = reference.state_dict()
            else:
                reference = randomize(getattr(pytorchvideo_hub(), name)())
                reference.blocks[-1].activation = None  # X3D ends in a softmax
                content = {"model_state": reference.state_dict()}
            path = tmp_path_factory.mktemp("weights") / "reference.pth"
            torch.save(content, path)
            kept[name] = reference, create_model(name, num_classes=400, frames=16, weights=path).eval()
            path.unlink()
        return kept[name]

    return load


@pytest.fixture
def run_reference(normalized):
    def run(name, reference, video):
        frames, size = video.shape[2:4]
        if name == "mvit_v2_s":
            reference.pos_encoding.temporal_size = math.ceil(frames / 2)
            reference.pos_encoding.spatial_size = (math.ceil(size / 4),) * 2
        if hasattr(tv, name):
            preset = PRESETS[name].transforms()
            return reference(normalized(video, preset.mean, preset.std))
        # pytorchvideo's head cannot pool a map smaller than its kernel, so the kernel is cut down to it.
        pool = reference.blocks[-1].pool
        pool = getattr(pool, "pool", pool)
        native = pool.kernel_size
        shape = (frames // 2 if name == "i3d_r50" else frames, *[math.ceil(size / 32)] * 2)
        pool.kernel_size = tuple(int(min(pair)) for pair in zip(native, shape, strict=True))
        logits = reference(normalized(video, **KINETICS))
        pool.kernel_size = native
        return logits

    return run


PRESETS = {
    "mvit_v2_s": tv.MViT_V2_S_Weights.KINETICS400_V1,
    "swin3d_t": tv.Swin3D_T_Weights.KINETICS400_V1,
    "swin3d_s": tv.Swin3D_S_Weights.KINETICS400_V1,
    "swin3d_b": tv.Swin3D_B_Weights.KINETICS400_V1,
    "r3d_18": tv.R3D_18_Weights.KINETICS400_V1,
}
# The native 224 pixels once or twice, the paper's frame counts at a smaller size, and odd shapes.
SMALL = [(16, 64), (32, 64), (48, 64), (5, 50), (64, 32)]
CASES = {
    "mvit_v2_s": [(16, 224), *SMALL, (7, 150)],
    "swin3d_t": [(4, 224), *SMALL, (19, 118)],
    "swin3d_s": [(16, 64)],
    "swin3d_b": [(16, 64)],
    "r3d_18": SMALL,
    "i3d_r50": [(8, 256), *SMALL],
    "slow_r50": [(8, 224), *SMALL],
    "x3d_m": [(4, 256), *SMALL],
}


@pytest.mark.parametrize(("name", "frames", "size"), [(name, *c) for name in CASES for c in CASES[name]])
@torch.no_grad()
def test_logits(name, frames, size, pair, run_reference, clips, error):
    reference, model = pair(name)
    video = clips(frames, size)
    assert error(model(video), run_reference(name, reference, video)) < 2e-5


def gradient_errors(name, reference, model, expected, logits, error):
    """The relative error of each parameter's gradient."""
    direction = torch.randn_like(expected)
    theirs, ours = dict(reference.named_parameters()), dict(model.named_parameters())
    wanted = torch.autograd.grad(expected, list(theirs.values()), direction)
    found = dict(
        zip(ours, torch.autograd.grad(logits.to(expected), list(ours.values()), direction), strict=True)
    )
    renaming = SPECS[name].formats[formats.identify(theirs)]
    errors = {}
    for key, gradient in zip(theirs, wanted, strict=True):
        key = formats.rename(key, renaming)
        key = key.replace("head.", "head.linear.") if key.startswith("head.") else f"encoder.{key}"
        # A bias added to every key cancels in the softmax, and nothing reads the last block's patches.
        if not key.endswith("pool_k.norm.bias") and gradient.any():
            errors[key] = error(found[key], gradient)
    assert len(errors) > 0.9 * len(ours)
    return errors


@pytest.mark.parametrize(
    ("name", "frames", "size", "dtype", "limit"),
    [
        ("mvit_v2_s", 32, 64, torch.float32, 1e-2),  # in single precision a near tie in a max pool may flip
        ("mvit_v2_s", 5, 90, torch.float64, 1e-5),
        ("swin3d_t", 32, 56, torch.float32, 1e-4),
        ("swin3d_t", 5, 70, torch.float32, 1e-4),
    ],
)
def test_gradients(name, frames, size, dtype, limit, pair, run_reference, clips, error):
    reference, model = (copy.deepcopy(module).to(dtype) for module in pair(name))
    video = clips(frames, size, batch=2).to(dtype)
    # One input for both: a normalisation that rounds otherwise could flip a near tie in a max pool.
    given = []
    reference.register_forward_pre_hook(lambda _, inputs: given.extend(inputs))
    expected = run_reference(name, reference, video)
    logits = model.head(model.encoder(given[0].contiguous(memory_format=torch.channels_last_3d)))
    errors = gradient_errors(name, reference, model, expected, logits, error)
    assert max(errors.values()) < limit, max(errors, key=errors.get)


def test_batch_norm_trains_as_in_the_reference(randomize, clips, normalized, error, tmp_path):
    reference = randomize(tv.r3d_18()).train()
    torch.save(reference.state_dict(), tmp_path / "r3d.pth")
    model = create_model("r3d_18", num_classes=400, frames=8, weights=tmp_path / "r3d.pth")
    video = clips(8, 48, batch=2)
    expected, logits = reference(normalized(video, model.origin.mean, model.origin.std)), model(video)
    assert error(logits, expected) < 1e-4
    assert error(model.encoder.stem.norm.running_var, reference.stem[1].running_var) < 1e-5
    errors = gradient_errors("r3d_18", reference, model, expected, logits, error)
    assert max(errors.values()) < 2e-2  # a ReLU that rounds the other way changes a gradient visibly


@pytest.mark.parametrize("name", PRESETS)
def test_addresses_are_torchvisions(name):
    assert SPECS[name].kinetics400 == PRESETS[name].url


@pytest.mark.parametrize("name", ["i3d_r50", "slow_r50", "x3d_m"])
def test_addresses_are_pytorchvideos(name):
    hub = pytorchvideo_hub()
    assert SPECS[name].kinetics400 == (hub.resnet.checkpoint_paths | hub.x3d.checkpoint_paths)[name]


@cuda
@pytest.mark.parametrize(("frames", "size"), [(32, 224), (5, 90)])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
@pytest.mark.parametrize("name", ["mvit_v2_s", "swin3d_t"])
def test_on_a_gpu(name, dtype, frames, size, pair, run_reference, clips, error):
    reference, model = (module.cuda() for module in pair(name))
    video = clips(frames, size, batch=2).cuda()
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        expected = run_reference(name, reference, video)
        with torch.autocast("cuda", dtype, enabled=dtype != torch.float32):
            logits = model(video)
        errors = torch.tensor(list(gradient_errors(name, reference, model, expected, logits, error).values()))
    print(name, dtype, error(logits, expected), errors.median(), errors.max())
    limit = {torch.float32: 1e-3, torch.float16: 1e-2, torch.bfloat16: 5e-2}[dtype]
    assert error(logits, expected) < limit
    assert errors.median() < limit
    assert errors.max() < 10 * limit
