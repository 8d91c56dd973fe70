"""Published weights, probed through the command line on real clips."""

import csv
import json

import pytest
import torch
from safetensors.torch import load_file

from slr_bench import load_manifest
from slr_bench.card import Blueprint, read_card
from slr_bench.cli import run


@pytest.fixture(scope="module")
def table(real_data, tmp_path_factory):
    """Two training clips and a test clip for each of two signs."""
    manifest = load_manifest("wlasl100", real_data / "wlasl100_complete", max_classes=2)
    with (path := tmp_path_factory.mktemp("wlasl") / "clips.csv").open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["path", "label", "split"])
        for label in manifest.classes:
            for split, count in ("train", 2), ("test", 1):
                clips = [sample for sample in manifest.split(split) if sample.label == label]
                rows.writerows([clip.path, label, split] for clip in clips[:count])
    return path


@pytest.mark.parametrize(
    ("library", "name", "size", "key"),
    [
        ("timm", "vit_small_patch14_dinov2.lvd142m", 56, "blocks.11.mlp.fc2.weight"),
        ("hf", "microsoft/xclip-base-patch32", 224, "visual_projection.weight"),
    ],
)
def test_a_probe_learns_and_leaves_the_weights_alone(library, name, size, key, fetched, table, tmp_path):
    source = fetched(Blueprint(name, library))
    overrides = (
        f"model={library} model.name={name} transform.size={size} sampler=uniform sampler.frames=1 "
        "dataset=csv trainer.probe=true trainer.epochs=40"
    )
    places = [f"dataset.root={table}", f"output={tmp_path}"]
    assert run(["train", *overrides.split(), *places]) == 0
    (path,) = tmp_path.glob("*/result.json")
    record = json.loads(path.read_bytes())
    assert (record["weights"]["name"], record["weights"]["sha256"]) == ("pretrained", source.sha256)
    assert record["history"][-1]["train_loss"] < 0.9 * record["history"][0]["train_loss"]
    assert record["metrics"]["test"]["count"] == 2
    assert read_card(path.parent).size == size
    trained = load_file(path.with_name("model.safetensors"))
    assert torch.equal(trained[f"encoder.net.{key}"], load_file(source.path)[key])
