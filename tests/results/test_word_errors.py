"""PHOENIX-2014T's official WER. The expected counts are those of the release's script, with NIST's sclite."""

from pathlib import Path

import pytest

from slr_bench.cli.composing import compose
from slr_bench.manifest import Manifest, Sample
from slr_bench.reports.runs import load_runs
from slr_bench.results.describe import describe_data
from slr_bench.results.record import Record, write_record
from slr_bench.results.sentences import save_sentences
from slr_bench.results.word_errors import error_counts
from slr_bench.runs.outputs import make_task
from slr_bench.tasks.sentences import Written

CASES = [  # reference, output, (substitutions, deletions, insertions, hits)
    ("__ON__ loc-NORD cl-KOMMEN", "NORD-PLUSPLUS __PU__ KOMMEN", (0, 0, 0, 2)),
    ("NORDRAUM RAUM", "loc-NORD RAUM", (0, 0, 0, 2)),
    ("neg-HABEN poss-MEIN HABEN2", "HABEN MEIN HABEN", (3, 0, 0, 0)),
    ("neg-HABEN", "NEG-HABEN", (0, 0, 0, 1)),
    ("WIE AUSSEHEN SCH A B UND", "WIE-AUSSEHEN SCH+A+B UND", (0, 0, 0, 3)),
    ("WIE AUSSEHEN", "WIE AUSSEHEN", (1, 0, 1, 0)),  # only references are joined
    ("REGEN REGEN REGEN", "REGEN loc-REGEN", (0, 0, 0, 1)),
    ("neg-WARM neg-WARM", "neg-WARM neg-WARM", (0, 1, 0, 1)),  # and there only plain words are merged
    ("AA BB CC DD EE", "DD EE FF GG HH", (0, 3, 3, 2)),  # five substitutions would cost more
]


@pytest.mark.parametrize(("reference", "output", "expected"), CASES)
def test_the_makers_simplifications_and_costs(reference, output, expected):
    assert error_counts([reference], [output], "phoenix2014t").tolist() == [list(expected)]


def test_the_real_references(real_data):
    path = real_data / "annotations" / "phoenix" / "phoenix2014-T-groundtruth-test.stm"
    references = [line.split(maxsplit=5)[5] for line in path.read_text().splitlines()]
    for shift, expected in ((0, [0, 5, 0, 4259]), (1, [3021, 1016, 1011, 227])):
        outputs = references[shift:] + references[:shift]
        assert error_counts(references, outputs, "phoenix2014t").sum(0).tolist() == expected


def test_validation_the_record_and_the_leaderboard_count_alike(tmp_path):
    samples = tuple(Sample(f"{n}", Path("v"), case[0], "s", "test") for n, case in enumerate(CASES))
    outputs, official = {f"{n}": case[1] for n, case in enumerate(CASES)}, 12 / 20
    settings = compose(["dataset=phoenix2014t", "task=ctc", "model=pose_conv"])[0].settings()
    answers = [Written(text, 0) for text in outputs.values()]
    assert make_task(settings, []).validate(answers, samples)["val_wer"] == official

    manifest = Manifest("a", (), samples, 25, "official", target="glosses", wer_rules="phoenix2014t")
    record = Record(
        name="run",
        status="finished",
        config={"task": {"name": "ctc"}},
        command="",
        data=describe_data(manifest, padding=0),
        metrics=save_sentences(tmp_path, manifest, outputs, task="ctc"),
    )
    write_record(tmp_path, record)
    (run,) = load_runs([tmp_path]).runs
    assert record.metrics["test"].wer == run.metric.scorer.value(run.test) == official
