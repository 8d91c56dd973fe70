import json
import shlex
import shutil
import subprocess
import sys
import tomllib
from functools import cache
from itertools import product
from pathlib import Path

import pytest

from slr_bench.cli import COMMANDS, run
from slr_bench.cli.composing import compose
from slr_bench.cli.overrides import shareable_command
from slr_bench.config.settings import Settings
from slr_bench.data.restoring import preprocessing_for
from slr_bench.manifest import Manifest
from slr_bench.results.record import read_record
from slr_bench.runs.planning import identity

ROOT = Path(__file__).parents[2]


def choices(group):
    return sorted(path.stem for path in (ROOT / "conf" / group).glob("*.yaml"))


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("dataset.root=/no/such/folder", "/no/such/folder does not exist. Set dataset.root"),
        ("dataset=wlasl100 dataset.root=.", "WLASL_v0.3.json"),
        ("dataset=slovo dataset.root=null", "Give dataset.root="),
        ("dataset=wlasl", "There is no dataset 'wlasl'. Choose from: "),
        ("sampler.frame=8", "Did you mean sampler.frames?"),
        ("+sampler.frame=8", "There is no setting sampler.frame."),
        ("modle=swin3d_t", "Did you mean model?"),
        ("sampler.frames=0", "sampler.frames cannot be 0"),
        ("sampler.frames=many", "sampler.frames cannot be 'many'"),
        ("-m sampler.frames=4,500", "cannot take sampler.frames=500"),
        ("sampler.frames=4,8", "Add -m"),
        ("sampler.interval=null", "interval"),
        ("model.weights=absent.pth", "neither a file nor a folder"),
        ("trainer.devices=5", "leaves some devices without a clip"),
        ("sweep.halving=true dataset.protocol=trainval", "chooses on validation"),
        ("experiment=slovo_to_wlasl", "'SLOVO_RUN' are neither a file nor a folder. Set model.weights"),
        ("model.net._target_=torch.nn.Flatten", "Add model=custom"),
        ("model=custom", "Add model.net._target_=... to the command"),
        ("trainer.patience=2 dataset.protocol=trainval", "chooses on validation"),
        ("frames", "is not KEY=VALUE"),
    ],
)
def test_bad_input_gets_a_short_remedy_before_any_training(
    tiny, tmp_path, monkeypatch, capsys, overrides, message
):
    monkeypatch.chdir(tmp_path)
    assert run(["train", *tiny, *overrides.split()]) == 2
    error = capsys.readouterr().err
    assert message in error
    assert len(error.splitlines()) <= 3
    assert not any(tmp_path.iterdir())


def test_every_choice_in_conf_gives_valid_settings():
    own = ["++model.net._target_=torch.nn.Flatten", "transform.size=224"]
    datasets = [name for name in choices("dataset") if name != "custom"]
    models = [f"model={','.join(choices('model'))}", *own]
    jobs = zip(choices("model"), compose(["-m", *models]), strict=True)
    pixels = [name for name, job in jobs if job.config["model"]["inputs"] == "pixels"]
    sweeps = [
        [f"dataset={','.join(datasets)}"],
        models,
        [f"model={','.join(pixels)}", "recipe=slovo_paper", *own],
        ["sampler=strided,uniform", "recipe=strong,slovo_paper"],
        [f"task={','.join(choices('task'))}", "model=pose_conv,pose_transformer,mvit_v2_s"],
    ]
    for job in (job for sweep in sweeps for job in compose(["-m", *sweep])):
        settings = Settings(**job.config)
        preprocessing_for(settings, 25).augmenter(settings.recipe, 0)
        assert settings.trainer.epochs == settings.recipe.epochs


def test_a_users_net_shares_a_sweep_with_ours_and_keypoints_bring_their_recipe():
    net = "model.inputs=keypoints model.net._target_=lab.Gru +model.net.width=8 recipe.points.rotate=5"
    own, ours = compose(["-m", "model=custom,pose_conv", *net.split()])
    assert own.settings().model.net == {"_target_": "lab.Gru", "width": 8}
    assert ours.settings() == compose(["model=pose_conv", "recipe.points.rotate=5"])[0].settings()
    assert own.settings().model_dump(exclude={"model"}) == ours.settings().model_dump(exclude={"model"})
    assert not any("net" in word for word in ours.overrides)


def test_a_released_runs_settings_keep_their_digest():
    """Or an upgrade would rename finished runs, and a repeated sweep would train them again."""
    released = read_record(ROOT / "tests/reports/released_run")
    overrides = shlex.split(released.command)[2:]
    manifest = Manifest("synthetic", (), (), 25.0, "official")
    settings = compose(overrides)[0].settings()
    assert identity(settings, preprocessing_for(settings, 25), manifest) == released.config


@cache
def sweep_of(*overrides):
    return [Settings(**job.config) for job in compose(overrides)]


def test_slovo_grid_is_the_papers_36_runs():
    jobs = sweep_of("experiment=slovo_grid")
    assert sorted((job.model.name, job.sampler.frames, job.sampler.interval) for job in jobs) == list(
        product(["i3d_r50_nonlocal", "mvit_v2_s", "swin3d_l"], [16, 32, 48], [1, 2, 3, 4])
    )
    for job in jobs:
        assert (job.dataset.name, job.dataset.protocol, job.recipe.name) == (
            "slovo",
            "trainval",
            "slovo_paper",
        )
        assert (job.trainer.epochs, job.model.weights, job.transform.framing) == (120, "kinetics400", "pad")
        assert (job.transform.size, round(job.transform.size * job.transform.margin)) == (224, 300)
        assert job.recipe.schedule == ("constant" if job.model.name == "mvit_v2_s" else "cosine")


@pytest.fixture(scope="module")
def roots(small_table, tmp_path_factory):
    """A few clips in each published dataset's own layout."""
    root, videos = tmp_path_factory.mktemp("layouts"), sorted(small_table.parent.glob("*.mp4"))

    def place(index, name):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(videos[index], root / name)

    rows, glosses = ["attachment_id\ttext\tuser_id\theight\twidth\tlength\ttrain"], {"book": [], "drink": []}
    for index, (label, signer) in enumerate(product((1, 2), range(1, 11))):
        place(index, f"lsa64/all_cut/{label:03}_{signer:03}_001.mp4")
        place(index, f"slovo/{'train' if signer < 9 else 'test'}/v{index}.mp4")
        length = 12 + int(videos[index].stem[-1])
        rows.append(f"v{index}\t{'АБ'[label - 1]}\tu{signer}\t48\t64\t{length}.0\t{signer < 9}")
        place(index, f"wlasl100/videos/{index:05}.mp4")
        split = {9: "val", 10: "test"}.get(signer, "train")
        place(index, path := f"include50/Things/{label}. {list(glosses)[label - 1]}/MVI_{index:04}.mp4")
        with (root / "include50" / f"include50_{split}.txt").open("a") as listed:
            print(path.partition("/")[2], file=listed)
        clip = {"video_id": f"{index:05}", "signer_id": signer, "split": split, "url": str(index), "fps": 25}
        glosses[list(glosses)[label - 1]].append({**clip, "frame_start": 1, "frame_end": -1})
    (root / "slovo" / "annotations.csv").write_text("\n".join(rows), encoding="utf-8")
    entries = [{"gloss": gloss, "instances": clips} for gloss, clips in glosses.items()]
    (root / "wlasl100" / "WLASL_v0.3.json").write_text(json.dumps(entries))
    return root


@pytest.mark.parametrize("experiment", choices("experiment"))
def test_every_ready_sweep_composes_and_trains_one_job(experiment, roots, tiny, tmp_path):
    weights = "none"
    if experiment == "slovo_to_wlasl":
        assert (
            run(
                [
                    "train",
                    *tiny,
                    "dataset=slovo",
                    f"dataset.root={roots / 'slovo'}",
                    f"output={tmp_path / 'first'}",
                ]
            )
            == 0
        )
        (weights,) = tmp_path.glob("first/slovo-*")
    chosen = [f"experiment={experiment}", f"model.weights={weights}"]
    jobs = sweep_of(*(chosen[:1] if weights == "none" else chosen))
    assert len({job.model_dump_json() for job in jobs}) == len(jobs) > 1
    name = jobs[0].dataset.name
    root = [] if name == "synthetic" else [f"dataset.root={roots / name}"]
    one = [
        "model=resnet3d_mini",
        "sampler.interval=2",
        "dataset.fold=0",
        "seed=0",
        f"trainer.probe={weights != 'none'}",
    ]
    assert run(["train", *chosen, *root, *tiny[2:], *one, "trainer.epochs=1"]) == 0
    (folder,) = tmp_path.glob(f"runs/{name}-*")
    assert read_record(folder).status == "finished"


def test_a_records_command_has_no_paths_and_keeps_text_as_text():
    overrides = [
        "dataset.root='/home/a b'",
        "output=/x",
        "model.weights='none'",
        "sweep.halving=true",
        "recipe.name='$(x)'",
    ]
    assert shareable_command("train", overrides) == (
        "slr-bench train dataset.root=ROOT model.weights=none 'recipe.name='\"'\"'$(x)'\"'\"''"
    )


def test_inspect_cache_submit_and_report_work_together(tiny, small_table, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("SLR_BENCH_CACHE", str(tmp_path / "cache"))
    assert run(["inspect", *tiny]) == 0
    assert {"audit.json", "contact_sheet.png"} <= {path.name for path in (tmp_path / "runs").iterdir()}
    assert run(["cache", "--show"]) == 0
    assert "25 clips" in capsys.readouterr().out
    assert run(["cache", "--clear"]) == 0
    assert "empty" in capsys.readouterr().out
    tests = [line.split(",")[0] for line in small_table.read_text().splitlines() if line.endswith("test")]
    (tmp_path / "theirs.csv").write_text("\n".join(["id,predicted", *(f"{name},red" for name in tests)]))
    assert run(["submit", f"predictions={tmp_path / 'theirs.csv'}", "name=always red", *tiny]) == 0
    assert run(["report", str(tmp_path / "runs"), "--out", str(tmp_path / "report")]) == 0
    assert "42.9" in (tmp_path / "report" / "leaderboard.md").read_text()


def test_help_imports_nothing_heavy_and_every_command_has_its_own():
    code = "import sys, slr_bench.cli as c; c.run(['-h']); assert not {'numpy', 'hydra'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
    for name in COMMANDS:
        try:
            code = run([name, "--help"])
        except SystemExit as answered:
            code = answered.code
        assert code == 0


def test_the_package_list_matches_the_tree():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = {".".join(path.parent.relative_to(ROOT).parts) for path in ROOT.glob("slr_bench/**/__init__.py")}
    assert set(listed) == found | {"slr_bench.conf"}


def test_a_built_wheel_holds_every_file_and_trains_outside_the_checkout(tiny, tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for name in ("slr_bench", "conf"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    wanted = {path.relative_to(source).as_posix() for path in source.rglob("*") if path.is_file()}
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    install = "-m pip install --quiet --no-deps --no-build-isolation --no-compile --target".split()
    subprocess.run([sys.executable, *install, site, source], check=True)
    installed = {path.relative_to(site).as_posix() for path in site.glob("slr_bench/**/*") if path.is_file()}
    assert installed == {name if name.startswith("slr_bench") else f"slr_bench/{name}" for name in wanted}
    code = f"import slr_bench.cli as c; assert c.__file__.startswith({str(site)!r}); c.main()"
    subprocess.run([sys.executable, "-c", code, "train", *tiny], cwd=site, check=True)
    assert any(tmp_path.glob("runs/reports/*/leaderboard.html"))
