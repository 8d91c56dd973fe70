"""The examples in docs/examples, run as a user runs them."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import slr_bench
from slr_bench.cli import run
from slr_bench.pose.keypoints import Keypoints
from slr_bench.pose.readers import write_npz
from slr_bench.results.predictions import read_predictions
from slr_bench.results.record import read_record

EXAMPLES = Path(__file__).parents[2] / "docs/examples"


def write_signs(folder):
    """The right hand goes up, down or sideways."""
    folder.mkdir()
    rng = np.random.default_rng(0)
    body = rng.uniform(0.4, 0.6, (75, 3))
    body[[11, 12], :2] = [(0.7, 0.5), (0.3, 0.5)]
    for signer in "abcdef":
        for sign, way in {"up": (0, -1, 0), "down": (0, 1, 0), "side": (1, 0, 0)}.items():
            for take in range(2):
                rows = int(rng.integers(15, 30))
                points = body + rng.normal(0, 0.004, (rows, 75, 3))
                points[:, 54:] += np.linspace(0, 0.35, rows)[:, None, None] * way
                clip = Keypoints(points.astype(np.float32), np.arange(rows + 1) / 25, 1.0)
                write_npz(folder / f"{signer}_{sign}_{take}.npz", clip)


def test_a_labs_own_package_is_swept_killed_resumed_evaluated_and_exported(lab, tmp_path, capsys):
    source = (EXAMPLES / "mylab/mylab.py").read_text()
    assert len(source.splitlines()) < 100
    lab("mylab.py", source)
    write_signs(tmp_path / "signs")
    data = "dataset=custom dataset._target_=mylab.list_clips dataset.root=signs trainer.batch_size=8"
    own = (
        f"train -m {data} model=custom model.inputs=keypoints model.net._target_=mylab.Gru "
        "loss._target_=mylab.Focal sampler=custom sampler._target_=mylab.Middle sampler.frames=8 "
        "trainer.epochs=20 recipe.lr=0.02 trainer.checkpoint_seconds=0"
    ).split()
    sweep = [*own, "+model.net.width=8,16", "seed=0,1"]

    process = subprocess.Popen([sys.executable, "-P", "-m", "slr_bench", *sweep], start_new_session=True)
    while not (saved := list(tmp_path.glob("runs/*/checkpoint.pt"))):
        assert process.poll() is None
        time.sleep(0.002)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    folder = saved[0].parent
    assert read_record(folder).status == "running"
    assert run(sweep) == 0
    assert run([*own, "+model.net.width=8", "output=calm"]) == 0
    assert (folder / "model.safetensors").read_bytes() == (
        tmp_path / "calm" / folder.name / "model.safetensors"
    ).read_bytes()

    assert run(f"train {data} model=pose_conv trainer.epochs=2".split()) == 0
    assert run("report runs --out report".split()) == 0
    (table,) = json.loads(Path("report/leaderboard.json").read_bytes())["tables"]
    assert sorted((row["model"], row["seeds"]) for row in table["rows"]) == [
        ("mylab.Gru", 2),
        ("mylab.Gru", 2),
        ("pose_conv", 1),
    ]
    record, rows = read_record(folder), read_predictions(folder)
    assert record.metrics["test"].top1 > 0.8
    assert record.cost.gflops > 0

    (again,) = slr_bench.evaluate(folder, "dataset.root=signs", "output=again")
    assert read_predictions(again.folder) == rows
    assert run(["export", str(folder), "--out", "exported"]) == 0

    def predicted(model, *flags):
        capsys.readouterr()
        assert run(["predict", str(model), *(f"signs/{row.id}" for row in rows), "--json", *flags]) == 0
        best = [json.loads(line)["predictions"][0] for line in capsys.readouterr().out.splitlines()]
        return [(guess["label"], pytest.approx(guess["score"], abs=1e-4)) for guess in best]

    expected = [(row.predicted, row.score) for row in rows]
    assert predicted(folder) == expected
    assert predicted(shutil.copytree(folder, tmp_path / "theirs"), "--trust-code") == expected
    lab("mylab.py", "raise SystemExit('an export needs no code')")
    assert predicted("exported") == expected
    Path("clips.csv").write_text(
        "path,label\n" + "".join(f"signs/{r.id},{r.label}\n" for r in rows if r.split == "test")
    )
    (scored,) = slr_bench.evaluate("exported", "dataset=csv", "dataset.root=clips.csv", "output=onnx")
    assert scored.metrics["test"] == record.metrics["test"]


def test_the_notebook_runs_in_a_jupyter_kernel(tmp_path):
    import nbformat
    from nbclient import NotebookClient

    notebook = nbformat.read(EXAMPLES / "tour.ipynb", as_version=4)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output for output in outputs) == 2
    assert any("Changes 16" in output.get("text/html", "") for output in outputs)
    results = slr_bench.load_results(tmp_path / "runs")
    assert sorted(results.model) == ["__main__.Changes", "__main__.Changes", "resnet3d_mini"]
    assert results.test_top1.min() > 0.3  # of four classes
    assert len(slr_bench.load_results(tmp_path / "evaluations")) == 1
