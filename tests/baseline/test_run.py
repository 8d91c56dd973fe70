import csv
import shutil

import numpy as np
import pytest

from slr_bench import load_manifest, read_video
from slr_bench.adapters import synthetic, synthetic_gloves
from slr_bench.baseline.tracking import TrackStore
from slr_bench.cli import run as command
from slr_bench.cli.composing import compose
from slr_bench.errors import InputError
from slr_bench.results.record import read_record
from slr_bench.results.scores import read_scores
from slr_bench.runs.hmm import HiddenMarkov, checked_options
from slr_bench.storage import cache_dir
from slr_bench.video.writing import write_video

pytestmark = pytest.mark.xdist_group("hmm run")


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def tracked_here(name, root, gloves):
    """Fill the cache in this process, which saves starting the workers."""
    manifest = load_manifest(name, root)
    for sample in manifest.samples:
        TrackStore(cache_dir("tracks"), gloves).open(sample)
    return manifest


@pytest.fixture(scope="module")
def run(tmp_path_factory, gloves):
    """Six of the gloved signers, and one test clip that shows nobody."""
    clips = synthetic.render_once("few_gloves", ["train"] * 4 + ["val", "test"], synthetic_gloves._signs)
    clips = shutil.copytree(clips.parent, tmp_path_factory.mktemp("gloves") / "data") / clips.name
    write_video(clips.with_name("nobody.mp4"), np.zeros((5, 64, 64, 3), np.uint8), fps=25)
    text = clips.read_text() + "nobody.mp4,head-wave-point,avatar05,test\n"
    clips.write_text(text.replace(",head-arc-open,", ",=$\\head$ жест,"), encoding="utf-8")
    tracked_here("csv", clips, gloves)
    out = tmp_path_factory.mktemp("runs")
    assert command(["train", "dataset=csv", f"dataset.root={clips}", "model=hmm_gmm", f"output={out}"]) == 0
    return next(out.glob("csv-hmm_gmm-*"))


def test_an_unseen_signer_is_recognised_and_an_empty_clip_counts_against_it(run):
    record = read_record(run)
    assert (record.status, record.metrics["test"].count) == ("finished", 17)
    assert 13 / 17 <= record.metrics["test"].top1 <= 16 / 17
    assert np.exp(list(read_scores(run).values())).sum(1) == pytest.approx(np.ones(33), abs=1e-5)


def test_the_ablation_agrees_with_the_record_and_every_part_matters(run):
    rows = {(row["parts"], row["split"]): float(row["top1"]) for row in table(run / "ablation.csv")}
    assert len(rows) == 14
    for split, metrics in read_record(run).metrics.items():
        whole = rows.pop(("position+movement+handshape", split))
        assert whole == pytest.approx(metrics.top1, abs=1e-6)
        assert max(top1 for (_, own), top1 in rows.items() if own == split) < whole


def test_the_run_shows_what_was_tracked(run):
    rows = table(run / "tracking.csv")
    assert {row["label"] for row in rows if row["hands"] == "2"} == {
        "-".join(sign) for sign in synthetic_gloves.SIGNS if sign.left
    }
    assert [row["id"] for row in rows if row["head_found"] == "false"] == ["nobody.mp4"]
    assert "'=$\\head$ жест" in {row["label"] for row in rows}
    assert {path.stem for path in run.glob("*.png")} == {"positions", "trajectories", "movement", "overlays"}
    overlay = read_video(run / "overlay-1.mp4").astype(int)
    assert (overlay[..., :2].min(3) - overlay[..., 2] > 90).any((1, 2)).all()  # yellow in every frame


def test_data_without_gloves_is_refused(small_table, gloves):
    settings, manifest = compose(["model=hmm_gmm"])[0].settings(), tracked_here("csv", small_table, gloves)
    with pytest.raises(InputError, match=r"found in 0 of 24.*choose another model"):
        HiddenMarkov.inputs_of(settings, manifest).prepare(manifest.samples)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"parts": []}, "at least one part"),
        ({"parts": ["speed"]}, "model.options.parts.0 cannot be 'speed'"),
        ({"states": 0}, "model.options.states cannot be 0"),
        ({"colour": "red"}, "no setting model.options.colour"),
        ({"left": {"hue": [10, 400], "saturation": 0.5}}, "model.options.left.hue.1 cannot be 400"),
    ],
)
def test_wrong_options_are_named(change, message, defaults):
    with pytest.raises(InputError, match=message):
        checked_options(defaults | change)


def test_the_papers_experiment_includes_its_baseline():
    configs = [job.config for job in compose(["experiment=lsa64_paper", "dataset.fold=7"])]
    assert [config["model"]["name"] for config in configs] == ["hmm_gmm", "mvit_v2_s"]
