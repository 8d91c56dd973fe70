"""Models of timm, torchvision and transformers must compute what their own library computes."""

import copy
import json
import shutil

import pytest
import timm
import torch
from safetensors.torch import load_file, save_file
from torchvision import models as tv

from slr_bench.card import Blueprint
from slr_bench.errors import InputError
from slr_bench.models import check_model, create_model, find_spec, load_model, save_model
from slr_bench.storage import file_digest

CLASSES = ["a", "b", "c"]
DINO, XCLIP = "timm/vit_small_patch14_dinov2.lvd142m", "microsoft/xclip-base-patch32"


def create(blueprint, **options):
    return create_model(blueprint, **{"num_classes": 3, "frames": 4} | options)


def images(clips):
    return clips.transpose(1, 2).flatten(0, 1)


@torch.no_grad()
def test_dinov2s_features_are_timms(fetched, clips, normalized, error):
    source = fetched(blueprint := Blueprint(DINO, "timm"))
    model = create(blueprint, size=112, frames=3).eval()
    reference = timm.create_model(DINO.removeprefix("timm/"), pretrained=True, img_size=112).eval()
    config, video = timm.data.resolve_model_data_config(reference), clips(3, 112)
    assert (find_spec(blueprint).size, model.origin.name) == (518, "pretrained")
    assert model.origin.sha256 == file_digest(source.path)
    expected = reference(images(normalized(video, config["mean"], config["std"]))).mean(0, keepdim=True)
    assert error(model.features(video), expected) < 1e-5


@pytest.mark.parametrize(
    ("name", "classes"), [("test_vit", 7), ("test_convnext", 1000), ("test_efficientnet", 0)]
)
def test_a_timm_file_loads_strictly(name, classes, randomize, clips, normalized, error, tmp_path):
    reference = randomize(timm.create_model(name, num_classes=classes))
    torch.save(state := reference.state_dict(), path := tmp_path / "image.pth")
    model, video = create(Blueprint(name, "timm"), weights=path).eval(), clips(2, 160)
    config = reference.pretrained_cfg
    maps = reference.forward_features(images(normalized(video, config["mean"], config["std"])))
    assert error(model.features(video)[0], reference.forward_head(maps, pre_logits=True).mean(0)) < 1e-5
    del state[list(state)[2]]
    torch.save(state, path)
    with pytest.raises(InputError, match=r"image.pth does not fit.*Missing"):
        create(Blueprint(name, "timm"), weights=path)


@pytest.mark.parametrize("temporal", [None, "mean", "gru", "transformer"])
def test_a_temporal_head_learns_order_at_the_heads_depth(temporal, clips):
    options = {"temporal": temporal, "temporal_width": 16} if temporal else {}
    model = create(Blueprint("test_vit", "timm", options=options), size=32, weights="none")
    video = clips(4, 32)
    both = torch.cat([video, video.flip(2)])
    optimizer = torch.optim.Adam([*model.encoder.temporal.parameters(), *model.head.parameters()], 3e-3)
    seen = []
    model.encoder.temporal.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0].detach()))
    model(both)
    for _ in range(60):
        optimizer.zero_grad()
        logits = model.head(model.encoder.temporal(seen[0]))
        (loss := torch.nn.functional.cross_entropy(logits, torch.arange(2))).backward()
        optimizer.step()
    assert (loss > 0.69) == (temporal == "mean")  # log 2 is the least without order

    depths = model.layer_depths()
    assert len(model.blocks()) == 6
    assert {key for key in depths if depths[key] == 7} == {key for key in depths if ".net." not in key}
    assert (depths["encoder.net.pos_embed"], depths["encoder.net.blocks.5.mlp.fc1.weight"]) == (0, 6)
    assert {"encoder.net.pos_embed", "encoder.net.cls_token"} < model.no_weight_decay()
    assert "encoder.net.patch_embed.proj.weight" not in model.no_weight_decay()


def test_a_timm_run_is_fine_tuned_at_another_size(randomize, clips, tmp_path):
    first = randomize(create(blueprint := Blueprint("test_vit", "timm"), size=32, weights="none"))
    save_model(first, tmp_path, classes=CLASSES, preprocessing={})
    second = create(blueprint, size=64, weights=tmp_path, classes=CLASSES).state_dict()
    assert [k for k, v in first.state_dict().items() if not torch.equal(v, second[k])] == [
        "encoder.net.pos_embed"
    ]


@pytest.mark.parametrize(
    ("name", "frames", "size", "blocks"),
    [("r2plus1d_18", 4, 32, 8), ("swin3d_t", 4, 32, 15), ("s3d", 14, 224, 9), ("mvit_v2_s", 16, 224, 16)],
)
@pytest.mark.usefixtures("no_initialisation")
@torch.no_grad()
def test_torchvisions_logits(name, frames, size, blocks, randomize, clips, normalized, error, tmp_path):
    reference, weights = randomize(tv.get_model(name, num_classes=3)), tv.get_model_weights(name).DEFAULT
    torch.save(reference.state_dict(), path := tmp_path / "video.pth")
    model = create(blueprint := Blueprint(name, "torchvision"), frames=frames, size=size, weights=path).eval()
    if name == "mvit_v2_s":  # both on a smaller clip, to save time
        size = 32
        for net in reference, model.encoder.net:
            net.pos_encoding.spatial_size = (8, 8)
    video, preset = clips(frames, size), weights.transforms()
    assert error(model(video), reference(normalized(video, preset.mean, preset.std))) < 2e-5
    assert find_spec(blueprint).size == preset.crop_size[0]
    assert len(model.blocks()) >= blocks


TINY = {"hidden_size": 24, "num_hidden_layers": 2, "num_attention_heads": 2}
VIT = TINY | {"intermediate_size": 32, "image_size": 32, "num_frames": 4}
XCLIP_VISION = VIT | {"patch_size": 16, "mit_hidden_size": 16, "mit_intermediate_size": 8}
JEPA = TINY | {"crop_size": 32, "frames_per_clip": 4, "pred_num_hidden_layers": 1, "num_pooler_layers": 1}
HF = {
    "VideoMAEForVideoClassification": (VIT, "VideoMAEImageProcessor"),
    "TimesformerForVideoClassification": (VIT, "VideoMAEImageProcessor"),
    "VivitForVideoClassification": (VIT, "VivitImageProcessor"),
    "VJEPA2ForVideoClassification": (JEPA, "VJEPA2VideoProcessor"),
    "VJEPA2Model": (JEPA, "VJEPA2VideoProcessor"),
    "VideoMAEForPreTraining": (VIT | {"decoder_num_hidden_layers": 1}, "VideoMAEImageProcessor"),
    "XCLIPModel": (
        {"vision_config": XCLIP_VISION, "text_config": TINY, "projection_dim": 16, "prompt_layers": 1},
        "VideoMAEImageProcessor",
    ),
}


@pytest.fixture
def hf(randomize, tmp_path):
    transformers = pytest.importorskip("transformers")

    def write(name):
        """A folder as save_pretrained leaves it, and what the library makes of uint8 clips with it."""
        kind, (fields, processor) = getattr(transformers, name), HF[name]
        reference = randomize(kind(kind.config_class(**fields, num_labels=3)))
        processor = getattr(transformers, processor)(
            do_resize=False, do_center_crop=False, image_mean=[0.3, 0.4, 0.5], image_std=[0.2, 0.3, 0.4]
        )
        for part in reference, processor:
            part.save_pretrained(tmp_path / "hub")

        def run(video):
            frames = [list(clip.permute(1, 2, 3, 0).numpy()) for clip in video]
            (pixels,) = processor(frames, return_tensors="pt").values()
            if name == "XCLIPModel":
                return reference.get_video_features(pixels).pooler_output
            if name == "VJEPA2Model":
                return reference.get_vision_features(pixels).mean(1)
            if name == "VideoMAEForPreTraining":
                tokens = reference.videomae(pixels).last_hidden_state
                return torch.nn.functional.layer_norm(tokens.mean(1), [24])
            return reference(pixels).logits

        return Blueprint(str(tmp_path / "hub"), "hf"), reference, run

    return write


@pytest.mark.parametrize("name", HF)
def test_transformers_logits_and_a_run_that_needs_no_hub(name, hf, clips, error, train_step, tmp_path):
    blueprint, _, run = hf(name)
    model, video = create(blueprint).eval(), clips(4, 32, batch=2)
    assert error(model(video) if "Classification" in name else model.features(video), run(video)) < 1e-5
    assert model.origin.sha256 == file_digest(tmp_path / "hub" / "model.safetensors")
    facts = check_model(blueprint, frames=4, size=32, probe=True)
    assert not facts.mixes_clips
    assert model.multiply_adds() > 0

    save_model(model, tmp_path / "run", classes=CLASSES, preprocessing={})
    shutil.rmtree(tmp_path / "hub")
    assert torch.equal(load_model(tmp_path / "run")[0](video), model(video))
    longer = create(blueprint, frames=8, weights=tmp_path / "run", classes=CLASSES).eval()
    assert longer(clips(8, 32)).shape == (1, 3)
    assert check_model(blueprint, frames=8, size=32, weights=tmp_path / "run") == facts

    recomputed = copy.deepcopy(model)
    recomputed.recompute(True)
    (plain_size, expected), (size, found) = train_step(model, video), train_step(recomputed, video)
    torch.testing.assert_close(found, expected, rtol=0, atol=0)
    assert size < 0.8 * plain_size
    assert facts.unused_parameters == any(value is None for value in found)


@pytest.mark.parametrize("name", ["VivitForVideoClassification", "XCLIPModel"])
def test_position_tables_are_stretched_in_time_alone(name, hf):
    blueprint, reference, _ = hf(name)
    key = "vivit.embeddings.position_embeddings" if "Vivit" in name else "mit.position_embedding"
    places = 4 if "Vivit" in name else 1
    before, after = (
        reference.get_parameter(key)[0],
        create(blueprint, frames=12).encoder.net.get_parameter(key)[0],
    )
    if "Vivit" in name:
        assert torch.equal(before[0], after[0])
        before, after = before[1:], after[1:]
    torch.testing.assert_close(after.unflatten(0, (-1, places))[1::3], before.unflatten(0, (-1, places)))


def test_other_clips_give_the_librarys_results(hf, clips, error):
    blueprint, reference, run = hf("TimesformerForVideoClassification")
    reference.config.num_frames, video = 6, clips(6, 32)
    assert error(create(blueprint, frames=6).eval()(video), run(video)) < 1e-5

    blueprint, reference, run = hf("VJEPA2ForVideoClassification")
    for layer in reference.vjepa2.encoder.layer:
        layer.attention.grid_size = 3
    video = clips(6, 48)
    assert error(create(blueprint, frames=6, size=48).eval()(video), run(video)) < 1e-5


@pytest.mark.usefixtures("no_initialisation")
@torch.no_grad()
def test_xclips_features_are_transformers(fetched, clips, error):
    transformers = pytest.importorskip("transformers")
    fetched(blueprint := Blueprint(XCLIP, "hf"))
    model, video = create(blueprint, frames=8).eval(), clips(8, 224)
    processor = transformers.VideoMAEImageProcessor.from_pretrained(XCLIP)
    pixels = processor(list(video[0].permute(1, 2, 3, 0).numpy()), return_tensors="pt").pixel_values
    expected = transformers.XCLIPModel.from_pretrained(XCLIP).get_video_features(pixels).pooler_output
    assert error(model.features(video), expected) < 1e-5
    depths = model.layer_depths()
    assert (depths["encoder.net.vision_model.pre_layernorm.weight"], max(depths.values())) == (0, 14)


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_bytes()) | changes))


def test_a_config_or_a_card_names_no_code(hf, tmp_path):
    blueprint, *_ = hf("VivitForVideoClassification")
    (tmp_path / "hub" / "remote.py").write_text(f"open({str(tmp_path / 'was_run')!r}, 'w')")
    code = {"auto_map": {"AutoModel": "remote.Net"}, "attn_implementation": "someone/kernel"}
    before = find_spec(blueprint).revision
    edit(tmp_path / "hub" / "config.json", **code)
    assert find_spec(blueprint).revision != before
    save_model(create(blueprint), tmp_path / "run", classes=CLASSES, preprocessing={})
    card = json.loads((path := tmp_path / "run" / "model.json").read_bytes())
    edit(path, architecture=card["architecture"] | {"config": card["architecture"]["config"] | code})
    config = load_model(tmp_path / "run")[0].encoder.net.config
    assert (config._attn_implementation, getattr(config, "auto_map", None)) == ("sdpa", None)
    assert not (tmp_path / "was_run").exists()
    for change, message in [
        ({"options": code}, "has no model.options.auto_map"),
        ({"architecture": card["architecture"] | {"model_type": "bert"}}, "is damaged"),
    ]:
        path.write_text(json.dumps(card | change))
        with pytest.raises(InputError, match=message):
            load_model(tmp_path / "run")


def test_a_folder_that_does_not_fit_is_explained(hf, tmp_path):
    blueprint, *_ = hf("VideoMAEForVideoClassification")
    folder = tmp_path / "hub"
    for options, message in [
        ({"frames": 5}, "sampler.frames to a multiple, such as 4"),
        ({"size": 48}, "Set transform.size=32"),
    ]:
        with pytest.raises(InputError, match=message):
            create(blueprint, **options)
    for options, message in [
        ({"num_hidden_layers": 1}, "unexpected"),
        ({"num_hidden_layers": 3}, "missing"),
        ({"intermediate_size": 8}, "of another shape"),
    ]:
        with pytest.raises(InputError, match=f"does not fit.*{message}"):
            create(Blueprint(blueprint.name, "hf", options=options))

    torch.save(load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    (folder / "preprocessor_config.json").unlink()
    assert create(blueprint).origin.mean == (0.485, 0.456, 0.406)
    save_file({"other": torch.ones(1)}, folder / "model.safetensors")
    with pytest.raises(InputError, match="does not fit"):
        create(blueprint)
    for content, message in (
        ("{", "config.json cannot be used"),
        ('{"model_type": "bert"}', "'bert'.*model=custom"),
    ):
        (folder / "config.json").write_text(content)
        with pytest.raises(InputError, match=message):
            create(blueprint)


@pytest.mark.parametrize(
    ("blueprint", "options", "message"),
    [
        (Blueprint("resnet_18", "timm"), {}, "Did you mean resnet18"),
        (Blueprint("resnet18.absent", "timm"), {}, "timm has no model"),
        (Blueprint("test_vit", "timm"), {"size": 100}, "such as 96"),
        (Blueprint("test_vit", "timm", options={"heads": 2}), {}, "Choose from temporal, "),
        (Blueprint("test_vit", "timm", options={"temporal": "lstm"}), {}, "Choose mean, conv"),
        (Blueprint("test_vit", "timm", options={"temporal": "gru"}), {"probe": True}, "one linear layer"),
        (Blueprint("resnet18", "torchvision"), {}, "one of mc3_18"),
        (Blueprint("r3d_18.imagenet", "torchvision"), {}, "Choose from KINETICS400_V1"),
        (Blueprint("mvit_v2_s", "torchvision"), {}, "sampler.frames=16 transform.size=224"),
        (Blueprint("s3d", "torchvision"), {}, "transform.size=224, and sampler.frames=14"),
        (Blueprint("r3d_18", "keras"), {}, "Choose from timm"),
    ],
)
def test_what_a_library_cannot_do_is_refused(blueprint, options, message):
    with pytest.raises(InputError, match=message):
        check_model(blueprint, **{"frames": 4, "size": 64} | options)


@pytest.mark.parametrize(
    ("name", "blocks"), [("resnet18", 8), ("convnext_atto", 12), ("efficientnet_b0", 16), ("fastvit_t8", 10)]
)
def test_blocks_are_the_papers(name, blocks):
    with torch.device("meta"):
        found = create(Blueprint(name, "timm"), size=64, weights="none").blocks()
    kinds = ("BasicBlock", "ConvNeXtBlock", "DepthwiseSeparableConv", "InvertedResidual", "RepMixerBlock")
    assert sum(type(block).__name__ in kinds for block in found) == blocks


@pytest.mark.parametrize(
    ("name", "mixes"), [("test_vit", False), ("test_resnet", True), ("test_efficientnet_gn", False)]
)
def test_batch_norm_is_found(name, mixes):
    assert check_model(Blueprint(name, "timm"), frames=32, size=160).mixes_clips == mixes
