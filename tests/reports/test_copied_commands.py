"""A command that is copied from a leaderboard finds its finished run."""

import json
import shlex
import shutil
from pathlib import Path

import pytest

import slr_bench
from slr_bench.cli import run
from slr_bench.reports.board import build_board
from slr_bench.reports.runs import load_runs
from slr_bench.results.record import Weights
from slr_bench.runs.fusing import fuse_runs


def members(*folders):
    tables = build_board(load_runs(list(map(Path, folders)))).tables
    return {member.name: member for table in tables for row in table.rows for member in row.runs}


def records():
    return {path: json.loads(path.read_bytes())["date"] for path in Path().rglob("result.json")}


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("slr_bench.reports.write_report", lambda folders, out: out, raising=False)


def test_an_experiment_of_ones_own_and_its_evaluation(tiny, small_table, tmp_path, capsys):
    (tmp_path / "my conf/experiment").mkdir(parents=True)
    (tmp_path / "my conf/experiment/mine.yaml").write_text("# @package _global_\nseed: 5\n")
    output = f"output={tmp_path / 'a, b'}"
    (trained,) = slr_bench.train(*tiny, "--config-dir", str(tmp_path / "my conf"), "experiment=mine", output)
    slr_bench.evaluate(trained, f"dataset.root={small_table}", "sampler.views=2", "output=scored")
    before, found = records(), members("a, b", "scored")
    assert len(found) == len(before) == 2
    for member in found.values():
        assert member.command_notes == ["ROOT is the dataset's folder or table."]
        words = shlex.split(member.command)[1:]
        assert run(words) == 2
        assert "ROOT stands for the dataset's folder" in capsys.readouterr().err
        assert run([word.replace("=ROOT", f"={small_table}") for word in words]) == 0
    assert records() == before
    assert not [path for path in before if str(tmp_path) in path.read_text()]


def test_a_fusion_whose_parts_were_moved_apart(runs):
    parts = [runs.scored("a"), runs.scored("b")]
    (fusion,) = fuse_runs(parts, output=Path("fused"), name="both of them")
    shutil.move(parts[0], "-renamed")
    command = members(".")[fusion.record.name].command
    assert command == f"slr-bench fuse ./-renamed runs/{parts[1].name} --name 'both of them' --out fused"
    before = set(records())
    assert run(shlex.split(command)[1:]) == 0
    assert set(records()) == before
    assert (
        members("fused")[fusion.record.name].command_notes[0]
        == f"PART_1 is the folder of a part, {parts[0].name}."
    )


def test_places_outside_the_working_folder_are_explained_and_never_taken_as_typed(
    runs, tmp_path, monkeypatch, capsys
):
    weights = Weights(name="signs.pth", sha256="0", mean=(0, 0, 0), std=(1, 1, 1))
    runs.add(range(9), command="slr-bench train model.weights=WEIGHTS", weights=weights)
    (tmp_path / "other").mkdir()
    monkeypatch.chdir(tmp_path / "other")
    (member,) = members(runs.folder).values()
    assert member.command == "slr-bench train model.weights=WEIGHTS output=OUTPUT"
    assert member.command_notes == [
        "WEIGHTS is the checkpoint or run that training began from, signs.pth.",
        "OUTPUT is the folder that holds this run's folder.",
    ]
    assert run(["train", "output=OUTPUT"]) == run(["fuse", str(runs.folder), "--out", "OUTPUT"]) == 2
    assert capsys.readouterr().err.count("OUTPUT stands for") == 2


def test_a_notebooks_network_gets_a_call_in_python(runs):
    config = {"model": {"name": "custom", "net": {"_target_": "__main__.Net"}}}
    runs.add(range(9), config=config, command="slr-bench train model=custom model.net._target_=__main__.Net")
    (member,) = members("runs").values()
    assert (
        member.command == 'slr_bench.train("model=custom", "model.net._target_=__main__.Net", "output=runs")'
    )
    assert member.command_notes == ["Call it where Net is defined."]
