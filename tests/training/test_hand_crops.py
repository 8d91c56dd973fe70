"""`model=hand_crops`, with a tiny random image encoder."""

import numpy as np
import pytest
import timm
import torch
from safetensors.torch import load_file, save_file
from sklearn.decomposition import PCA

from slr_bench import InputError, Recognizer, load_manifest, train
from slr_bench.card import Blueprint
from slr_bench.cli import run
from slr_bench.cli.cached_files import cached_files
from slr_bench.config.recipe import AugmentationSettings
from slr_bench.data.crop_preprocessing import CropPreprocessing
from slr_bench.manifest import Sample
from slr_bench.models import check_model, create_model
from slr_bench.models.backbones.crops import Components
from slr_bench.pose import extraction
from slr_bench.pose.keypoints import LEFT_HAND, RIGHT_HAND, at_rate
from slr_bench.pose.readers import read_stored, write_npz
from slr_bench.results.scores import read_scores
from slr_bench.training.tokens import TokenStore
from slr_bench.video.writing import write_video

TINY = {"encoder": "test_vit", "blocks": 1}


def signer(frames):
    """Keypoints in pixels of a picture 160 by 120. The right hand travels right, and the left stays."""
    points = np.full((frames, 75, 3), np.nan, np.float32)
    points[:, :33] = 80, 30, 0
    points[:, 11:13, :2] = (110, 50), (50, 50)
    box = np.linspace((-10, -10, 0), (10, 10, 0), 21)
    points[:, LEFT_HAND] = box + np.array([130, 90, 0])
    points[:, RIGHT_HAND] = box + np.array([20, 90, 0]) + np.arange(frames)[:, None, None] * (4, 0, 0)
    points[:, [18, 20]] = points[:, [64]] + (0, 15, 0)  # the body's own guess is too low
    return points


def keypoints_of(points):
    return at_rate(points / np.array([160, 120, 160], np.float32), 25, 4 / 3)


@pytest.fixture
def preprocessing(tmp_path):
    transform = {"size": 32, "framing": "pad", "margin": 1}
    sampler = {"name": "uniform", "frames": 2, "views": 2}
    return CropPreprocessing(sampler=sampler, transform=transform, reader="pyav", fps=25, keypoints=tmp_path)


@pytest.fixture
def cut(preprocessing, tmp_path):
    """Crops of a video in which each hand is 20 pixels wide, with a red left half and a green right one."""
    frames = np.zeros((16, 120, 160, 3), np.uint8)
    for index, frame in enumerate(frames):
        for x in 130, 20 + 4 * index:
            frame[80:100, x - 10 : x, 0] = frame[80:100, x : x + 10, 1] = 255
    write_video(tmp_path / "clip.mp4", frames, fps=25)

    def crops(points):
        write_npz(tmp_path / "clip.npz", keypoints_of(points))
        return preprocessing.store.open(Sample("clip", tmp_path / "clip.mp4", "a", None, "train"))

    return crops


def test_crops_follow_the_hands_from_their_first_sight_to_their_last(cut):
    points = signer(16)
    points[:2, 33:] = points[14:, 33:] = points[6, RIGHT_HAND] = np.nan
    pixels, places = cut(points)
    travelled = (20 + 4 * np.array([3, 6, 9, 12]) - 80) / 60
    np.testing.assert_allclose(places[:, 1, 0], np.c_[travelled, [40 / 60] * 4], atol=2e-3)
    np.testing.assert_allclose(places[:, 1, 4, 0], [1 / 3, np.nan, 1 / 3, 1 / 3], atol=2e-3)
    for crop in (*pixels[:, 1], *pixels[:, 0, :, ::-1]):
        for channel, side in (0, -1), (1, 1):
            shown = np.argwhere(crop[..., channel] > 128) - 15.5
            assert abs(shown[:, 0].mean()) < 1
            assert (side * shown[:, 1]).min() == pytest.approx(0.5, abs=1)


def test_no_finger_point_reaches_the_model_and_new_keypoints_are_noticed(cut):
    points = signer(16)
    before = cut(points)
    points[:, RIGHT_HAND, 0] = points[:, RIGHT_HAND, 0][:, ::-1]  # another shape in the same box
    np.testing.assert_equal(tuple(cut(points)), tuple(before))
    points[:, RIGHT_HAND, 0] += 6
    np.testing.assert_allclose(cut(points).places[:, 1, 0, 0] - before.places[:, 1, 0, 0], 0.1, atol=2e-3)


def test_mirroring_exchanges_the_hands_and_augmenting_changes_only_places(cut, preprocessing):
    crops = cut(signer(16))
    views = preprocessing.views_of(crops)
    assert np.array_equal(views[1, :, :, 10:], crops.pixels[1::2].reshape(2, 3, -1))
    other = preprocessing.mirrored(views)
    np.testing.assert_equal(other[:, :, 0, :10], views[:, :, 1, :10] * ([-1, 1] * 4 + [1, 1]))
    np.testing.assert_equal(other[:, :, 0, 10:], views[:, :, 1, 10:])

    points = {"mirror": 0, "rotate": 20, "scale": 0, "drop": 0}
    settings = AugmentationSettings(flip=True, time={}, augment=[], points=points)
    still = views[0, :1].repeat(4, 0)
    clip = preprocessing.augmenter(settings, 0, lambda _: still)(Sample("a", None, "a", None, "train"), 0)
    turned, given = (rows[0, :, :8].reshape(-1, 2) for rows in (clip, still))
    assert not np.allclose(turned, given, atol=0.01)
    np.testing.assert_allclose(turned @ turned.T, given @ given.T, atol=1e-5)
    np.testing.assert_equal(clip[0, :, 10:], still[0, :, 10:])


@torch.no_grad()
def test_the_frozen_tokens_are_timms(tmp_path):
    whole = timm.create_model("test_vit", img_size=32).eval()
    save_file(whole.state_dict(), path := tmp_path / "vit.safetensors")
    blueprint = Blueprint("hand_crops", options=TINY | {"blocks": 2})
    model = create_model(blueprint, num_classes=2, frames=1, size=32, weights=path)
    crops = model.example(1)
    pictures = (
        crops[0, 0, :, 10:].view(3, 32, 32, 3).permute(0, 3, 1, 2) / 127.5 - 1
    )  # as test_vit is trained
    (theirs,) = whole.forward_intermediates(pictures, [1], output_fmt="NLC", intermediates_only=True)
    ours = model.encoder.patches(model.normalize(crops)[1][0, 0])
    torch.testing.assert_close(ours, torch.layer_norm(theirs, [64]), atol=1e-4, rtol=0)


def test_the_components_are_scikit_learns_of_the_crops_that_show_a_hand():
    tokens = torch.randn(300, 1, 3, 1, 70) * torch.linspace(0.5, 5, 70) + 3
    found = torch.arange(300) % 3 > 0
    components = Components(1, 70)
    components.fit(zip(tokens, found[:, None, None] & torch.tensor([True, False, False]), strict=True))
    hands = tokens[found, 0, 0, 0].double()
    theirs = PCA(64, whiten=True, svd_solver="full").fit_transform(hands) * (200 / 199) ** 0.5
    np.testing.assert_allclose(components(tokens[found])[:, 0, 0, 0].abs(), np.abs(theirs), atol=0.01)


@pytest.fixture(scope="module")
def overrides(small_table, tmp_path_factory):
    folder = tmp_path_factory.mktemp("points")
    for sample in load_manifest("csv", small_table).samples:
        points = signer(round(25 * sample.seconds))
        points[::3, LEFT_HAND] = points[:, [17, 19]] = np.nan
        write_npz(folder / f"{sample.path.stem}.npz", keypoints_of(points))
    options = (f"+model.options.{key}={value}" for key, value in (TINY | {"face": True}).items())
    small = "model=hand_crops model.weights=none transform.size=32 sampler.frames=3 trainer.epochs=2"
    return [
        "dataset=csv",
        f"dataset.root={small_table}",
        f"dataset.keypoints={folder}",
        *small.split(),
        *options,
    ]


def test_cached_tokens_are_made_once_and_give_the_whole_models_answer(
    overrides, small_table, tmp_path, monkeypatch
):
    before = set(cached_files("tokens"))
    folder = train(*overrides, f"output={tmp_path}", "trainer.score_test=false")[0].folder
    assert len(set(cached_files("tokens")) - before) == 18  # the test clips are not looked at
    assert load_file(folder / "model.safetensors")["encoder.components.means"].any()

    points = overrides[2].partition("=")[2]
    monkeypatch.setattr(
        extraction, "extract", lambda path, *_: read_stored(type(path)(points, f"{path.stem}.npz")).keypoints
    )
    assert run(["export", str(folder), "--out", str(tmp_path / "onnx")]) == 0
    scores, val = read_scores(folder), load_manifest("csv", small_table).split("val")
    for recognizer in map(Recognizer.load, (folder, tmp_path / "onnx")):
        for sample in val[:3]:
            whole = recognizer.loaded.scores(recognizer.inputs(recognizer.open(sample.path)))
            np.testing.assert_allclose(whole, scores[sample.id], atol=2e-3)
    assert np.abs(scores[val[0].id] - scores[val[1].id]).max() > 0.02

    # The same encoder, from a run, reads the cache and keeps its components.
    monkeypatch.setattr(TokenStore, "_write", lambda *_: pytest.fail("encoded again"))
    again = [*overrides, f"output={tmp_path}", "trainer.score_test=false", f"model.weights={folder}"]
    first, second = (load_file(each / "model.safetensors") for each in (folder, train(*again)[0].folder))
    changed = {key.split(".")[1] for key in first if not torch.equal(first[key], second[key])}
    assert changed == {"signs", "linear"}


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("sampler=strided", "Use sampler=uniform"),
        ("recipe=slovo_paper", "Use recipe=crops"),
        ("recipe.mix=0.5", "recipe.mix does not apply"),
        ("trainer.probe=true", "always frozen"),
    ],
)
def test_settings_that_would_do_nothing_are_refused(override, message, overrides, tmp_path):
    with pytest.raises(InputError, match=message):
        train(*overrides, f"output={tmp_path}", override)


@pytest.mark.parametrize("options", [{"encoder": "test_resnet"}, {"encoder": "test_vit.typo"}, {"blocks": 7}])
def test_other_encoders_are_refused(options):
    with pytest.raises(InputError, match="no plain vision transformer"):
        check_model(Blueprint("hand_crops", options=TINY | options), frames=2, size=32)
