"""A user's own network, in the ways that people write them."""

import copy
import json
import random
import sys

import numpy as np
import pytest
import torch
from torch import nn

from slr_bench.card import Blueprint
from slr_bench.errors import InputError
from slr_bench.models import Facts, check_model, create_model, find_spec, load_model, save_model
from slr_bench.plugins import remember_as_own

CLASSES = ["a", "b", "c"]
SOURCE = """
import random
import torch
from torch import nn

class Features(nn.Module):
    def __init__(self, width=6):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv3d(3, width, 3, 2, 1), nn.BatchNorm3d(width), nn.ReLU(True), nn.MaxPool3d((1, 2, 2)),
            nn.Conv3d(width, width, 3, 1, 1), nn.BatchNorm3d(width), nn.GELU(), nn.MaxPool3d((1, 2, 2)),
        )
    def forward(self, x):
        return self.layers(x).mean((2, 3, 4))

class Logits(nn.Module):
    def __init__(self, num_classes):
        super().__init__()
        self.encoder, self.head = Features(), nn.Linear(6, num_classes)
    def forward(self, x):
        return self.head(self.encoder(x))

class Scaled(Logits):
    def __init__(self, num_classes):
        super().__init__(num_classes)
        self.scale = nn.Parameter(torch.ones(()))
    def forward(self, x):
        return super().forward(x) * self.scale

class InPlace(Logits):
    def forward(self, x):
        return super().forward(x).mul_(3)

class Reaching(Logits):
    def forward(self, x):
        return self.head(self.encoder(x).view(-1, self.head.in_features))

class Awkward(nn.Module):
    def __init__(self, num_classes, frames, size):
        super().__init__()
        self.pixels = frames * size * size
        self.first, self.unused = nn.LazyLinear(4), nn.Linear(2, 2)
        self.one, self.two, self.last = nn.Linear(4, 4), nn.Linear(4, 4), nn.LazyLinear(num_classes)
        self.two.weight = self.one.weight
    def forward(self, x):
        return self.last(self.two(self.one(self.first(x.div_(2).view(-1, 3 * self.pixels))).tanh()))

class Gru(nn.Module):
    def __init__(self):
        super().__init__()
        self.gru = nn.GRU(150, 8, batch_first=True)
    def forward(self, x):
        return self.gru(x.nan_to_num_().flatten(2))[0][:, -1]

class Moody(nn.Module):
    def __init__(self):
        super().__init__()
        linear = nn.utils.parametrizations.spectral_norm(nn.Linear(3, 3))
        self.branch = nn.Sequential(nn.ReLU(True), linear, nn.Dropout(0.2), nn.Tanh())
    def forward(self, maps):
        return self.branch(maps[-1]) * random.uniform(1, 2) + len(maps)

class Dense(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.blocks = nn.Linear(3, 3), nn.ModuleList(Moody() for _ in range(3))
    def forward(self, x):
        maps = [self.first(x.movedim(1, -1))]
        for block in self.blocks:
            maps.append(block(maps) + maps[-1])
        return maps[-1].mean((1, 2, 3))

class Does(nn.Module):
    def __init__(self, what, inputs=3):
        super().__init__()
        self.what, self.linear = what, nn.Linear(inputs, 4)
    def forward(self, x):
        return WAYS[self.what](self.linear, x.mean((2, 3, 4)) if x.ndim == 5 else x.mean((1, 2)))

WAYS = {
    "plain": lambda linear, x: linear(x),
    "centre": lambda linear, x: linear(x - x.mean(0).detach()),
    "squeeze": lambda linear, x: linear(x).squeeze(),
    "steps": lambda linear, x: linear(x)[:, None],
    "pair": lambda linear, x: (linear(x), x),
    "late": lambda linear, x: linear(x).nan_to_num(),
    "value": lambda linear, x: linear(x / max(1, x.max().item())),
}

class Frozen(Scaled):
    def forward(self, x):
        return super().forward(x).detach()

class Miscounting(Logits):
    def __init__(self, num_classes):
        super().__init__(num_classes + 1)
"""
WORKING = ["Features", "Logits", "Scaled", "Awkward", "Gru"]


@pytest.fixture(autouse=True)
def lab(tmp_path, monkeypatch):
    (path := tmp_path / "own_nets.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    yield path
    sys.modules.pop("own_nets", None)


def own(name, inputs=None, **arguments):
    inputs = inputs or ("keypoints" if name == "Gru" else "pixels")
    return Blueprint("custom", net={"_target_": f"own_nets.{name}", **arguments}, inputs=inputs)


def create(blueprint, **options):
    return create_model(blueprint, **{"num_classes": 3, "frames": 4, "size": 32} | options)


def check(blueprint, **options):
    return check_model(blueprint, frames=4, size=32, **options)


def saved(model, folder):
    save_model(model, folder, classes=CLASSES, preprocessing={})
    return folder


@pytest.mark.parametrize(
    ("name", "separable"),
    [("Logits", True), ("Awkward", True), ("Scaled", False), ("InPlace", False), ("Reaching", False)],
)
def test_logits_are_the_nets_own_and_only_a_true_last_layer_is_probed(name, separable, normalized, tmp_path):
    from slr_bench.plugins import make

    net = make(own(name).net, num_classes=3, frames=4, size=32).eval()
    video = torch.randint(256, (2, 3, 4, 32, 32))
    expected = net(normalized(video))
    torch.save(net.state_dict(), tmp_path / "net.pt")
    model = create(own(name), weights=tmp_path / "net.pt").eval()
    torch.testing.assert_close(model(video), expected)
    assert sum(map(torch.numel, model.parameters())) == sum(map(torch.numel, net.parameters()))
    if separable:
        check(own(name), probe=True)
        assert model.head.linear.out_features == 3
        assert torch.equal(model.head(model.features(video)), model(video))
    else:
        with pytest.raises(InputError, match=r"trainer.probe needs features.*Drop num_classes"):
            check(own(name), probe=True)


@pytest.mark.parametrize("name", WORKING)
def test_it_trains_saves_and_loads(name, tmp_path):
    model = create(own(name))
    clips = model.example(2)
    untouched = clips.clone()
    model(clips).square().sum().backward()
    torch.optim.SGD(model.parameters(), 1e-3).step()
    loaded, card = load_model(saved(model, tmp_path / "run"), trust_code=True)
    assert (card.blueprint, card.revision) == (own(name), find_spec(own(name)).revision)
    assert torch.equal(loaded(clips), model.eval()(clips))
    torch.testing.assert_close(clips, untouched, equal_nan=True)
    assert list(model.layer_depths()) == [key for key, _ in model.named_parameters()]
    assert model.multiply_adds() > 0


@pytest.mark.parametrize("name", ["Awkward", "Gru"])
def test_it_exports(name, tmp_path):
    from slr_bench.export.conversion import logit_error, write_onnx
    from slr_bench.inference.torch_network import TorchNetwork

    model = create(own(name)).eval()
    write_onnx(model, model.example(1), tmp_path / "model.onnx")
    assert logit_error(TorchNetwork(model, model.device), tmp_path / "model.onnx") < 1e-4


@pytest.mark.parametrize("name", ["Logits", "Scaled"])
def test_fine_tuning_for_other_signs_keeps_all_but_the_classifier(name, tmp_path):
    first = create(own(name))
    run, before = saved(first, tmp_path / "run"), first.state_dict()
    for classes in CLASSES[::-1], ["x", "y"]:
        model = create(own(name), weights=run, classes=classes, num_classes=len(classes))
        fresh = {key for key, value in model.state_dict().items() if not torch.equal(value, before[key])}
        depths = model.layer_depths()
        assert len(fresh) == 2
        assert fresh == {key for key, depth in depths.items() if depth == max(depths.values())}


@pytest.mark.parametrize(
    ("blueprint", "message"),
    [
        (own("Does", what="steps"), r"returns \[2, 1, 4\] for a batch of 2, not \[2, D\]. Pool"),
        (own("Does", what="squeeze"), r"returns \[4\] for a batch of 1"),
        (own("Does", what="pair"), "returns a tuple"),
        (own("Miscounting"), r"returns \[2, 3\] for a batch of 2, not \[2, 2\]"),
        (own("Features", "keypoints"), r"RuntimeError.*own_nets.py:\d+.*model.inputs=pixels"),
        (own("Does", "keypoints", what="plain"), "gives NaN.*nan_to_num"),
        (own("Does", "keypoints", what="late"), "gradients of NaN.*nan_to_num"),
        (own("Frozen"), "no trainable parameter"),
        (own("Features", depth=2), "unexpected keyword argument 'depth'"),
        (own("Logits", num_classes=2), "Leave out model.net.num_classes"),
        (own("Absent"), "cannot be imported"),
        (Blueprint("custom", net=own("Features").net, options={"depth": 2}), "Choose from width"),
        (Blueprint("custom", net={"_target_": "builtins.dict"}), "subclass of torch.nn.Module"),
        (Blueprint("custom", net={"_target_": "???"}), "model.net._target_=module.Class"),
        (Blueprint("r3d_18", net=own("Features").net), "Set model=custom"),
    ],
)
def test_a_fault_is_explained(blueprint, message):
    with pytest.raises(InputError, match=message):
        check(blueprint)


@pytest.mark.parametrize(
    ("blueprint", "facts"),
    [
        (own("Features"), Facts(mixes_clips=True)),
        (own("Does", what="centre"), Facts(mixes_clips=True)),
        (own("Dense"), Facts(mixes_clips=False)),
        (own("Gru"), Facts(mixes_clips=False)),
        (own("Awkward"), Facts(mixes_clips=False, unused_parameters=True)),
    ],
)
def test_the_pass_shows_its_facts_and_draws_nothing(blueprint, facts):
    def states():
        return torch.get_rng_state().tolist(), random.getstate(), np.random.get_state()[1].tolist()

    before = states()
    assert check(blueprint) == facts
    assert states() == before


@pytest.mark.parametrize("name", ["Features", "Logits", "Dense"])
def test_recomputing_stores_less_and_changes_nothing(name, train_step):
    plain = create(own(name))
    recomputed = copy.deepcopy(plain)
    recomputed.recompute(True)
    video = plain.example(3)
    (plain_size, expected), (size, found) = train_step(plain, video), train_step(recomputed, video)
    torch.testing.assert_close(found, expected, rtol=0, atol=0)
    assert size < 0.8 * plain_size
    recomputed.recompute(False)
    assert train_step(recomputed, video)[0] == plain_size


def test_a_net_that_needs_values_is_counted_in_a_real_pass():
    assert create(own("Does", what="value")).multiply_adds() == 3 * 4 + 4 * 3


@pytest.mark.parametrize("name", ["Features", "Logits", "Scaled", "Gru"])
def test_sentences(name):
    model = create(own(name), task="ctc")
    clips = [model.normalize.example(1, frames, 32)[0] for frames in (9, 5)]
    logits, lengths = model(clips)
    assert logits.shape == (2, 9, 3)
    assert lengths.tolist() == [frames // find_spec(own(name)).frames_per_step(4) for frames in (9, 5)]
    if name == "Scaled":
        with pytest.raises(InputError, match="task=translation needs features"):
            check(own(name), task="translation")
    else:
        assert create(own(name), task="translation")(clips, torch.ones(2, 4).long()).shape == (2, 4, 3)


def test_a_strangers_code_is_not_imported_and_edited_code_is_noticed(lab, tmp_path):
    run = saved(create(own("Features")), tmp_path / "run")
    del sys.modules["own_nets"]
    with pytest.raises(InputError, match=r"own_nets.Features.*--trust-code"):
        load_model(run)
    with pytest.raises(InputError, match="holds a custom"):
        create("resnet3d_mini", weights=run)
    with pytest.raises(InputError, match=r"was trained with model.net=.*own_nets.Features"):
        create(Blueprint("custom", net={"_target_": "torch.nn.Flatten"}), weights=run)
    assert "own_nets" not in sys.modules

    remember_as_own(run, own("Features").net)
    load_model(run)
    card = (run / "model.json").read_text()
    (run / "model.json").write_text(json.dumps(json.loads(card) | {"options": {"width": own("Gru").net}}))
    with pytest.raises(InputError, match=r"own_nets.Gru.*--trust-code"):
        load_model(run)
    (run / "model.json").write_text(card)
    lab.write_text(SOURCE.replace("GELU", "SiLU"))
    with pytest.raises(InputError, match="has changed since"):
        load_model(run)
    assert isinstance(load_model(run, trust_code=True)[0], nn.Module)


@pytest.mark.parametrize("name", ["Awkward", "Scaled", "Frozen"])
def test_heat_maps(name):
    from slr_bench.inference.attribution import evidence, still_of

    model = create(own(name)).eval().requires_grad_(False)
    video = model.example(1)
    if name == "Frozen":
        with pytest.raises(InputError, match="no gradient"):
            evidence(model, video[0].numpy(), 0)
        return
    clip = model.normalize(video)
    moving, still = (model.head(model.encoder(x))[0] for x in (clip, still_of(clip).expand_as(clip)))
    rise = (moving - moving.mean() - still + still.mean())[0]
    assert evidence(model, video[0].numpy(), 0).sum() == pytest.approx(rise.item(), rel=0.1)
