"""The quick way to a sweep's configs, against `@hydra.main`."""

import json

import pytest

from slr_bench.cli.composing import compose, compose_quickly, compose_with_hydra_main
from slr_bench.errors import InputError


@pytest.fixture
def own_files(tmp_path, monkeypatch):
    files = {
        "experiment/mine.yaml": """# @package _global_
defaults: [{override /model: pose_conv}]
hydra: {mode: MULTIRUN, sweeper: {params: {trainer.epochs: '${seed},9'}}}""",
        "loss/mine.yaml": "_target_: torch.nn.NLLLoss",
        "open.yaml": "defaults: [config, {loss: '???'}, _self_]",
    }
    for name, text in files.items():
        (tmp_path / "mine" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "mine" / name).write_text(text)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "line",
    [
        "recipe.epochs=3 model=pose_conv task=ctc ~recipe.lr ++seed=4 +also.slovo.root=данные",
        "-m seed=1 model=custom,swin3d_t model.net._target_=a.B +model.net.width=[1,2] seed=2 ~pose.trim",
        "-m dataset=glob(lsa*) recipe={lr:0.5} transform.size=range(32,34) label=${transform.size}",
        "--config-dir mine experiment=mine seed=7 +loss=mine",
    ],
)
def test_the_quick_way_gives_exactly_hydras_configs_in_hydras_order(line, own_files):
    quick, hydras = compose_quickly(line.split()), compose_with_hydra_main(line.split())
    assert quick
    assert json.dumps(quick) == json.dumps(hydras)  # which tells 1 from 1.0, and keys in another order


def test_a_group_that_the_users_file_leaves_open_must_be_chosen(own_files):
    with pytest.raises(InputError, match="You must specify 'loss'"):
        compose("--config-dir mine --config-name open".split())


def test_what_exists_only_inside_a_hydra_task_is_left_to_hydra():
    assert compose(["label=${hydra:runtime.choices.model}"])[0].config["label"] == "resnet3d_mini"
