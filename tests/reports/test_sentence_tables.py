import csv
import json
import shutil
from dataclasses import replace
from itertools import product

import jiwer
import numpy as np
import pytest
import sacrebleu

from slr_bench.reports.render.charts import curves_chart, pareto_front
from slr_bench.reports.render.sheets import examples_sheet
from slr_bench.reports.render.terminal import print_board
from slr_bench.reports.stats.counts import bleu, chrf, error_rate, ngram_counts
from slr_bench.reports.stats.resampling import bootstrap, swapped_p
from slr_bench.results.record import read_record
from slr_bench.results.sentences import read_sentences
from slr_bench.results.word_errors import error_counts


def rows_of(folder, split="test"):
    return [row for row in read_sentences(folder) if row.split == split]


def wer_of(rows):
    return jiwer.wer([row.label for row in rows], [row.predicted for row in rows])


def test_the_formulas_are_jiwers_and_sacrebleus_on_tiny_and_empty_outputs_too():
    rng, words = np.random.default_rng(0), ["a", "The", "the", "cat,", "sat.", "дом", "it's"]
    for size in [1] * 40 + [2, 3, 9] * 8:
        references, outputs = (
            [" ".join(rng.choice(words, rng.integers(fewest, 8))) for _ in range(size)] for fewest in (1, 0)
        )
        assert error_rate(error_counts(references, outputs).sum(0)) == jiwer.wer(references, outputs)
        counts = ngram_counts(references, outputs).sum(0)
        for order in (1, 2, 3, 4):
            expected = sacrebleu.BLEU(max_ngram_order=order).corpus_score(outputs, [references]).score
            assert 100 * bleu(counts, order) == pytest.approx(expected)
        assert 100 * chrf(counts) == pytest.approx(sacrebleu.corpus_chrf(outputs, [references]).score)


def simulated(rng, videos, seeds=1, luck=0.0):
    """Counts [videos, seeds, 4] of a model whose true WER is 0.3. Videos differ in length and difficulty."""
    tokens = rng.integers(20, 120, (videos, 1))
    errors = rng.binomial(tokens, np.clip(rng.beta(6, 14, (videos, 1)) + rng.normal(0, luck, seeds), 0, 1))
    return np.stack([errors, 0 * errors, 0 * errors, tokens - errors], -1).astype(float)


@pytest.mark.parametrize(("videos", "seeds", "luck"), [(5, 1, 0), (30, 1, 0), (30, 3, 0.03)])
def test_intervals_cover_the_truth(videos, seeds, luck):
    rng = np.random.default_rng(0)
    found = [bootstrap(simulated(rng, videos, seeds, luck), {"": error_rate})[""] for _ in range(300)]
    covered = np.mean([low <= 0.3 <= high for _, low, high in found])
    assert 0.91 <= covered <= 0.98


def test_the_paired_test_agrees_with_trying_every_swap():
    first, second = simulated(np.random.default_rng(3), 10, seeds=2, luck=0.04).swapaxes(0, 1)
    gaps = [
        abs(
            error_rate(np.where(swap, second, first).sum(0))
            - error_rate(np.where(swap, first, second).sum(0))
        )
        for swap in np.array(list(product([False, True], repeat=10)))[..., None]
    ]
    exact = np.mean(np.array(gaps) >= gaps[0] - 1e-12)
    assert 0.01 < exact < 0.9
    assert swapped_p(first, second, error_rate) == pytest.approx(exact, abs=0.015)
    assert swapped_p(first, first, error_rate) == 1


def test_a_gap_beyond_every_draw_survives_a_correction_for_many_rows():
    """With n videos that all favour one side alike, the exact p is 2 / 2**n."""
    for videos, most in (18, 1e-4), (60, 1e-10):
        first, second = np.tile([[1.0, 0, 0, 9], [5, 0, 0, 5]], (videos, 1, 1)).swapaxes(0, 1)
        assert 2 / 2**videos <= swapped_p(first, second, error_rate) <= most


@pytest.mark.parametrize(("task", "key", "scale"), [("ctc", "wer", 1), ("translation", "bleu4", 100)])
def test_each_task_is_ranked_by_its_own_metric(runs, task, key, scale):
    folders = {
        m: runs.add_sentences(task, e, model=m) for m, e in {"bad": 0.6, "good": 0.2, "near": 0.22}.items()
    }
    rows = runs.rows()
    assert [row.rank for row in rows] == [1, 2, 3]
    assert ({row.verdict for row in rows[:2]}, rows[2].verdict) == ({"leader", "tie"}, "behind")
    assert rows[-1].model == "bad"
    for row in rows:
        metrics = read_record(folders[row.model]).metrics
        assert scale * row.score.value == pytest.approx(getattr(metrics["test"], key))
        assert scale * row.val == pytest.approx(getattr(metrics["val"], key))
        assert row.score.low < row.score.value < row.score.high


def test_lower_wer_wins_on_validation_and_on_the_front(runs):
    for interval, (val, test) in enumerate([("", "word1"), ("word1", "")], 1):

        def output(sample, extra={"val": val, "test": test}):  # noqa: B006
            return f"{sample.label} {extra.get(sample.split)}"

        runs.add_sentences("ctc", output, interval=interval, cost=runs.cost(gflops=interval))
    rows = runs.rows()
    assert [(row.sampling, row.best_on_val) for row in rows] == [("all × 2", False), ("all × 1", True)]
    assert [row.interval for row in pareto_front(rows)] == [1, 2]


def test_tasks_and_targets_never_share_a_table(runs):
    for task, target in product(["ctc", "translation"], ["glosses", "pseudo_glosses"]):
        runs.add_sentences(task, 0.1, manifest=runs.sentences(8, target=target), model=target)
    tables = runs.board(shared_clips=True).tables
    assert len({table.id for table in tables}) == len({table.title for table in tables}) == 4


def test_the_kinds_of_error_and_the_parts_of_the_test_set(runs):
    manifest = runs.sentences()
    repeated = manifest.samples[0]._replace(id="again", split="train", signer="s0")
    samples = (*(s for s in manifest.samples if s.split != "train" or s.signer == "s0"), repeated)
    folder = runs.add_sentences("ctc", 0.4, manifest=replace(manifest, samples=samples))
    (row,), test, lines = runs.rows(), read_record(folder).metrics["test"], rows_of(folder)
    for kind in ("substitution", "deletion", "insertion"):
        assert row.scores[f"{kind}_rate"].value == pytest.approx(getattr(test, f"{kind}s") / test.tokens)
    common = row.scores["common_tokens"]
    assert (common.value, common.clips) == pytest.approx((test.common.wer, test.common.count))
    assert row.scores["new_sentences"].value == pytest.approx(wer_of(lines[1:]))
    own = wer_of([line for line in lines if line.signer == "s0"])
    assert row.signers["s0"].value == row.scores["seen_signers"].value == pytest.approx(own)


def test_sentences_of_one_video_are_one_piece_of_evidence(runs):
    """The worse model fails on 12 sentences: all of two videos, or one each of 12."""
    for name, per_video in ("few", 6), ("many", 1):
        manifest = runs.sentences(per_video=per_video, name=name)
        runs.add_sentences("ctc", 0, manifest=manifest)
        runs.add_sentences("ctc", lambda s: s.label * (s.id >= "00012"), manifest=manifest, model="worse")
    few, many = runs.board().tables
    assert (few.rows[1].verdict, many.rows[1].verdict) == ("tie", "behind")
    assert few.rows[1].score.high > many.rows[1].score.high + 0.1
    assert (few.notes[0][-17:], many.notes[0][-13:]) == ("10 source videos.", "60 sentences.")


@pytest.mark.parametrize("disjoint", [True, False])
def test_disjoint_folds_are_pooled_and_others_and_seeds_averaged(runs, disjoint):
    seeds = []
    for seed in (0, 1):
        folds = []
        for fold, test in enumerate([range(12), range(12 * disjoint, 60)]):
            manifest = runs.sentences(test=test, fold=fold, folds=2, disjoint_folds=disjoint)
            folds.append(rows_of(runs.add_sentences("ctc", 0.2 + fold / 2, manifest=manifest, seed=seed)))
        seeds.append(wer_of(folds[0] + folds[1]) if disjoint else np.mean(list(map(wer_of, folds))))
    (row,) = runs.rows()
    assert (row.score.value, row.seed_sd) == pytest.approx((np.mean(seeds), np.std(seeds, ddof=1)))
    assert (row.seeds, row.folds, row.score.clips) == (2, 2, 60)


def test_a_gap_within_the_luck_of_seeds_is_a_tie(runs):
    for model, chances in {"a": (0.1, 0.5), "b": (0.3, 0.7)}.items():
        for seed, errors in enumerate(chances):
            runs.add_sentences("ctc", errors, model=model, seed=seed)
    _, second = runs.rows()
    assert (second.p_clips < 0.01, second.verdict) == (True, "tie")


def test_the_order_in_which_clips_are_read_changes_no_draw(runs):
    folder = runs.add_sentences("ctc", 0.3)
    runs.add_sentences("ctc", 0.32, model="other")
    before = runs.rows()
    header, *lines = (folder / "predictions.csv").read_text().splitlines()
    (folder / "predictions.csv").write_text("\n".join([header, *lines[::-1]]))
    assert runs.rows() == before


def test_predictions_from_another_run_are_named(runs):
    shutil.copy(runs.add_sentences("ctc", 0.1) / "predictions.csv", runs.add_sentences("ctc", 0.5, model="b"))
    assert "its test WER is not the one in result.json" in runs.board().unranked[0].cause


@pytest.mark.parametrize(("task", "best"), [("ctc", "WER: 33.3% in"), ("translation", "BLEU-4: 60.0 in")])
def test_history_is_read_by_the_tasks_metric(runs, task, best):
    runs.add_sentences(task, 0.1, manifest=runs.sentences(4))
    runs.add_sentences(task, 0.1, model="cut", status="stopped")
    board = runs.board()
    assert best in board.unranked[0].cause
    validation = curves_chart(board.tables[0])[0].axes[1]
    assert validation.lines[0].get_ydata()[-1] == pytest.approx(100 / 3 if task == "ctc" else 60)


def test_a_single_sentence_gives_no_certainty(runs):
    runs.add_sentences("ctc", 0, manifest=runs.sentences(1))
    assert runs.rows()[0].score == (0, 0, 1, 1)


def test_examples_run_from_best_to_worst(runs):
    runs.add_sentences("ctc", lambda s: s.label * (s.id < "00020"))
    examples = examples_sheet(runs.rows()[0]).lines
    assert [output == reference for reference, output in examples] == [True, True, False, False, False]
    assert examples[-1][1] == "(nothing)"


def test_every_format_has_the_scores_on_the_records_scale_and_the_marks(mixed):
    with (mixed / "leaderboard.csv").open(encoding="utf-8", newline="") as file:
        lines = {line["metric"]: line for line in csv.DictReader(file) if line["rank"] == "1"}
    tables = {
        table["metric"]: table for table in json.loads((mixed / "leaderboard.json").read_bytes())["tables"]
    }
    assert set(lines) == set(tables) == {"top1", "wer", "bleu4"}
    for key, others in {"wer": [], "bleu4": ["bleu1", "chrf"]}.items():
        leader = tables[key]["rows"][0]
        metrics = read_record(mixed.parent / "runs" / leader["runs"][0]["name"]).metrics
        assert leader["runs"][0][key] == pytest.approx(getattr(metrics["test"], key))
        assert leader[f"val_{key}"] == pytest.approx(getattr(metrics["val"], key))
        for name in (key, *others):
            found = float(lines[key][name]), leader["scores"][name]["value"]
            assert found == pytest.approx([getattr(metrics["test"], name)] * 2, abs=1e-6)
    assert (lines["wer"]["flags"], lines["wer"]["too_long"]) == ("pseudo-glosses; 2 too long", "2")
    assert tables["wer"]["rows"][0]["too_long"] == ["00068", "00069"]
    for suffix in ("html", "md", "tex"):
        text = (mixed / f"leaderboard.{suffix}").read_text(encoding="utf-8")
        for expected in ("Pseudo-glosses: the", "2 too long", "Lower WER is better", "tok:13a", "95.39"):
            assert expected in text
    for figure in mixed.glob("figures/*-ctc.*.svg"):
        assert "pseudo-glosses" in figure.read_text(encoding="utf-8")
    assert len(list(mixed.glob("figures/how2sign*.curves.svg"))) == 2


def test_the_terminal_fits_80_columns(runs, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    manifest = runs.sentences(target="pseudo_glosses")
    for seed in (0, 1):
        runs.add_sentences("ctc", lambda s: "", manifest=manifest, model="pose_transformer", seed=seed)
    print_board(runs.board())
    lines = capsys.readouterr().out.splitlines()
    assert max(map(len, lines)) <= 80
    words = [" ".join(line.split()) for line in lines]
    assert "# Model Sampling WER 95% CI sd Sub Del Ins Val vs pick" in words
    assert any(line.endswith("all × 3 100.0 100.0–100.0 0.0 0.0 100.0 0.0 100.0 pick") for line in words)
    assert "All rows: pseudo-glosses; windows of 8 frames; 2 seeds" in words
