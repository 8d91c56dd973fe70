"""What the training loop relies on, for every model in conf/model."""

import copy
from pathlib import Path

import pytest
import torch
import yaml
from torch.utils.flop_counter import FlopCounterMode

from slr_bench.card import Blueprint
from slr_bench.errors import InputError
from slr_bench.models import MODEL_NAMES, check_model, create_model, find_spec, load_model, save_model
from slr_bench.models.catalog import SPECS

CONFIGS = sorted((Path(__file__).parents[2] / "conf" / "model").glob("*.yaml"))
MINIS = ["mvit_v2_mini", "swin3d_mini", "resnet3d_mini"]
FAMILIES = [*MINIS, "tsm_resnet18"]
WIDER_SWINS = ["swin3d_s", "swin3d_b", "swin3d_l"]  # swin3d_t's code, and slow to build


def build(name, **options):
    return create_model(name, **{"num_classes": 5, "frames": 8, "size": 48, "weights": "none"} | options)


def configured(path):
    config = yaml.safe_load(path.read_text())
    return config.get("model", config)


def test_every_model_has_a_config_with_its_default_weights():
    configs = {path.stem: configured(path) for path in CONFIGS}
    assert configs.keys() - SPECS.keys() == {"custom", "hf", "hmm_gmm", "timm", "torchvision"}
    for name, spec in SPECS.items():
        assert (configs[name]["name"], configs[name]["weights"]) == (name, spec.default_weights)
        assert configs[name].get("size", 224) == spec.size


@pytest.mark.usefixtures("no_initialisation")
@pytest.mark.parametrize(
    "path", [path for path in CONFIGS if path.stem != "hmm_gmm"], ids=lambda path: path.stem
)
@torch.no_grad()
def test_every_config_is_saved_and_comes_back(path, fill, tmp_path):
    config = configured(path)
    smaller = {name: {"width": 8, "heads": 1} for name in WIDER_SWINS} | {"hf": {"num_hidden_layers": 1}}
    smaller["hand_crops"] = {"blocks": 1}
    net = config.get("net") and {"_target_": "torch.nn.Flatten"}
    blueprint = Blueprint(config["name"], config.get("library"), net, options=smaller.get(path.stem, {}))
    try:
        model = fill(build(blueprint, frames=2, size=None if path.stem == "hf" else 32))
    except InputError as failure:
        if "Could not fetch" not in str(failure) and "pip install" not in str(failure):
            raise
        pytest.skip(str(failure))
    save_model(model, tmp_path, classes=list("abcde"), preprocessing={})
    loaded, card = load_model(tmp_path, trust_code=True)
    (tmp_path / "model.safetensors").unlink()
    assert (card.blueprint, card.revision) == (model.blueprint, find_spec(blueprint).revision)
    assert torch.equal(loaded(clip := model.example(1)), model(clip))


def test_options_reach_the_builder_and_are_tried():
    wide = Blueprint("resnet3d_mini", options={"widths": [8, 12], "depth": 2})
    assert (build(wide).encoder.width, len(build(wide).blocks())) == (12, 4)
    assert check_model(wide, frames=8, size=48).mixes_clips
    for name, options, message in [
        ("resnet3d_mini", {"width": 8}, "no model.options.width. Choose from widths, depth"),
        ("pose_conv", {"width": 8}, "It has no options"),
        ("swin3d_mini", {"heads": 5}, "fails on 8 frames.*Check model.options"),
    ]:
        with pytest.raises(InputError, match=message):
            check_model(Blueprint(name, options=options), frames=8, size=48)


@pytest.mark.parametrize("name", [name for name in MODEL_NAMES if name not in WIDER_SWINS])
def test_a_training_step_reaches_every_parameter(name):
    model = build(name, frames=5, size=40)
    video = model.example(2)
    torch.manual_seed(0)
    features = model.features(video)
    model.head(features).square().sum().backward()
    parameters = dict(model.named_parameters())
    learning = [value for key, value in parameters.items() if not key.startswith("encoder.patches.")]
    assert all(value.grad is not None and value.grad.isfinite().all() for value in learning)

    depths = model.layer_depths()
    assert list(depths) == list(parameters)
    assert list(depths.values()) == sorted(depths.values())
    assert set(depths.values()) == set(range(len(model.blocks()) + 2))
    assert {key for key, depth in depths.items() if depth == max(depths.values())} == {
        "head.linear.weight",
        "head.linear.bias",
    }
    assert "head.linear.bias" in model.no_weight_decay()
    assert "head.linear.weight" not in model.no_weight_decay()

    with torch.no_grad():
        torch.manual_seed(0)
        beside_another = model.features(torch.cat([video[:1], video[1:] // 3]))
        mixes = not torch.allclose(beside_another[0], features[0], atol=1e-5)
        assert check_model(name, frames=5, size=40).mixes_clips == mixes
        assert torch.equal(model.eval().head(model.readings(video)), model(video))
        assert find_spec(name).inputs != "pixels" or model.feature_map(video).ndim == 5


@pytest.mark.parametrize("name", [name for name in MODEL_NAMES if name not in WIDER_SWINS[:2]])
def test_the_edges_of_the_stated_range(name):
    with torch.device("meta"):
        model = build(name).eval()
        for frames, size in (1, 32), (4, 33), (63, 113), (128, 1024):
            if SPECS[name].fixed_frames:
                model = build(name, frames=frames).eval()
            assert model(model.normalize.example(1, frames, size)).shape == (1, 5)


@pytest.mark.parametrize("name", MINIS)
@torch.no_grad()
def test_every_frame_count_and_every_frame_counts(name, clips, randomize):
    model = randomize(build(name))
    for frames in range(4, 65):
        video = clips(frames, 32).repeat(2, 1, 1, 1, 1)
        video[1, :, -1] = 0
        same, changed = model(video)
        assert not torch.allclose(same, changed)


@pytest.mark.parametrize("name", FAMILIES)
@torch.no_grad()
def test_input_type_layout_and_batch_do_not_matter(name, clips, randomize, error):
    model, video = randomize(build(name)), clips(8, 48, batch=3)
    expected = model(video)
    floats = video.float().contiguous(memory_format=torch.channels_last_3d)
    assert torch.equal(model(floats), expected)
    assert torch.equal(floats, video)
    assert error(model(video[1:2]), expected[1:2]) < 1e-5
    assert error(model(video.flip(2)), expected) > 1e-4


@pytest.mark.parametrize("name", [*FAMILIES, "x3d_m", "pose_transformer"])
def test_checkpointing_changes_no_gradient_and_no_statistic(name, randomize, train_step):
    recomputed = randomize(build(name, drop_path=0.5, checkpoint_activations=True))
    plain, video = copy.deepcopy(recomputed), recomputed.example(4)
    plain.recompute(False)
    (plain_size, expected), (size, found) = train_step(plain, video), train_step(recomputed, video)
    torch.testing.assert_close(found, expected, rtol=0, atol=0)
    assert size < 0.4 * plain_size


@pytest.mark.parametrize("name", FAMILIES)
def test_a_copy_is_independent_and_nothing_is_stale(name, clips, randomize):
    model, video = randomize(build(name)), clips(9, 56)
    with torch.inference_mode():
        before = model(video)
    twin = copy.deepcopy(model)
    model(video).sum().backward()  # what inference cached must serve training too
    with torch.no_grad():
        model.load_state_dict((other := randomize(build(name))).state_dict())
        assert torch.equal(model(video), other(video))
        assert torch.equal(twin(video), before)


@pytest.mark.parametrize(
    ("name", "frames"),
    [*((name, frames) for name in FAMILIES for frames in (2, 16)), ("i3d_r50", 4), ("x3d_m", 4)],
)
def test_bfloat16(name, frames, clips, randomize, error):
    model, video = randomize(build(name)), clips(frames, 96)
    expected = model(video)
    with torch.autocast("cpu", torch.bfloat16):
        logits = model(video)
    found, wanted = (
        torch.cat([gradient.flatten() for gradient in torch.autograd.grad(out.sum(), model.parameters())])
        for out in (logits, expected)
    )
    assert error(logits, expected) < 0.05
    assert error(found, wanted) < 0.15


@pytest.mark.parametrize("name", FAMILIES)
def test_compiles_to_one_graph(name, clips, randomize, error):
    model, video = randomize(build(name)), clips(12, 48)
    assert error(torch.compile(model, backend="eager", fullgraph=True)(video), model(video)) < 1e-5


@pytest.mark.parametrize("name", ["mvit_v2_s", "swin3d_t", "r3d_18"])
def test_size_and_cost_are_torchvisions(name):
    from torchvision.models import video

    with torch.device("meta"), torch.no_grad():
        reference, model = getattr(video, name)().eval(), build(name, num_classes=400, frames=16, size=224)
        with FlopCounterMode(display=False) as counter:
            reference(torch.empty(1, 3, 16, 224, 224))
    assert model.multiply_adds() == pytest.approx(counter.get_total_flops() / 2, rel=1e-4)
    assert sum(x.numel() for x in model.parameters()) == sum(x.numel() for x in reference.parameters())


def test_counting_leaves_the_model_alone():
    model = build("resnet3d_mini")
    before = copy.deepcopy(model.state_dict())
    assert model.multiply_adds() > 0
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)


@pytest.mark.parametrize(
    ("name", "frames", "size", "message"),
    [
        ("mvit_v2", 16, 224, "Did you mean mvit_v2_s"),
        ("tsm_vit_base_patch16_224", 16, 224, "timm has no ResNet"),
        ("tsm_resnet18.mistyped", 16, 224, "timm has no ResNet"),
        ("swin3d_t", 0, 224, "sampler.frames=0"),
        ("swin3d_t", 16.0, 224, "whole number"),
        ("swin3d_t", 1000, 224, "from 1 to 128"),
        ("swin3d_t", 16, 8, "transform.size=8"),
    ],
)
def test_impossible_models_are_refused(name, frames, size, message):
    with pytest.raises(InputError, match=message):
        check_model(name, frames=frames, size=size)


@pytest.mark.parametrize(
    "options",
    [{"num_classes": 0}, {"classes": ["a"]}, {"dropout": 1}, {"drop_path": -0.1}, {"normalization": "z"}],
)
def test_bad_options_are_refused(options):
    with pytest.raises(InputError, match=next(iter(options))):
        build("swin3d_mini", **options)


def test_frames_last_input_is_refused():
    with pytest.raises(InputError, match=r"not \[1, 8, 48, 48, 3\]"):
        build("resnet3d_mini")(torch.zeros(1, 8, 48, 48, 3))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("name", [*FAMILIES, "i3d_r50_nonlocal"])
def test_a_gpu_agrees_with_the_cpu(name, dtype, clips, error):
    model, video = build(name).eval(), clips(9, 72, batch=4)
    twin = build(name, checkpoint_activations=True).cuda().eval()
    twin.load_state_dict(model.state_dict())
    with torch.autocast("cuda", dtype):
        logits = twin(video.cuda())
        loss = twin.train()(video.cuda()).mean()
    loss.backward()
    assert error(logits.cpu(), model(video)) < 0.1
    assert all(value.grad.isfinite().all() for value in twin.parameters())
    assert twin.multiply_adds() == model.multiply_adds()
