import random
import re
import shutil
import subprocess
import sys
from pathlib import Path

import albumentations
import numpy as np
import pytest
import torch
from sklearn.ensemble import ExtraTreesClassifier
from torch.utils.data import DataLoader

from slr_bench import InputError, load_dataset, load_manifest, read_video
from slr_bench.cli.composing import compose
from slr_bench.config.recipe import AugmentationSettings
from slr_bench.data import augmentation
from slr_bench.data.augmentation import Augmentation
from slr_bench.data.pixel_preprocessing import PixelPreprocessing
from slr_bench.data.pose_preprocessing import PosePreprocessing
from slr_bench.video.writing import write_video

SMALL = {"frames": 4, "interval": 2, "size": 32}


def preprocessing(size=32, framing="pad", margin=1.0, fade=0, frames=4, interval=1):
    return PixelPreprocessing(
        sampler={"name": "strided", "frames": frames, "interval": interval},
        transform={"size": size, "framing": framing, "margin": margin, "fade": fade},
        cache={"enabled": False, "quality": 93},
        reader="pyav",
        fps=25,
    )


def only_sample(folder, frames):
    write_video(folder / "a.mp4", frames, fps=25)
    (folder / "a.csv").write_text("path,label,split\na.mp4,a,test\n")
    return load_manifest("csv", folder / "a.csv").samples[0]


def test_items_have_the_documented_shape(small_table):
    clips = load_dataset("csv", small_table, split="test", **SMALL)
    item = clips[0]
    assert (item["video"].shape, item["video"].dtype) == ((3, 4, 32, 32), torch.uint8)
    assert ["red", "green", "blue"][item["video"].float().mean((1, 2, 3)).argmax()] == clips.classes[
        item["label"]
    ]
    assert torch.equal(item["video"], clips[0]["video"])
    assert load_dataset("csv", small_table, split="test", views=3, **SMALL)[0]["video"].shape == (
        3,
        3,
        4,
        32,
        32,
    )


@pytest.mark.parametrize("shape", [(80, 44), (44, 80), (80, 80), (80, 70)])
def test_padding_and_cutting_equal_albumentations(tmp_path, shape):
    sample = only_sample(tmp_path, np.random.default_rng(0).integers(0, 255, (4, *shape, 3), np.uint8))
    ours = preprocessing(size=60, margin=80 / 60)
    _, frame = ours.store.open(sample)
    oracle = albumentations.Compose(
        [albumentations.PadIfNeeded(80, 80, fill=114), albumentations.CenterCrop(60, 60)]
    )
    assert np.array_equal(
        ours.views(sample)[0], oracle(images=np.stack([frame(i) for i in range(4)]))["images"]
    )


def test_cropping_drops_a_wide_pictures_sides_and_keeps_all_of_a_portrait_one(tmp_path):
    wide = np.zeros((4, 32, 64, 3), np.uint8)
    wide[:, :, 14:50] = 250
    assert preprocessing(framing="crop").views(only_sample(tmp_path, wide)).min() > 230
    portrait = only_sample(tmp_path, np.ascontiguousarray(wide.swapaxes(1, 2)))
    assert np.array_equal(preprocessing(framing="crop").views(portrait), preprocessing().views(portrait))


@pytest.mark.parametrize("recipe", ["strong", "slovo_paper"])
def test_all_frames_of_a_clip_get_one_draw(tmp_path, recipe):
    still = np.random.default_rng(0).integers(0, 255, (1, 48, 48, 3), np.uint8)
    only_sample(tmp_path, still.repeat(12, 0) // 64 * 64)
    clips = load_dataset("csv", tmp_path / "a.csv", split="test", augment=True, recipe=recipe, **SMALL)
    draws = [clips[0]["video"].float() for _ in range(20)]
    assert max((draw - draw[:, :1]).abs().mean() for draw in draws) < 4
    assert (draws[0] - draws[1]).abs().mean() > 10


@pytest.mark.parametrize("recipe", ["strong", "slovo_paper"])
def test_frame_by_frame_augmentation_equals_albumentations_on_the_whole_clip(recipe):
    clip = np.random.default_rng(0).integers(0, 255, (3, 40, 40, 3), np.uint8)[:, 4:36, 4:36]
    steps = compose([f"recipe={recipe}", "model=i3d_r50"])[0].config["recipe"]["augment"]
    others = [{"name": name} for name in ("SaltAndPepper", "HorizontalFlip", "Sharpen")]
    transforms = augmentation._build([*others, *({**step, "p": 0.6} for step in steps)])
    clip.flags.writeable = False  # uncached frames are used again
    for seed in range(10):
        ours = np.stack(list(map(augmentation._Draw(transforms, np.random.default_rng(seed)), clip)))
        oracle, rng = albumentations.Compose(transforms), np.random.default_rng(seed)
        oracle.set_random_state(rng, random.Random(rng.random()))
        assert np.array_equal(ours, oracle(images=clip, force_apply=True)["images"])


def test_fading_greys_what_stands_still_and_keeps_what_moves(tmp_path):
    frames = np.full((4, 32, 32, 3), 28, np.uint8)
    frames[0, :, 16:] += 80
    clip = preprocessing(fade=0.5).views(only_sample(tmp_path, frames))[0]
    assert clip[:, 8, 4, 0].tolist() == pytest.approx([78] * 4, abs=2)
    assert clip[:, 8, 28, 0].tolist() == pytest.approx([148, 68, 68, 68], abs=2)


def test_a_recipe_keeps_the_interval_unless_steps_are_asked_for(tmp_path):
    sample = only_sample(
        tmp_path, np.arange(40, dtype=np.uint8).repeat(32 * 32 * 3).reshape(40, 32, 32, 3) * 6
    )

    def intervals(time):
        draw = Augmentation(
            preprocessing(interval=4), AugmentationSettings(flip=False, time=time, augment=[]), 0
        )
        return {round(np.diff(draw(sample, epoch).mean((1, 2, 3))).mean() / 6) for epoch in range(20)}

    assert intervals({}) == {4}
    assert intervals({"steps": [1, 2]}) == {1, 2}


@pytest.mark.parametrize(
    "step", [{"name": "Sharpn"}, {"name": "Sharpen", "alfa": 1}, {"p": 1}, {"name": "Sharpen", "p": 7}]
)
def test_a_mistyped_augmentation_is_refused(step):
    with pytest.raises(InputError, match=r"recipe\.augment"):
        Augmentation(preprocessing(), AugmentationSettings(flip=False, time={}, augment=[step]), 0)


@pytest.mark.parametrize(("start", "persistent"), [("fork", False), ("fork", True), ("spawn", True)])
def test_a_plain_loader_gets_fresh_and_repeatable_draws_each_epoch(small_table, start, persistent):
    def epochs(**options):
        loader = DataLoader(load_dataset("csv", small_table, **SMALL), batch_size=4, **options)
        return [torch.cat([batch["video"] for batch in loader]) for _ in range(2)]

    first, second = epochs(num_workers=2, multiprocessing_context=start, persistent_workers=persistent)
    assert (first != second).flatten(1).any(1).all()
    assert all(map(torch.equal, (first, second), epochs()))


def test_absent_clips_are_listed_and_never_replaced(own_table, awkward, capsys):
    own_table.with_name("red0.mp4").unlink()
    shutil.copy(awkward / "unreadable" / "error_page.mp4", own_table.with_name("red1.mp4"))
    clips = load_dataset("csv", own_table, **SMALL)
    assert len({clips[index]["id"] for index in range(len(clips))}) == len(clips) == 10
    assert clips.manifest.coverage("train") == (12, 11, 10)
    assert re.search("red0.mp4.*red1.mp4: it is a web page", capsys.readouterr().err, re.DOTALL)


@pytest.mark.parametrize("bad", [{"split": "dev"}, {"recipe": "weak"}, {"frames": 0}, {"framing": "zoom"}])
def test_bad_arguments_are_named(small_table, bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        load_dataset("csv", small_table, **bad)


def test_the_manuals_training_loop_runs_without_hydra(real_data, tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "loaders.md").read_text()
    example = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    assert len([line for line in example.splitlines() if line]) <= 10
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "wlasl").symlink_to(real_data / "wlasl100")
    check = "\nimport sys\nassert 'hydra' not in sys.modules\nassert model.head.linear.bias.abs().sum() > 0"
    subprocess.run([sys.executable, "-c", example + check], cwd=tmp_path, check=True)


def test_synthetic_signs_cannot_be_told_from_one_frame():
    manifest = load_manifest("synthetic")
    train, test = manifest.split("train"), manifest.split("test")
    assert manifest.synthetic
    assert len(manifest.classes) >= 10
    assert not {s.signer for s in test} & {s.signer for s in train + manifest.split("val")}
    videos = {s.id: read_video(s.path)[:, ::4, ::4, 0] > 160 for s in train + test}  # the skin alone
    for share in (0, 0.5, 0.99):
        pixels = {key: video[int(share * len(video))].ravel() for key, video in videos.items()}
        trees = ExtraTreesClassifier(50, random_state=0).fit(
            [pixels[s.id] for s in train], [s.label for s in train]
        )
        assert 0.15 < trees.score([pixels[s.id] for s in test], [s.label for s in test]) < 0.5


def test_ready_made_keypoints_give_skeletons_as_pose_conv_gets_them(real_data):
    root = real_data / "wlasl100"
    options = {"keypoints": root / "keypoints", "max_classes": 2, "frames": 12}
    clips = load_dataset("wlasl100", root, split="val", **options)
    own = PosePreprocessing(
        sampler={"name": "uniform", "frames": 12}, pose={}, fps=25, keypoints=root / "keypoints"
    )
    np.testing.assert_array_equal(clips[0]["keypoints"], own.views(clips.samples[0])[0])
    batch = next(iter(DataLoader(load_dataset("wlasl100", root, **options), batch_size=3)))
    assert (set(batch), batch["keypoints"].shape) == ({"keypoints", "label", "id"}, (3, 12, 50, 3))


def test_sentences_come_whole_with_their_text(small_table, tmp_path):
    rows = [f"{small_table.with_name(f'red{n}.mp4')},RED {n},{'test' if n else 'train'}" for n in (0, 2, 8)]
    (tmp_path / "sentences.csv").write_text("\n".join(["path,glosses,split", *rows]))
    clips = load_dataset("csv", tmp_path / "sentences.csv", split="test", size=32, interval=2)
    (batch,) = DataLoader(clips, batch_size=2, collate_fn=clips.as_lists)
    assert batch["label"] == ["RED 2", "RED 8"]
    assert [video.shape for video in batch["video"]] == [(3, 7, 32, 32), (3, 10, 32, 32)]
