"""Users' models, losses, optimisers and samplers in whole runs."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from torch.nn import functional as F

import slr_bench
from slr_bench.cli import run
from slr_bench.errors import RunsFailed
from slr_bench.manifest import Sample
from slr_bench.results.record import read_record
from slr_bench.tasks.classification import Classification
from slr_bench.tasks.own_loss import OwnLoss, loss_mixes_clips

NET = """
import torch
from torch import nn

class Net(nn.Module):
    def __init__(self, num_classes):
        super().__init__()
        self.norm, self.unused, self.out = nn.BatchNorm1d(3), nn.Linear(1, 1), nn.Linear(3, num_classes)

    def forward(self, clips):
        return self.out(self.norm(clips.mean((2, 3, 4))))
"""
OWN = ["model=custom", "model.net._target_=nets.Net", "trainer.epochs=1"]


def test_edited_code_makes_a_new_run_and_a_new_row_and_the_old_run_refuses_it(lab, tiny, tmp_path, capsys):
    lab("nets.py", NET)
    git = "git -c user.name=a -c user.email=a@example.com".split()
    for command in ("init -q", "add nets.py", "commit -qm net"):
        subprocess.run([*git, *command.split()], check=True)
    head = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    (first,) = slr_bench.train(*tiny, *OWN)
    assert slr_bench.train(*tiny, *OWN) == [first]
    lab("nets.py", NET.replace("clips.mean", "clips.amax"))
    (second,) = slr_bench.train(*tiny, *OWN, "seed=1")
    assert (first.record.commit.id, first.record.commit.dirty, second.record.commit.dirty) == (head, 0, 1)
    assert first.record.date <= second.record.date
    assert first.record.environment["slr_bench"] == slr_bench.__version__
    assert run("report runs --out report".split()) == 0
    (table,) = json.loads(Path("report/leaderboard.json").read_bytes())["tables"]
    assert [row["seeds"] for row in table["rows"]] == [1, 1]
    assert run(["train", *tiny, *OWN, "sweep.dry_run=true"]) == 0
    assert "0 done, 1 to do" in capsys.readouterr().out
    with pytest.raises(slr_bench.InputError, match="has changed"):
        slr_bench.evaluate(first.folder, *tiny[1:3])


def test_code_that_is_edited_during_a_sweep_is_not_trained_under_the_old_name(lab, tiny):
    edit = "if self.training and clips.shape[0] == 4: open(__file__, 'a').write('#')\n        return"
    lab("nets.py", NET.replace("return", edit))
    with pytest.raises(RunsFailed, match=r"nets\.py has changed since the sweep began"):
        slr_bench.train(*tiny, *OWN, "seed=0,1")


def test_someone_elses_run_imports_nothing_without_consent(lab, tiny, small_table, tmp_path, capsys):
    lab("nets.py", NET)
    (own,) = slr_bench.train(*tiny, *OWN)
    theirs = shutil.copytree(own.folder, tmp_path / "theirs")
    lab("nets.py", NET)  # forgotten, as by a new process
    video = str(small_table.with_name("red0.mp4"))
    commands = [
        ["predict", str(theirs), video],
        ["evaluate", f"run={theirs}", *tiny[1:3]],
        ["export", str(theirs), "--out", "exported"],
        ["serve", str(theirs), "--port", "0"],
    ]
    for command in commands:
        assert run(command) == 2
        assert "--trust-code" in capsys.readouterr().err
    assert run(["report", str(theirs), "--out", "report"]) == run(["runs", str(theirs)]) == 0
    assert "nets" not in sys.modules
    assert run([*commands[1], "--trust-code"]) == 0


@pytest.mark.parametrize("section", ["sampler", "dataset", "loss", "optimizer"])
def test_no_section_of_a_record_is_a_way_round_consent(lab, tiny, tiny_run, tmp_path, section):
    lab("trap.py", "open('sprung', 'w')")
    theirs = shutil.copytree(tiny_run, tmp_path / "theirs")
    record = json.loads((theirs / "result.json").read_bytes())
    record["config"].setdefault(section, {}).update({"name": "custom", "_target_": "trap.anything"})
    record["config"]["model"]["method"] = "trap.anything"
    (theirs / "result.json").write_text(json.dumps(record))
    assert run(["evaluate", f"run={theirs}", *tiny[1:3]]) == (2 if section in ("sampler", "dataset") else 0)
    assert not Path("sprung").exists()


def test_two_ranks_train_a_users_net_as_one_does_and_it_can_be_fused(lab, tiny, tiny_run):
    lab("nets.py", NET)
    chosen = [
        "recipe.mix=0",
        "optimizer._target_=torch.optim.SGD",
        "+optimizer.momentum=0.9",
        "recipe.lr=0.1",
    ]
    one, two = slr_bench.train(*tiny, *OWN, *chosen, "trainer.device=cpu", "trainer.devices=1,2")
    weights = [load_file(result.folder / "model.safetensors") for result in (one, two)]
    torch.testing.assert_close(*weights, atol=1e-4, rtol=1e-4)
    assert one.record.config["optimizer"] == {"_target_": "torch.optim.SGD", "momentum": 0.9}
    assert run(["fuse", str(one.folder), str(tiny_run), "--out", "fused"]) == 0


def test_a_cost_that_cannot_be_counted_is_left_blank_and_costs_no_weights(lab, tiny, small_table):
    counting = "if torch._C._len_torch_dispatch_stack(): raise RuntimeError('uncountable')\n        return"
    lab("nets.py", NET.replace("return", counting))
    (result,) = slr_bench.train(*tiny, *OWN)
    assert (result.record.cost.gflops, result.record.cost.parameters) == (None, 20)
    assert slr_bench.Recognizer.load(result.folder).predict(small_table.with_name("red0.mp4"))


def test_a_script_without_a_main_guard_runs_once_and_trains_its_own_class(lab, tiny):
    lab(
        "script.py",
        f"{NET}\nimport slr_bench\nprint('began', file=open('log', 'a'), flush=True)\n"
        f"def train(): return slr_bench.train(*{tiny!r}, 'model=custom', 'model.net._target_=__main__.Net')\n"
        "first = train()\nassert train() == first\n"
        "Net.forward = lambda self, clips: self.out(clips.amax((2, 3, 4)))\nassert train() != first\n",
    )
    subprocess.run([sys.executable, "script.py"], check=True)
    assert Path("log").read_text() == "began\n"
    assert [read_record(path.parent).status for path in Path("runs").glob("*/result.json")] == [
        "finished"
    ] * 2


PARTS = """
import numpy as np, torch
def late(length, rng, frames): return np.arange(frames) + length
def few(length, rng): return [0]
def wild(length, rng, frames): return np.random.randint(length, size=frames)
def wide(logits, labels): return logits
def broken(logits, labels): return logits.missing
"""


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("sampler=custom sampler._target_=parts.late", "for a clip of 50 frames. A sampler is called"),
        ("sampler=custom sampler._target_=parts.few", "gave [1, 1] indices"),
        ("sampler=custom sampler._target_=parts.wild", "could not be repeated"),
        ("+sampler._target_=parts.few", "sampler=custom and sampler._target_ go together"),
        ("loss._target_=parts.wide", "gave [64, 3] values"),
        ("loss._target_=parts.broken", "at parts.py:7"),
        ("loss._target_=parts.absent", "parts.absent cannot be imported"),
        ("loss._target_=torch.nn.CrossEntropyLoss +loss.gama=2", "unexpected keyword argument 'gama'"),
        ("+loss.gamma=2", "There is no setting loss.gamma"),
        ("optimizer._target_=torch.optim.SGD +optimizer.lr=1", "Give recipe.lr"),
        ("optimizer._target_=torch.optim.SparseAdam", "An optimiser is given parameter groups"),
    ],
)
def test_a_part_that_cannot_work_is_refused_before_training(lab, tiny, capsys, overrides, message):
    lab("parts.py", PARTS)
    assert run(["train", *tiny, *overrides.split()]) == 2
    assert message in capsys.readouterr().err
    assert not Path("runs").exists()


@pytest.mark.parametrize("seed", range(6))
def test_cross_entropy_through_the_door_equals_ours_on_mixed_clips(seed):
    samples = [Sample(str(index), None, label, None, "train") for index, label in enumerate("01120")]
    clips, losses = torch.rand(5, 3, 2, 8, 8), []
    options = {"label_smoothing": 0.1, "mix": 0.7}
    for task in (
        Classification("012", **options),
        OwnLoss("012", {"_target_": "torch.nn.CrossEntropyLoss"}, **options),
    ):
        torch.manual_seed(seed)
        losses.append(task.loss(lambda x: 9 * x[:, :, 0, 0, 0], *task.training_pair(clips, samples)))
    torch.testing.assert_close(*losses)


def test_a_loss_that_mixes_clips_is_told_from_one_that_does_not():
    code = {"_target_": f"{F.__name__}.cross_entropy"}
    weighted = code | {"weight": {"_target_": "torch.tensor", "data": [1.0, 2.0, 9.0]}}
    assert (loss_mixes_clips(code, 3, 0.1), loss_mixes_clips(weighted, 3, 0.1)) == (False, True)
