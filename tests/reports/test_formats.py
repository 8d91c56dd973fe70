import csv
import json
import os
import shutil
import subprocess
import sys
from importlib.resources import files
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from slr_bench import load_manifest
from slr_bench.reports import write_report
from slr_bench.reports.board import Board
from slr_bench.reports.render.sheets import published_sheet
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
    } | {"paper.tex", "paper.md", "paper.bib"} | {
        f"figures/wlasl100-official.{kind}.{suffix}" for kind in KINDS for suffix in ("svg", "pdf")
    }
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
    assert "| arXiv 1910.11006 (second-hand) | Top-10 | 89.92 |" in published
    assert published.index("92.64") < published.index("Uni-Sign") < published.index("Top-5")
    assert "wlasl300" not in published


def test_every_published_score_can_be_shown():
    with files("slr_bench.reports").joinpath("published.csv").open(encoding="utf-8") as file:
        entries = list(csv.DictReader(file))
    lines = published_sheet(Board([], [], entries)).lines
    assert sum("(second-hand)" in line[5] for line in lines) == sum(e["seen_in"] != "source" for e in entries)
    assert {line[4] for line in lines if line[0] == "bukva"} == {"8 frames"}


def test_the_complete_wlasl100_is_not_partial(real_data, runs):
    manifest = load_manifest("wlasl100", real_data / "wlasl100_complete")
    runs.scored("net", manifest=manifest)
    board = runs.board()
    ((row,),) = (table.rows for table in board.tables)
    assert (row.score.clips, row.flags) == (258, [f"{row.repeats_train} repeated clips"])
    assert not [caveat for caveat in board.tables[0].caveats if "Partial" in caveat]
    assert {"I3D", "Uni-Sign", "VideoMAE"} <= {entry["method"] for entry in board.published}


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
    assert csv_lines(tmp_path / "out")[0]["caveats"] == "Spliced <b> 43%"
    figures = list((tmp_path / "out").glob("figures/*.svg"))
    assert len(figures) == 2
    for path in figures:
        assert "Spliced <b> 43%" in ElementTree.parse(path).getroot().itertext()
