"""The tables and the bibliography for a paper."""

import itertools
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from pypdf import PdfReader

from slr_bench.errors import InputError
from slr_bench.reports import citations, write_report
from slr_bench.reports.board import build_board
from slr_bench.reports.comparing import gaps_of
from slr_bench.reports.render.charts import cut_apart
from slr_bench.reports.render.documents import render_paper
from slr_bench.reports.render.paper import paper_tables
from slr_bench.reports.runs import load_runs
from slr_bench.results.record import read_record

PAPER = r"""\documentclass[twocolumn]{article}
\usepackage{array,booktabs}
\begin{document}
\input{paper}
\clearpage\bibliographystyle{plain}\bibliography{paper}
\end{document}
"""


def paper(board, against=()):
    return paper_tables(board, {table.id: gaps_of(table, board.texts) for table in board.tables}, against)


def texts(table):
    return [[f"*{c.text}" if c.bold else c.text for c in line] for line in table.sheet.lines]


def test_each_model_gives_the_row_that_validation_chose_with_its_spread(runs):
    manifest = runs.manifest(name="mine")
    chosen = [
        runs.add(range(n), model="mvit_v2_s", val=30, seed=n, manifest=manifest) for n in (100, 120, 150)
    ]
    runs.add(range(250), model="mvit_v2_s", interval=1, val=10, manifest=manifest)
    runs.add(range(129), model="pose_conv", display_name="Ours", manifest=manifest)
    models, ablation = paper(runs.board())
    scores = [read_record(folder).metrics["test"] for folder in chosen]
    top1, top5 = (100 * np.array([getattr(s, key) for s in scores]) for key in ("top1", "top5"))
    spread = [f"{x.mean():.1f} ± {x.std(ddof=1):.1f}" for x in (top1, top5)]
    assert [[cell.lstrip("*") for cell in texts(models)[0]]] == [["MViTv2-S", "16 × 2", *spread]]
    assert texts(models)[1][:3] == ["Ours", "16 × 2", "*50.0"]
    assert models.sheet.lines[0][0].cites == ("li2022mvitv2",)
    assert [line[:2] for line in texts(ablation)] == [["MViTv2-S, 16 × 2", spread[0]], ["16 × 1", "*96.9"]]
    assert texts(ablation)[1][2].startswith("+49.1 (")


def test_models_go_down_and_datasets_across_with_published_scores_only_beside_whole_data(runs):
    for name, right, classes in ("wlasl100", 129, None), ("wlasl300", 258, 300):
        runs.add(range(right), model="spoter", manifest=runs.manifest(name=name, total_classes=classes))
    overview, whole, partial = paper(runs.board())
    assert overview.sheet.header == ["Model", "WLASL100", "WLASL300"]
    assert texts(overview) == [["NLA-SLR†", "92.64", "–"], ["SPOTER", "50.0", "100.0"]]
    assert "WLASL300: Partial data: 12 of 300 classes" in overview.caption[-1].text
    assert ["Pose-TGCN†‡∗", "50 × 1", "55.43", "78.68"] in texts(whole)
    assert len(texts(partial)) == 1


def test_a_row_on_other_terms_says_so_and_without_validation_no_row_is_chosen(runs):
    manifest = runs.manifest(name="mine", val=())
    runs.add(range(50), model="a", manifest=manifest, config={"trainer": {"probe": True}})
    for frames in 8, 16:
        runs.add(range(60 + frames), model="b", frames=frames, manifest=manifest)
    names = [line[0] for line in texts(paper(runs.board())[0])]
    assert names == ["a (linear probe)", "b (8 × 2)", "b (16 × 2)"]


def test_an_ablation_against_a_chosen_run_keeps_late_differences_apart(runs, tmp_path):
    early = {f"a_long_setting_{n}": n for n in range(12)}
    base = runs.add(range(100), config={"recipe": {"name": "strong", **dict.fromkeys(early, -1), "z": 0}})
    for z in 1, 2:
        runs.add(range(100 + z), val=30 + z, config={"recipe": {"name": "strong", **early, "z": z}})
    lines = texts(paper(runs.board(), [read_record(base).name])[-1])
    assert [(line[0][-10:], line[2][:4]) for line in lines] == [
        ("recipe.z=0", ""),
        ("recipe.z=2", "+0.8"),
        ("recipe.z=1", "+0.4"),
    ]
    labels = [f"net, {line[0]}, the same long ending" for line in lines]
    assert len({text for text in cut_apart(labels, 30) if len(text) <= 30}) == 3
    with pytest.raises(InputError, match="not among the ranked runs"):
        write_report([base], tmp_path / "out", against=[runs.add([], seed=5)])


def test_every_cited_key_has_an_entry_and_every_entry_is_cited():
    known = [*citations._papers()["models"].values(), *citations._papers()["libraries"].values()]
    assert {key for facts in known for key in facts.get("cite", ())} == set(citations._model_entries())


@pytest.mark.skipif(not shutil.which("bibtex"), reason="bibtex is not on PATH")
def test_the_tables_compile_in_a_two_column_paper_at_their_own_size(runs, tmp_path):
    models = ["mvit_v2_mini", "swin3d_mini", "pose_transformer", "pose_tgcn", "spoter"]
    for n, (model, frames, seed) in enumerate(itertools.product(models, [8, 16], [0, 1])):
        runs.add(range(100 + 3 * n), model=model, frames=frames, seed=seed, val=frames)
    for name in "autsl", "lsa64", "slovo", "asl_citizen", "wlasl300", "wlasl2000":
        runs.add(
            range(99), display_name="50% & W_" + "W" * 30 + r"\input{x}", manifest=runs.manifest(name=name)
        )
    board = build_board(
        load_runs([runs.folder, Path(__file__).parents[2] / "experiments/wlasl100_sample_fusion"])
    )
    source = render_paper(paper(board))["paper.tex"]
    files = {"paper.tex": source, "paper.bib": citations.bibliography(board), "main.tex": PAPER}
    for name, text in files.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    latex = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "main"]
    for command in latex, ["bibtex", "main"], latex, latex:
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
        assert result.returncode == 0, result.stdout[-2000:]
    assert not re.findall("Overfull.*|too large|undefined", result.stdout)
    assert not re.findall("resizebox|scalebox|scriptsize|tiny", source)
    for label in "wlasl100-official", "wlasl100-official-ablation":
        assert re.findall(r"\\begin\{(table\*?)\}", source.partition(f"{{tab:{label}}}")[0])[-1] == "table"
    printed = " ".join(page.extract_text() for page in PdfReader(tmp_path / "main.pdf").pages)
    for expected in "Video Swin-mini", "50% &", "Dongxu Li", "TSM:":
        assert expected in " ".join(printed.split())
