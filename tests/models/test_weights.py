"""Where weights come from: files, runs and image models."""

import collections
import gzip
import json
import pickle
import zipfile
from functools import partial
from pathlib import Path

import pytest
import timm
import torch
from safetensors.torch import save_file
from torchvision.models.video import r3d_18

from slr_bench.card import verify_model
from slr_bench.errors import InputError
from slr_bench.models import create_model, load_model, resolve_weights, save_model
from slr_bench.models.spec import IMAGENET, KINETICS
from slr_bench.models.weights.checkpoints import read_checkpoint
from slr_bench.storage import file_digest

# Written by benchmarks/mmaction2_parity.py, which also compares logits.
MMACTION2_KEYS = json.loads(gzip.decompress((Path(__file__).parent / "mmaction2_keys.json.gz").read_bytes()))
CLASSES = ["no", "привет", "7:45"]


def create(name, weights, **options):
    return create_model(name, **{"num_classes": 400, "frames": 8, "size": 48, "weights": weights} | options)


def numbered(shapes):
    """Tensors that each hold their own position in the checkpoint, and take no room in a file."""
    return {
        key: torch.tensor(float(number)).expand(shape) for number, (key, shape) in enumerate(shapes.items())
    }


@pytest.fixture
def saved(tmp_path):
    def save(content, **options):
        torch.save(content, tmp_path / "weights.pth", **options)
        return tmp_path / "weights.pth"

    return save


@pytest.fixture(scope="module")
def r3d_state():
    with torch.device("meta"):
        shapes = {key: value.shape for key, value in r3d_18().state_dict().items()}
    return numbered(shapes)


@pytest.mark.usefixtures("no_initialisation")
@pytest.mark.parametrize("name", MMACTION2_KEYS)
def test_every_key_of_mmaction2_finds_a_place_of_its_own(name, saved):
    state = numbered(MMACTION2_KEYS[name])
    model = create(name, saved({"state_dict": state}))
    loaded = sorted(value.flatten()[0].item() for value in model.state_dict().values())
    assert loaded == [value.flatten()[0].item() for key, value in state.items() if not key.endswith("_index")]
    assert (model.origin.mean, model.origin.std) == IMAGENET


@pytest.mark.usefixtures("no_initialisation")
def test_the_two_i3ds_are_not_confused(saved):
    with pytest.raises(InputError, match=r"stride differently.*i3d_r50_mmaction2"):
        create("i3d_r50", saved({"state_dict": numbered(MMACTION2_KEYS["i3d_r50_mmaction2"])}))


@pytest.mark.parametrize("setting", ["mode='embedded_gaussian'", "conv1_stride_t=1"])
@pytest.mark.usefixtures("no_initialisation")
def test_other_i3ds_of_the_same_shapes_are_refused(setting, saved):
    content = {
        "state_dict": numbered(MMACTION2_KEYS["i3d_r50_nonlocal"]),
        "meta": {"cfg": f"dict({setting})"},
    }
    with pytest.raises(InputError, match=f"trained with {setting}"):
        create("i3d_r50_nonlocal", saved(content))


@pytest.mark.usefixtures("no_initialisation")
def test_normalisation_follows_the_config_in_the_file_unless_told(saved):
    config = "data_preprocessor=dict(\n mean=[\n114.75,\n114.75,\n114.75,\n], std=[57.375, 57.375, 57.375])"
    path = saved({"state_dict": numbered(MMACTION2_KEYS["mvit_v2_s"]), "meta": {"cfg": config}})
    stated, told = (
        create("mvit_v2_s", path).origin,
        create("mvit_v2_s", path, normalization="imagenet").origin,
    )
    assert (stated.mean, stated.std) == KINETICS
    assert (told.mean, told.std) == IMAGENET
    assert (told.name, told.sha256) == ("weights.pth", file_digest(path))


def test_position_tables_keep_the_checkpoints_length(saved, tmp_path):
    shapes = {
        key: [31, 96] if key.endswith("_t") else shape for key, shape in MMACTION2_KEYS["mvit_v2_s"].items()
    }
    model = create("mvit_v2_s", saved(numbered(shapes)), num_classes=3)
    save_model(model, tmp_path, classes=CLASSES, preprocessing={})
    assert load_model(tmp_path)[0].encoder.blocks[0].attn.position_t.table.shape == (31, 96)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda state: state.pop("layer2.0.conv1.1.running_var"), "1 missing"),
        (lambda state: state.update(extra=torch.ones(1)), "1 unexpected, such as 'extra'"),
        (
            lambda state: state.update({"stem.1.bias": torch.ones(1)}),
            "1 of another shape, such as 'stem.1.bias'",
        ),
    ],
)
@pytest.mark.usefixtures("no_initialisation")
def test_loading_is_strict(change, message, r3d_state, saved):
    change(state := dict(r3d_state))
    with pytest.raises(InputError, match=f"weights.pth does not fit r3d_18.*{message}"):
        create("r3d_18", saved(state))


def test_a_files_head_is_kept_when_the_count_matches(r3d_state, saved):
    path = saved(r3d_state)
    assert torch.equal(create("r3d_18", path).head.linear.weight, r3d_state["fc.weight"])
    assert create("r3d_18", path, num_classes=7).head.linear.weight.abs().max() < 1


@pytest.mark.parametrize("form", ["legacy", "protocol 4", "wrapped", "safetensors"])
def test_files_as_people_save_them(form, saved, tmp_path):
    state = collections.OrderedDict(
        a=torch.nn.Parameter(torch.randn(2, 3)), b=torch.ones(2, dtype=torch.bfloat16)
    )
    if form == "safetensors":
        save_file(state, path := tmp_path / "weights.SAFETENSORS")
    elif form == "wrapped":
        path = saved({"epoch": 3, "model": {f"module.{key}": value for key, value in state.items()}})
    else:
        path = saved(
            state, **{"_use_new_zipfile_serialization": False} if form == "legacy" else {"pickle_protocol": 4}
        )
    torch.testing.assert_close(read_checkpoint(path).tensors, state)


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize("zipped", [True, False])
def test_objects_beside_the_weights_are_neither_run_nor_in_the_way(zipped, saved, tmp_path):
    marker = tmp_path / "was_run"
    logs = [
        Touch(marker),
        collections.defaultdict(list, a=[1]),
        collections.deque([1]),
        torch.ones(2).numpy(),
    ]
    path = saved({"state_dict": {"a": torch.ones(1)}, "logs": logs}, _use_new_zipfile_serialization=zipped)
    assert list(read_checkpoint(path).tensors) == ["a"]
    assert not marker.exists()
    torch.load(path, weights_only=False)
    assert marker.exists()


def write_torchscript(path):
    if hasattr(torch.jit, "script"):
        torch.jit.script(torch.nn.Linear(1, 1)).save(str(path))
    else:  # such files outlive the torch that wrote them, and are known by this member
        torch.save({"a": torch.ones(1)}, path)
        with zipfile.ZipFile(path, "a") as archive:
            archive.writestr("bad/constants.pkl", pickle.dumps(()))


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")
@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: path.write_bytes(b""), "cannot be read"),
        (lambda path: path.write_text("<html>404</html>"), "cannot be read"),
        (lambda path: path.write_bytes(pickle.dumps({"a": 1})), "cannot be read"),
        (lambda path: path.write_bytes(b"PK\x03\x04 cut short"), "cannot be read"),
        (write_torchscript, "TorchScript"),
        (lambda path: torch.save(torch.nn.Linear(1, 1), path), "no weights by name"),
        (lambda path: torch.save({"other.weight": torch.ones(1)}, path), "no known format"),
        (lambda path: None, "neither a file nor a folder"),
        (lambda path: path.mkdir(), "has no model.json"),
    ],
)
def test_what_is_not_a_checkpoint_is_named(write, message, tmp_path):
    write(path := tmp_path / "bad.pth")
    with pytest.raises(InputError, match=f"bad.pth.*{message}"):
        create("resnet3d_mini", path)


def test_weights_that_do_not_exist_are_refused():
    with pytest.raises(InputError, match=r"tsm_resnet18 has no kinetics400 weights.*imagenet, none"):
        resolve_weights("tsm_resnet18", "kinetics400")
    with pytest.raises(InputError, match="neither a file nor a folder"):
        resolve_weights("mvit_v2_mini", "")
    assert resolve_weights("mvit_v2_mini", None).sha256 is None


@pytest.fixture
def run(request, randomize, tmp_path):
    name = getattr(request, "param", "resnet3d_mini")
    model = randomize(create(name, "none", num_classes=3, normalization="kinetics"))
    save_model(model, tmp_path / "run", classes=CLASSES, preprocessing={"interval": 2})
    return model, tmp_path / "run"


@pytest.mark.parametrize(
    "run", ["mvit_v2_mini", "swin3d_mini", "resnet3d_mini", "tsm_resnet10t"], indirect=True
)
def test_a_saved_model_comes_back_exactly(run, clips):
    model, folder = run
    loaded, card = load_model(folder)
    assert (card.classes, card.preprocessing, card.frames) == (CLASSES, {"interval": 2}, 8)
    assert torch.equal(loaded(video := clips(8, 48)), model(video))


def test_a_runs_head_is_kept_only_for_the_same_classes(run, clips):
    (model, folder), video = run, clips(8, 48)
    same = create(model.name, str(folder / "model.safetensors"), num_classes=3, classes=CLASSES).eval()
    assert torch.equal(same(video), model(video))
    assert same.origin.name == "run"
    reordered = create(model.name, folder, num_classes=3, classes=CLASSES[::-1])
    with pytest.warns(UserWarning, match="head of the run"):
        unnamed = create(model.name, folder, num_classes=3)
    for other in reordered.eval(), unnamed.eval():
        assert torch.equal(other.features(video), model.features(video))
        assert not torch.equal(other.head.linear.weight, model.head.linear.weight)


def test_a_run_needs_its_own_model_and_its_card(run):
    _, folder = run
    with pytest.raises(InputError, match="holds a resnet3d_mini"):
        create("swin3d_mini", folder)
    card = json.loads((folder / "model.json").read_bytes())
    for change, message in [
        ({"format_version": 4}, "Upgrade slr-bench"),
        ({"mean": [1]}, "is damaged"),
        ({"classes": ["a"]}, "no head for the classes"),
    ]:
        (folder / "model.json").write_text(json.dumps(card | change))
        with pytest.raises(InputError, match=message):
            load_model(folder)
    (folder / "model.json").unlink()
    with pytest.raises(InputError, match="Give the run's folder"):
        create("resnet3d_mini", folder / "model.safetensors")


def test_damaged_weights_are_noticed_wherever_they_are_read(run):
    model, folder = run
    verify_model(folder)
    content = (path := folder / "model.safetensors").read_bytes()
    middle = len(content) // 2
    for damaged in content[:middle] + bytes(4096) + content[middle + 4096 :], content[:middle], b"":
        path.write_bytes(damaged)
        for read in (
            verify_model,
            load_model,
            partial(create, model.name),
            partial(resolve_weights, model.name),
        ):
            with pytest.raises(InputError, match=r"model.safetensors is damaged"):
                read(folder)
    path.unlink()
    with pytest.raises(InputError, match=r"has no model.safetensors"):
        verify_model(folder)


@pytest.mark.parametrize("run", ["resnet3d_mini", "pose_conv"], indirect=True)
def test_a_card_of_format_2_opens(run):
    model, folder = run
    card = json.loads((folder / "model.json").read_bytes())
    old = {key: card[key] for key in ("name", "frames", "size", "classes", "mean", "std", "task")}
    preprocessing = {"pose": {}} if model.blueprint.inputs == "keypoints" else {}
    (folder / "model.json").write_text(
        json.dumps(old | {"format_version": 2, "preprocessing": preprocessing})
    )
    loaded, card = load_model(folder)
    assert card.blueprint == model.blueprint
    assert torch.equal(loaded(example := model.example(1)), model(example))
    (path := folder / "model.safetensors").write_bytes(path.read_bytes()[:-1])
    with pytest.raises(InputError, match="is damaged"):
        verify_model(folder)


def test_a_run_keeps_its_name_in_a_renamed_folder(run):
    model, folder = run
    for record, name in ('{"name": "as-trained"}', "as-trained"), ("", "run"):
        (folder / "result.json").write_text(record)
        assert resolve_weights(model.name, folder).name == name


@torch.no_grad()
def test_inflated_swin_sees_a_still_video_as_timm_sees_the_image(saved, randomize, clips, normalized, error):
    image_model = randomize(timm.create_model("swin_tiny_patch4_window7_224"))
    model = create("swin3d_t", saved(image_model.state_dict()), num_classes=1000).eval()
    video = clips(1, 224)
    expected = image_model.forward_head(
        image_model.forward_features(normalized(video)[:, :, 0]), pre_logits=True
    )
    assert error(model.features(video.repeat(1, 1, 4, 1, 1)), expected) < 1e-5
    assert not torch.equal(model.head.linear.weight, image_model.head.fc.weight)


@pytest.mark.parametrize(("name", "frames"), [("i3d_r50", 49), ("slow_r50", 19), ("i3d_r50_nonlocal", 128)])
@torch.no_grad()
def test_inflated_resnets_do_too(name, frames, saved, randomize, clips, normalized, error):
    image_model = randomize(timm.create_model("resnet50"))
    model, video = create(name, saved(image_model.state_dict())).eval(), clips(1, 32)
    # Zero padding in time reaches far inwards, so only the middle of a long clip is like the image.
    features = model.feature_map(video.repeat(1, 1, frames, 1, 1))
    assert (
        error(
            features[:, :, features.shape[2] // 2], image_model.forward_features(normalized(video)[:, :, 0])
        )
        < 1e-5
    )


@pytest.mark.parametrize("name", ["tsm_resnet18", "r3d_18"])
def test_imagenet_weights_by_name(name):
    try:
        model = create(name, "imagenet")
    except InputError as failure:
        if "Could not fetch" not in str(failure):
            raise
        pytest.skip("timm/resnet18.a1_in1k cannot be fetched")
    reference = timm.create_model("resnet18.a1_in1k", pretrained=True)
    assert (model.origin.name, model.origin.mean) == ("imagenet", IMAGENET[0])
    assert any(torch.equal(value, reference.layer4[1].bn2.running_var) for value in model.buffers())


@torch.no_grad()
def test_tsm_sees_a_still_video_as_timm_sees_the_image(saved, randomize, clips, normalized, error):
    image_model = randomize(timm.create_model("seresnext26d_32x4d"))
    model, video = create("tsm_seresnext26d_32x4d", saved(image_model.state_dict())).eval(), clips(1, 32)
    middle = model.feature_map(video.repeat(1, 1, 17, 1, 1))[:, :, 8]
    assert error(middle, image_model.forward_features(normalized(video)[:, :, 0])) < 1e-5
