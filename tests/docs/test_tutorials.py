"""The tutorials' own commands, on generated keypoints in place of videos, for one seed and few epochs."""

import json
import re
import shlex
import signal
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
from werkzeug.serving import BaseWSGIServer
from werkzeug.test import Client

import slr_bench
from slr_bench.cli import run
from slr_bench.pose.keypoints import Keypoints
from slr_bench.pose.readers import write_npz

ROOT = Path(__file__).parents[2]
WAYS = {"up": (0, -1, 0), "side": (1, 0, 0)}


@pytest.fixture(autouse=True)
def working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    # Drawing would take most of the time, and has its own tests.
    monkeypatch.setattr("slr_bench.audit.pictures.save_figure", lambda *_: None)
    monkeypatch.setattr(
        "slr_bench.reports.writing.write_figures", lambda board, _: {table.id: [] for table in board.tables}
    )
    yield
    sys.modules.pop("mylab", None)


def write_sign(path, sign, take):
    """The right hand moves in the sign's direction."""
    body = np.random.default_rng(0).uniform(0.4, 0.6, (75, 3))
    body[[11, 12], :2] = [(0.7, 0.5), (0.3, 0.5)]
    points = body + np.random.default_rng(take).normal(0, 0.004, (15, 75, 3))
    points[:, 54:] += np.linspace(0, 0.35, 15)[:, None, None] * WAYS[sign]
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    write_npz(path, Keypoints(points.astype(np.float32), np.arange(16) / 25, 1.0))


def blocks(tutorial, language):
    page = (ROOT / f"docs/tutorial-{tutorial}.md").read_text(encoding="utf-8")
    return "".join(re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL))


def follow(tutorial, capsys, **added):
    """Run each command with the arguments `added` for it, and return what the last of each kind printed."""
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    printed = {}
    for line in blocks(tutorial, "sh").replace("\\\n", "").splitlines():
        if installed := re.fullmatch(r"pip install '\.\[(.+)\]'", line):
            assert set(installed[1].split(",")) <= set(extras)
            continue
        if "runs/NAME" in line:
            line = line.replace("runs/NAME", re.search(r"runs/\S+", printed["runs"])[0])
        line = line.replace("seed=0,1,2", "seed=0").replace(".mp4", ".npz")
        program, command, *arguments = shlex.split(line)
        assert program == "slr-bench"
        assert run([command, *arguments, *added.get(command, "").split()]) == 0, line
        printed[command] = capsys.readouterr().out
    return printed


def ranked_models():
    (table,) = json.loads(Path("report/leaderboard.json").read_bytes())["tables"]
    return sorted(row["model"] for row in table["rows"])


def test_reproducing_a_table_and_then_benchmarking_your_own_model(capsys):
    glosses = []
    for sign in WAYS:
        clips = []
        for take, split in enumerate(["train", "train", "val", "test"], 10 * len(glosses)):
            write_sign(f"points/{take:05}.npz", sign, take)
            clips.append({"video_id": take, "split": split, "frame_start": 1, "frame_end": -1})
        glosses.append({"gloss": sign, "instances": clips})
    Path("data/wlasl").mkdir(parents=True)
    Path("data/wlasl/WLASL_v0.3.json").write_text(json.dumps(glosses))  # so download only verifies it
    added = {"inspect": "dataset.keypoints=points", "train": "dataset.keypoints=points trainer.epochs=1"}

    follow("reproduce", capsys, **added)
    assert ranked_models() == ["pose_conv"]
    assert Path("report/paper.tex").exists()

    Path("mylab.py").write_text(blocks("own-model", "python"))
    printed = follow("own-model", capsys, **added)
    tuned = slr_bench.load_results("tuning")
    assert tuned.val_top1.notna().sum() == 2
    assert tuned.test_top1.isna().all()
    assert "mylab.Gru" in printed["compare"]
    assert ranked_models() == ["mylab.Gru", "pose_conv"]


def test_recognising_your_own_signs(capsys, monkeypatch):
    for place, sign in enumerate(WAYS):
        for take in range(10):
            write_sign(f"my_signs/{sign}/{take}.npz", sign, 10 * place + take)
    write_sign("clip.npz", "up", 99)
    pages = []
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def open_the_page(server):
        pages.append(Client(server.app).get("/").status_code)
        server.server_close()

    monkeypatch.setattr(BaseWSGIServer, "serve_forever", open_the_page)

    printed = follow("own-signs", capsys, train="trainer.epochs=10", predict="--json", serve="--port 0")
    assert json.loads(printed["predict"])["predictions"][0]["label"] == "up"
    assert pages == [200]
