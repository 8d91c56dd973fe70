import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from slr_bench.cli import run as command
from slr_bench.errors import InputError
from slr_bench.reports.frame import load_results

RELEASED = Path(__file__).parent / "released_run"


@pytest.fixture
def folder(runs, monkeypatch):
    """Runs in every state, in folders that are not named after them."""
    monkeypatch.chdir(runs.folder.parent)

    def add(place, right, lr=0.1, **fields):
        config = {"recipe": {"name": "strong", "lr": lr}}
        runs.add(range(right), config=config, **fields).rename(runs.folder / place)

    add("second", 129, lr=0.2, date="2026-03-02T10:00:59+00:00", label="жест\x1b[2J", display_name="Ours")
    add("first", 258, seed=1, date="2026-03-01T09:30:00+00:00", label="base", cost=runs.cost(gflops=0))
    add("tuning", 0, seed=2, date="2026-03-03T00:00:00+00:00", manifest=runs.manifest(test=()), val=30)
    add("torn", 9, seed=3)
    (runs.folder / "torn" / "result.json").write_bytes(b"")
    return runs.folder


def cells(text):
    return {Path(line.split()[0]).name: re.split(r"\s{2,}", line)[1:] for line in text.splitlines()[1:]}


def test_the_list_has_each_runs_state_and_what_differs(folder, capsys):
    assert command(["runs"]) == 0
    lines = cells(capsys.readouterr().out)
    assert list(lines) == ["first", "second", "tuning", "torn"]
    assert lines["first"][:6] == ["base", "2026-03-01 09:30", "finished", "50.0%", "100.0%", "net 16 × 2"]
    assert (lines["second"][0], lines["second"][5]) == ("жест [2J", "Ours 16 × 2")
    assert {"recipe.lr=0.2", "seed=0"} <= set(lines["second"][6].split())
    assert lines["tuning"][2:5] == ["finished", "75.0%", "–"]
    assert (lines["torn"][2], "result.json is damaged" in lines["torn"][6]) == ("damaged", True)


def test_a_label_narrows_the_list(folder, capsys):
    shutil.rmtree(folder / "torn")
    assert command(["runs", str(folder), "--label", "base"]) == 0
    assert list(cells(capsys.readouterr().out)) == ["first"]
    assert command(["runs", "--label", "other"]) == 2


def test_an_old_run_is_listed_without_the_slow_libraries():
    blocked = dict.fromkeys(["torch", "matplotlib", "scipy", "pandas"])
    script = f"import sys; sys.modules.update({blocked}); from slr_bench.cli import main; main()"
    said = subprocess.run([sys.executable, "-c", script, "runs", RELEASED], check=True, capture_output=True)
    line = cells(said.stdout.decode())["released_run"]
    assert (line[:3], line[5].split()[0]) == (["–", "–", "finished"], "resnet3d_mini")


def test_the_frame_has_a_row_for_each_run(folder, runs):
    shutil.copytree(folder / "first", folder / "z copy")
    runs.add_sentences("ctc", 0, model="glosser").rename(folder / "sentences")
    frame = load_results(str(folder), folder / "first", RELEASED)
    frame.index = [Path(place).name for place in frame.folder]
    assert sorted(frame.index) == ["first", "released_run", "second", "sentences", "torn", "tuning"]
    second = frame.loc["second"]
    assert list(second[["display_name", "seed", "test_top1", "val_top1", "recipe.lr"]]) == [
        "Ours",
        0,
        0.5,
        0.5,
        0.2,
    ]
    assert (second["model.name"], second.gflops, second.date.day, second.test_count) == ("net", 48, 2, 258)
    assert (frame.status["torn"], frame.test_wer["sentences"]) == ("damaged", 0)
    assert frame.test_top1.isna()["tuning"]
    assert frame.gflops.isna()["first"]
    assert frame.groupby("model").test_top1.mean()["net"] == 0.75


def test_the_frame_has_its_main_columns_whatever_the_runs(runs, tmp_path):
    with pytest.raises(InputError, match=r"No result\.json under"):
        load_results(tmp_path)
    runs.add([], status="failed", manifest=runs.manifest(test=(), val=()), error="out of memory")
    frame = load_results(runs.folder)
    assert (frame.test_top1.dtype, frame.seed.dtype, frame.error[0]) == (float, int, "out of memory")
