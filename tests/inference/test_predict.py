import json
import shutil

import pytest

from slr_bench import Recognizer
from slr_bench.cli import run
from slr_bench.results.predictions import read_predictions


@pytest.mark.parametrize(
    "overrides",
    [
        "model=resnet3d_mini cache.quality=30",
        "model=mvit_v2_mini sampler.views=2 dataset.fps=15",
        "model=swin3d_mini cache.enabled=false",
    ],
)
def test_predict_repeats_the_runs_own_predictions(tiny, small_table, tmp_path, overrides):
    assert run(["train", *tiny, "trainer.device=cpu", *overrides.split()]) == 0
    (folder,) = tmp_path.glob("runs/csv-*")
    recognizer = Recognizer.load(folder)
    for row in read_predictions(folder):
        guesses = recognizer.predict(small_table.with_name(row.id))
        assert (guesses[0].label, guesses[row.rank - 1].label) == (row.predicted, row.label)
        assert guesses[0].score == pytest.approx(row.score, abs=2e-6)


def test_a_bad_video_in_a_folder_costs_only_itself(tiny, awkward, tmp_path, capsys):
    assert run(["train", *tiny]) == 0
    (folder,) = tmp_path.glob("runs/csv-*")
    (tmp_path / "new").mkdir()
    for name in ("unreadable/empty.mp4", "rotated_90.mp4", "README.md"):
        shutil.copy(awkward / name, tmp_path / "new")
    capsys.readouterr()
    assert run(["predict", str(folder), str(tmp_path / "new"), "--json", "--top", "2"]) == 1
    printed = capsys.readouterr()
    (line,) = map(json.loads, printed.out.splitlines())
    assert line["video"] == str(tmp_path / "new" / "rotated_90.mp4")
    assert [sorted(guess) for guess in line["predictions"]] == [["label", "score"]] * 2
    assert "empty.mp4: the file is empty" in printed.err
