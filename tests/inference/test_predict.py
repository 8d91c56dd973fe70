import json
import shutil
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from slr_bench import Recognizer, load_manifest
from slr_bench.card import read_card, write_card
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


@pytest.fixture
def namesakes(tmp_path):
    """Two test signs in files of one name."""
    samples = load_manifest("synthetic").split("test")[:2]
    for folder, sample in zip("ab", samples, strict=True):
        (tmp_path / "in" / folder).mkdir(parents=True)
        shutil.copy(sample.path, tmp_path / "in" / folder / "clip.mp4")
    return [sample.label for sample in samples]


def printed_json(capsys):
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


def test_explanations_never_overwrite_and_the_best_guess_is_spoken(
    trained_run, namesakes, tmp_path, monkeypatch
):
    said = []
    monkeypatch.setattr("slr_bench.cli.answers.Speaker", lambda _: SimpleNamespace(say=said.append))
    options = ["--explain", str(tmp_path / "out"), "--speak"]
    assert run(["predict", str(trained_run), *options, str(tmp_path / "in")]) == 0
    assert said == namesakes
    written = {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    assert set(written) == {f"clip.heat{end}" for end in (".mp4", ".png", "-2.mp4", "-2.png")}
    assert len(set(written.values())) == 4


def test_stream_prints_a_line_for_each_video_and_writes_every_form(trained_run, namesakes, tmp_path, capsys):
    out = tmp_path / "out"
    forms = [part for form in ("--srt", "--elan", "--captioned") for part in (form, str(out))]
    capsys.readouterr()
    assert run(["predict", str(trained_run), str(tmp_path / "in"), "--stream", "--json", *forms]) == 0
    for line, label, stem in zip(
        printed_json(capsys), namesakes, ["clip.signs", "clip.signs-2"], strict=True
    ):
        (gloss,) = line["predictions"]
        assert (gloss["label"], list(gloss)) == (label, ["label", "score", "start", "end"])
        assert label in (out / f"{stem}.srt").read_text()
        assert label in (out / f"{stem}.eaf").read_text()
        assert (out / f"{stem}.mp4").exists()
    assert run(["predict", str(trained_run), str(tmp_path / "in/a"), "--stream", "--threshold", "1"]) == 0
    assert capsys.readouterr().out.endswith("clip.mp4: no sign was found\n")


def test_the_temperature_is_applied_and_its_absence_is_said_once(trained_run, namesakes, tmp_path, capsys):
    folder, scores = shutil.copytree(trained_run, tmp_path / "run"), {}
    for temperature in (None, 2.0):
        write_card(folder, replace(read_card(folder), temperature=temperature))
        capsys.readouterr()
        assert run(["predict", str(folder), str(tmp_path / "in"), "--json", "--top", "12"]) == 0
        printed = capsys.readouterr()
        assert printed.err.count("not calibrated") == (temperature is None)
        scores[temperature] = np.array(
            [g["score"] for g in json.loads(printed.out.splitlines()[0])["predictions"]]
        )
    assert scores[2.0] == pytest.approx(scores[None] ** 0.5 / (scores[None] ** 0.5).sum())


def test_a_sentence_model_prints_text_and_refuses_the_rest(
    trained_run, namesakes, tmp_path, capsys, monkeypatch
):
    (folder := tmp_path / "run").mkdir()
    write_card(folder, replace(read_card(trained_run), task="ctc"))
    monkeypatch.setattr(
        "slr_bench.inference.transcriber.Transcriber.load",
        lambda _, beam, **options: SimpleNamespace(transcribe=lambda path: f"BEAM {beam}"),
    )
    video = str(tmp_path / "in/a/clip.mp4")
    capsys.readouterr()
    assert run(["predict", str(folder), video, "--json", "--beam", "3"]) == 0
    assert printed_json(capsys) == [{"video": video, "text": "BEAM 3"}]
    for command, cause in [
        (["predict", str(folder), video, "--stream"], "transcribes sentences"),
        (["serve", str(folder), "--port", "0"], "task=ctc"),
        (["predict", str(trained_run), video, "--beam", "3"], "--beam is for sentence models"),
    ]:
        assert run(command) == 2
        assert cause in capsys.readouterr().err


@pytest.mark.parametrize(
    "line",
    [
        "",
        "v --camera 0",
        "v --srt d",
        "v --threshold 0",
        "v --stream --explain d",
        "--camera 0 --captioned d",
    ],
)
def test_options_that_would_be_ignored_are_refused(line):
    with pytest.raises(SystemExit, match="2"):
        run(["predict", "model", *line.split()])


def test_the_commands_do_not_import_torch():
    code = "import sys, slr_bench.cli.answers, slr_bench.serving.app; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
