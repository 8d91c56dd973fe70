import cv2
import numpy as np
import pytest
import torch

from slr_bench import InputError, create_model, load_manifest, read_video
from slr_bench.inference import attribution
from slr_bench.inference.explain import can_explain, heat_map, write_explanation
from slr_bench.inference.networks import load_network
from slr_bench.inference.torch_network import TorchNetwork

pytestmark = pytest.mark.xdist_group("heat maps")  # or both workers would wait for one training


def with_random_weights(loaded, name, *, frames, size):
    model = create_model(name, num_classes=12, frames=frames, size=size, weights="none")
    return loaded._replace(network=TorchNetwork(model.eval().requires_grad_(False), torch.device("cpu")))


def hands_in(clip):
    """[T, H, W]. Only skin is rendered bright, and the face is the skin that stays put in the upper half."""
    skin = clip[0] > 150
    face = skin.mean(0) > 0.6
    face[len(face) // 2 :] = False
    return skin & ~face


@pytest.fixture(scope="module")
def loaded(trained_run):
    return load_network(trained_run)


@pytest.fixture(scope="module")
def clips(loaded):
    """Two test clips of each sign."""
    return [loaded.preprocessing.read(s.path)[0] for s in load_manifest("synthetic").split("test")[::4]]


def test_heat_gathers_on_the_hands_and_not_with_random_weights(loaded, clips):
    def gain(model, clip):
        heat = heat_map(model, clip, int(model.network(clip[None]).argmax()))
        return heat[hands_in(clip)].mean() / heat.mean()  # their share of the heat over theirs of the frame

    torch.manual_seed(0)
    card = loaded.card
    trained = [gain(loaded, clip) for clip in clips]
    untrained = [
        gain(with_random_weights(loaded, card.name, frames=card.frames, size=card.size), clip)
        for clip in clips
    ]
    print(f"\n{card.name}: hands cover {np.mean([hands_in(clip).mean() for clip in clips]):.1%} of the frame")
    for name, gains in (("trained", trained), ("random", untrained)):
        print(f"{name}: mean {np.mean(gains):.1f}, median {np.median(gains):.1f}")
    assert np.mean(trained) > 3
    assert np.mean(untrained) < np.mean(trained) / 2


def test_evidence_adds_up_to_the_change_in_the_logit(loaded, clips, monkeypatch):
    monkeypatch.setattr(attribution, "_STEPS", 64)
    model, clip = loaded.network.model, clips[0]
    normalised = model.normalize(torch.tensor(clip[None]))
    logits = model.head(
        model.encoder(torch.cat([normalised, attribution.still_of(normalised).expand_as(normalised)]))
    )
    gained = logits[0] - logits[1]
    for index in (int(gained.argmax()), int(gained.argmin())):
        expected = float(gained[index] - gained.mean())
        assert attribution.evidence(model, clip, index).sum() == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize(
    "name", ["swin3d_mini", "resnet3d_mini", "i3d_r50_nonlocal", "x3d_m", "tsm_resnet18"]
)
def test_every_family_has_a_map_that_depends_on_the_class(loaded, clips, name):
    torch.manual_seed(0)
    model, clip = with_random_weights(loaded, name, frames=5, size=33), clips[0][:, :5, :33, :33]
    first, second = (heat_map(model, clip, index) for index in (0, 1))
    assert (first.shape, first.min(), first.max()) == ((5, 33, 33), 0, 1)
    assert np.abs(first - second).max() > 0.1


def test_padding_does_not_count_as_the_scene_and_a_still_clip_has_a_map(loaded, clips):
    moving = torch.arange(5.0).view(1, 1, 5, 1, 1)
    assert attribution.still_of(moving[:, :, [0, 1, 2, 3, *[4] * 12]]).item() == 2
    assert heat_map(loaded, clips[0][:, [0] * 16], 0).max() == 1


def test_the_video_and_the_sheet_show_each_frame_beside_its_heat(loaded, clips, tmp_path):
    video, sheet = write_explanation(loaded, clips[0], 0, tmp_path / "новая", "a.b")
    frames, heat = read_video(video), heat_map(loaded, clips[0], 0)
    assert frames.shape == (16, 224, 448, 3)
    time, row, column = np.unravel_index(heat.argmax(), heat.shape)
    left, right = (cv2.resize(half, (48, 48)).astype(int) for half in np.hsplit(frames[time], 2))
    assert np.abs(left - np.moveaxis(clips[0][:, time], 0, -1)).mean() < 4
    assert right[row, column, 0] - right[row, column, 2] > 80  # yellow
    assert cv2.imdecode(np.fromfile(sheet, np.uint8), cv2.IMREAD_COLOR).shape == (4 * 248, 4 * 456, 3)


def test_a_network_without_gradients_is_refused(loaded, clips):
    opaque = loaded._replace(network=lambda inputs: loaded.network(inputs))
    assert (can_explain(loaded), can_explain(opaque)) == (True, False)
    with pytest.raises(InputError, match="run folder"):
        heat_map(opaque, clips[0], 0)
