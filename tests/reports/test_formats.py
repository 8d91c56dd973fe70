import csv
import json
import os
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from slr_bench.reports import write_report
from slr_bench.reports.render.terminal import print_board

KINDS = "confusions", "cost", "curves", "heat-map", "interval"


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*.*")}


def csv_lines(report):
    with (report / "leaderboard.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_every_format_has_the_same_leader(sweep):
    assert set(contents(sweep)) == {
        f"leaderboard.{suffix}" for suffix in ("html", "md", "csv", "json", "tex")
    } | {f"figures/wlasl100-official.{kind}.{suffix}" for kind in KINDS for suffix in ("svg", "pdf")}
    leader = json.loads((sweep / "leaderboard.json").read_bytes())["tables"][0]["rows"][0]
    assert leader["scores"]["top1"]["value"] == pytest.approx(200 / 258)
    lines = csv_lines(sweep)
    assert [lines[0][name] for name in ("model", "frames", "top1")] == ["mvit_v2_s", "32", "0.775194"]
    assert (lines[-1]["status"], lines[-1]["cause"]) == ("failed", "CUDA out of memory")
    for suffix, dash in {"md": "–", "tex": "--", "html": "–"}.items():
        text = (sweep / f"leaderboard.{suffix}").read_text(encoding="utf-8")
        for expected in (f"77.5 (72.0{dash}82.2)", "12 of 100 classes", "CUDA out of memory", "Some GPU"):
            assert expected in text


def test_published_scores_stand_apart(sweep):
    ranked, published = (sweep / "leaderboard.md").read_text(encoding="utf-8").split("## Published scores")
    assert "65.89" not in ranked
    assert "| arXiv 1910.11006 (second-hand) | Top-1 | 65.89 |" in published
    assert "| github.com/FangyunWei/SLRT | Top-1 | 92.64 |" in published
    assert "wlasl300" not in published


def test_another_process_and_place_give_the_same_bytes_without_torch(sweep, tmp_path):
    folders = sorted(shutil.copytree(sweep.parent / "runs", tmp_path / "moved").iterdir(), reverse=True)
    script = (
        "import sys, pathlib; sys.modules['torch'] = None; from slr_bench.reports import write_report;"
        "out, *folders = map(pathlib.Path, sys.argv[1:]); write_report(folders, out)"
    )
    command = [sys.executable, "-c", script, tmp_path / "again", *folders]
    subprocess.run(command, check=True, env=os.environ | {"PYTHONHASHSEED": "7"})
    again = contents(tmp_path / "again")
    assert [name for name, data in contents(sweep).items() if again[name] != data] == []


def test_one_run_and_no_stale_figures(runs, sweep, tmp_path):
    out = shutil.copytree(sweep, tmp_path / "report")
    (out / "figures" / "mine.svg").touch()
    run = runs.add(range(258), history=[], cost=None, weights=None, manifest=runs.manifest(val=()))
    assert write_report([run], out) == out / "leaderboard.html"
    assert [path.name for path in (out / "figures").iterdir()] == ["mine.svg"]
    assert "None is called best" in (out / "leaderboard.html").read_text(encoding="utf-8")


def test_the_terminal_fits_80_columns_and_prints_text_as_it_is(runs, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    for interval, right in (1, 200), (2, 197):
        runs.add(
            range(right),
            model="[red]x:smile:\x1b[2J",
            interval=interval,
            config={"trainer": {"probe": False}},
        )
    runs.add(range(9), model="long_" * 20, config={"trainer": {"probe": False, "epochs": 3}})
    print_board(runs.board())
    lines = capsys.readouterr().out.splitlines()
    assert max(map(len, lines)) <= 80
    words = [" ".join(line.split()) for line in lines]
    assert "2 [red]x:smile: [2J 16 × 2 76.4 70.8–81.1 85.7 50.0 ≈ tie" in words
    assert "[1] trainer.epochs=3" in words
    assert "16 77.5★ 76.4≈" in words


def test_markdown_keeps_text(awkward_report):
    report, texts = awkward_report
    source = (report / "leaderboard.md").read_text(encoding="utf-8")
    blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(source)
    inline = [block.children for block in blocks if block.children]
    assert set(texts) <= {parts[0].content for parts in inline if len(parts) == 1}
    assert not [token for parts in [blocks, *inline] for token in parts if token.type.startswith("html")]


def test_csv_and_json_keep_text(awkward_report):
    report, texts = awkward_report
    cells = {cell for line in csv_lines(report) for cell in line.values()}
    assert {"<img src=x>", "'=1+1", "50% & a_b"} <= cells
    assert not [cell for cell in cells if cell.startswith("=")]
    rows = json.loads((report / "leaderboard.json").read_bytes())["tables"][0]["rows"]
    assert {row["model"].replace("\x1b", " ") for row in rows} == set(texts)


@pytest.mark.parametrize("kind", KINDS)
def test_figures_keep_text(awkward_report, kind):
    report, texts = awkward_report
    (path,) = report.glob(f"figures/*.{kind}.svg")
    drawn = "\n".join(ElementTree.parse(path).getroot().itertext())
    assert [
        text for text in texts[:5] if text not in drawn
    ] == []  # the last is not among the ten worst pairs


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not on PATH")
def test_latex_compiles_and_keeps_text(sweep, mixed, awkward_report, tmp_path):
    for report in (sweep, mixed, awkward_report[0]):
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", report / "leaderboard.tex"]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
        assert result.returncode == 0, result.stdout[-2000:]
        for complaint in ("Overfull", "too large"):
            assert complaint not in result.stdout
    source = (report / "leaderboard.tex").read_text(encoding="utf-8")
    assert r"& 50\% \& a\_b &" in source
    assert r"& \textless{}img src=x\textgreater{} &" in source
    assert r"\input" not in source


def test_a_caveat_stands_in_every_document_as_text(runs, tmp_path):
    folder = runs.add(range(200))
    write_report([folder], tmp_path / "out", caveat="Spliced <b> 43%")
    for suffix, shown in ("html", "Spliced &lt;b&gt; 43%"), ("md", r"Spliced \<b\> 43%"), ("tex", r"43\%"):
        assert shown in (tmp_path / "out" / f"leaderboard.{suffix}").read_text()
