import csv
import json
from types import SimpleNamespace

import numpy as np
import pytest

from slr_bench.reports import write_report
from slr_bench.reports.render.answers import answer, finding
from slr_bench.reports.stats.clips import Clips
from slr_bench.reports.stats.metrics import METRICS
from slr_bench.reports.verdicts import Contender, judge
from slr_bench.results.record import Epoch

METRIC = METRICS["classification"]
IDS = np.arange(258)


def contender(hits):
    """A row whose seeds got the test clips `hits` [seeds, 258] right."""
    facts = {
        "metric": METRIC,
        "val": SimpleNamespace(id=IDS + 1000),
        "record": SimpleNamespace(data=SimpleNamespace(disjoint_folds=False)),
    }
    seeds = [[SimpleNamespace(scored=Clips(*[IDS] * 5, 2 - own, IDS), **facts)] for own in hits]
    return Contender(
        SimpleNamespace(metric=METRIC, seeds=len(hits), merit=hits.mean(), verdict="leader"), seeds
    )


def verdicts(rng, rows, *, picked, seeds=1, luck=0.0, handicap=0.0):
    """Of one table. Clips differ in difficulty and seeds in luck; only the last row may be truly worse."""
    skill = 0.5 + luck * rng.normal(size=(rows, seeds, 1))
    skill[-1] -= handicap
    contenders = list(map(contender, skill + rng.normal(size=258) + rng.normal(size=(rows, seeds, 258)) > 0))
    val = (skill + 1.4 * rng.normal(size=(rows, seeds, 338)) > 0).mean((1, 2))
    order = sorted(range(rows), key=lambda index: -contenders[index].row.merit)
    judge([contenders[index] for index in order], order.index(val.argmax()) if picked else None, [])
    return [row.verdict for row, _ in contenders]


@pytest.mark.parametrize("picked", [False, True])
@pytest.mark.parametrize(
    ("rows", "seeds", "luck", "tables"), [(36, 1, 0, 200), (12, 1, 0, 300), (12, 3, 0.3, 200)]
)
def test_equally_good_rows_are_parted_in_at_most_one_table_in_twenty(rows, seeds, luck, tables, picked):
    rng = np.random.default_rng(0)
    found = [set(verdicts(rng, rows, picked=picked, seeds=seeds, luck=luck)) for _ in range(tables)]
    assert np.mean([own != {"leader", "tie"} for own in found]) <= 0.05


@pytest.mark.parametrize("picked", [False, True])
@pytest.mark.parametrize("seeds", [1, 2])
def test_a_row_that_is_25_points_worse_is_found_among_36(seeds, picked):
    rng = np.random.default_rng(0)
    found = [verdicts(rng, 36, picked=picked, seeds=seeds, luck=0.05, handicap=0.9)[-1] for _ in range(10)]
    assert found == ["behind"] * 10


@pytest.mark.parametrize(("val", "comparisons"), [(range(1000, 1040), 3), ((), 6)])
def test_a_leader_that_was_found_on_test_is_corrected_for_every_pair(runs, val, comparisons):
    for index, right in enumerate([170, 163, 170, 170]):
        runs.add(range(right), model="abcd"[index], val=30 - index, manifest=runs.manifest(val=val))
    assert runs.rows()[-1].p_clips == comparisons * 2 / 2**7


def test_so_is_a_pick_whose_validation_clips_are_other_folds_test_clips(runs):
    for index, right in enumerate([100, 93, 100, 100]):
        for fold in range(3):
            manifest = runs.fold(fold)
            tested = [n for n in range(right) if n % 3 == fold]
            runs.add(tested, model="abcd"[index], val=30 - index, manifest=manifest)
    (table,) = runs.board().tables
    assert (table.leader.model, table.rows[-1].p_clips) == ("a", 6 * 2 / 2**7)


def test_the_answer_is_validations_and_the_verdict_is_on_the_rows_for_the_paper(runs, tmp_path, capsys):
    """One setting of `a` is lucky on test, and far ahead of `b`. The two that validation chose are tied."""
    for model, frames, val, right in (
        ("a", 8, 20, 200),
        ("a", 16, 32, 170),
        ("b", 8, 30, 168),
        ("b", 16, 9, 99),
    ):
        runs.add(range(right), model=model, frames=frames, val=val)
    page = write_report([runs.folder], tmp_path / "report")
    (table,) = json.loads(page.with_suffix(".json").read_bytes())["tables"]
    assert (table["pick"], [row["verdict"] for row in table["rows"]]) == (
        1,
        ["ahead", "leader", "tie", "behind"],
    )
    with page.with_suffix(".csv").open(encoding="utf-8", newline="") as file:
        assert [line["pick"] for line in csv.DictReader(file)] == ["False", "True", "False", "False"]
    texts = [page.with_suffix(suffix).read_text(encoding="utf-8") for suffix in (".html", ".md", ".tex")]
    for text in (*texts, capsys.readouterr().out):
        text = " ".join(text.replace(r"$\times$", "×").split())
        assert text.index("Validation picks a 16 × 2") < text.index("77.5")
        assert "On test, the pick is tied with b 8 × 2." in text


def kept_epoch(loss):
    """The last epoch is not the kept one, and has the losses in the other order."""
    fields = {"train_loss": 1, "lr": 0, "val_top1": 0.5, "seconds": 1}
    history = [Epoch(epoch=1, val_loss=loss, **fields), Epoch(epoch=2, val_loss=9 - loss, **fields)]
    return {"history": history, "selected_epoch": 1}


def test_equal_validation_scores_are_parted_by_loss_and_the_answer_says_so(runs):
    for frames, loss in (8, 0.9), (16, 0.4), (32, 0.6):
        runs.add(range(200 - frames), frames=frames, **kept_epoch(loss))
    (table,) = runs.board().tables
    assert (table.leader.frames, [row.best_on_val for row in table.rows]) == (16, [False, True, False])
    assert "3 rows have that score; its validation loss is the lowest" in answer(table)


@pytest.mark.parametrize("val", [(), range(1001, 1041), range(1000, 1040)])
def test_there_is_no_pick_without_shared_validation_clips_that_part_the_rows(runs, val):
    runs.add(range(100), model="a")
    runs.add(range(200), model="b", manifest=runs.manifest(val=val))
    (table,) = runs.board().tables
    assert (table.pick, [row.verdict for row in table.rows]) == (None, ["leader", "behind"])
    assert answer(table).startswith("Validation picks no row")
    assert finding(table).startswith("On test, the leader is ahead of a 16 × 2.")
