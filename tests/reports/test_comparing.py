import json

import numpy as np
import pytest
from scipy.stats import bootstrap, norm
from statsmodels.stats.contingency_tables import mcnemar

from slr_bench.cli import run
from slr_bench.reports.stats.clips import Clips
from slr_bench.reports.stats.counts import error_rate
from slr_bench.reports.stats.pairs import paired_gaps
from slr_bench.reports.stats.signs import Accuracy
from slr_bench.results.predictions import SentencePrediction, read_columns
from slr_bench.results.word_errors import error_counts


@pytest.fixture
def compare(capsys):
    def compare(*arguments):
        assert run(["compare", *map(str, arguments), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return compare


@pytest.mark.parametrize(("first", "second"), [(30, 12), (0, 6), (0, 0)])
def test_two_runs_get_bonett_and_prices_interval_and_mcnemars_test(runs, compare, first, second):
    found = compare(runs.add(range(100 + first)), runs.add([*range(100), *range(200, 200 + second)], seed=1))
    ours, theirs = (first + 1) / 260, (second + 1) / 260
    half = norm.ppf(0.975) * np.sqrt((ours + theirs - (ours - theirs) ** 2) / 260)
    expected = (first - second) / 258, ours - theirs - half, ours - theirs + half
    assert (found["difference"], found["low"], found["high"]) == pytest.approx(expected, abs=1e-7)
    assert found["p_clips"] == pytest.approx(mcnemar([[0, first], [second, 0]]).pvalue, abs=1e-7)
    assert [(int(clip["id"]), clip["better"]) for clip in found["disagreements"]] == [
        *((n, "first") for n in range(100, 100 + first)),
        *((n, "second") for n in range(200, 200 + second)),
    ]
    assert all(clip[clip["better"]] == [clip["label"]] for clip in found["disagreements"])


@pytest.mark.parametrize(("seeds", "luck"), [(1, 0), (3, 0), (3, 0.1), (3, 0.3)])
def test_the_interval_covers_a_true_gap(seeds, luck):
    rng, ids, covered = np.random.default_rng(0), np.tile(np.arange(258), seeds), []
    truth = np.subtract(*norm.cdf(np.array([0.7, 0.4]) / np.sqrt(2 + luck**2)))
    for _ in range(600):
        skill = np.array([0.7, 0.4])[:, None, None] + luck * rng.normal(size=(2, seeds, 1))
        hits = skill + rng.normal(size=258) + rng.normal(size=(2, seeds, 258)) > 0
        clips = (Clips(*[ids] * 5, 2 - own.ravel(), ids) for own in hits)
        gaps = paired_gaps(Accuracy().spread(own, np.arange(seeds).repeat(258), []) for own in clips)
        covered.append(gaps.low[0, 1] <= truth <= gaps.high[0, 1])
    print(np.mean(covered))
    assert 0.92 < np.mean(covered) < 0.995


def test_sentences_get_scipys_paired_bootstrap(runs, compare):
    manifest = runs.sentences(200, per_video=1)
    folders = [runs.add_sentences("ctc", rate, manifest=manifest, model=str(rate)) for rate in (0.3, 0.2)]
    columns = [read_columns(folder, SentencePrediction) for folder in folders]
    a, b = (error_counts(c["label"], c["predicted"])[np.array(c["split"]) == "test"] for c in columns)

    def gap(drawn, axis):
        return error_rate(a[drawn].sum(-2)) - error_rate(b[drawn].sum(-2))

    expected = bootstrap(
        [np.arange(200)], gap, method="percentile", rng=0, n_resamples=2000
    ).confidence_interval
    found = compare(*folders)
    assert found["difference"] == pytest.approx(gap(np.arange(200), 0))
    assert (found["low"], found["high"]) == pytest.approx(expected, abs=0.004)
    worse = sum(clip["better"] == "second" for clip in found["disagreements"])
    assert worse == np.sum(error_rate(a) > error_rate(b))


def test_folders_of_seeds_and_folds(runs, tmp_path, capsys):
    for model, right in ("a", range(90)), ("b", range(60)):
        runs.folder = tmp_path / model
        for seed, fold in np.ndindex(2, 3):
            runs.add(right, model=model, seed=seed, manifest=runs.fold(fold))
    assert run(["compare", str(tmp_path / "b"), str(tmp_path / "a")]) == 0
    out = capsys.readouterr().out
    assert "interval: −25.0 (" in out
    assert "A does better on 0 clips, and B on 30." in out
    assert [line.split()[0] for line in out.splitlines()[-30:]] == [f"{n:05}" for n in range(60, 90)]


def test_what_cannot_be_paired_is_refused_and_the_remedy_works(runs, compare, capsys):
    whole, part = runs.add(range(50)), runs.add(range(40), manifest=runs.manifest(test=range(100)), model="b")
    failed = runs.add([], status="failed", seed=3)
    for other, message in (part, "add --shared-clips"), (failed, "its status is failed"):
        assert run(["compare", str(whole), str(other)]) == 2
        assert message in capsys.readouterr().err
    found = compare(whole, part, "--shared-clips")
    assert (found["clips"], found["difference"]) == (100, pytest.approx(0.1))
    (failed / "result.json").unlink()
    assert run(["compare", str(whole), str(runs.folder)]) == 2
    assert "holds 2 settings" in capsys.readouterr().err
