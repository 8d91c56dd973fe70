import io
import shutil
from statistics import fmean

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from pypdf import PdfReader

from slr_bench import load_manifest
from slr_bench.cli import run
from slr_bench.errors import InputError
from slr_bench.reports import write_report
from slr_bench.reports.comparing import load_pair
from slr_bench.reports.render.comparison import comparison
from slr_bench.reports.render.display import signed
from slr_bench.results.predictions import read_predictions
from slr_bench.runs.submitting import import_predictions
from slr_bench.video.writing import write_video

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a lone copy of a report's page. Any console message, error or request fails the test."""
    noise, requests = [], []
    path = tmp_path / "alone.html"

    def visit(report, **options):
        page = browser.new_page(**options)
        page.on("console", noise.append)
        page.on("pageerror", noise.append)
        page.on("request", lambda request: requests.append(request.url))
        page.goto(shutil.copy(report / "leaderboard.html", path).as_uri())
        return page

    yield visit
    for context in browser.contexts:
        context.close()
    assert noise == []
    assert {url for url in requests if not url.startswith("data:")} == {path.as_uri()}


def top1(page):
    return [float(text.split()[0]) for text in page.locator(".score:visible").all_inner_texts()]


def column(page, title):
    index = page.locator(".ranking th").all_text_contents().index(title) + 1
    return page.locator(f".ranking tbody td:nth-child({index}):visible").all_inner_texts()


def click(page, title):
    page.get_by_role("button", name=title).first.click()


def test_the_three_answers_and_the_figures(visit, sweep):
    page = visit(sweep)
    assert page.locator(".headline").all_inner_texts() == ["mvit_v2_s 32 × 1", "Only between models"]
    assert page.locator(".choices tr").nth(1).inner_text().split("\t") == [
        "mvit_v2_s",
        "32 × 1",
        "82.5",
        "77.5",
    ]
    assert page.locator(".heat td.tie").inner_text() == "76.4≈\n16% pad"
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 4


def test_sorting(visit, sweep):
    page = visit(sweep)
    scores = [77.5, 76.4, 69.8, 65.9, 58.1, 46.5, 42.6, 38.8, 7.8]
    assert top1(page) == scores
    click(page, "Sampling")
    assert column(page, "Sampling")[::2] == ["8 × 1", "8 × 2", "16 uniform", "32 × 1", "32 × 2"]
    click(page, "Top-1")
    assert top1(page) == scores
    click(page, "Top-1")
    assert top1(page) == scores[::-1]
    assert column(page, "GFLOPs per view") == []
    click(page, "Cost")
    click(page, "GFLOPs")
    assert column(page, "GFLOPs per view")[::2] == ["56", "72", "224", "288", "–"]
    click(page, "GFLOPs")
    assert column(page, "GFLOPs per view")[::2] == ["288", "224", "72", "56", "–"]


def test_filtering(visit, sweep):
    page = visit(sweep)
    for query, scores in {"I3D": [46.5, 42.6, 38.8, 7.8], "mvit 32 x 2": [76.4], "nothing": []}.items():
        page.get_by_role("searchbox").fill(query)
        assert top1(page) == scores
    assert page.locator("output").inner_text() == "0 of 9 rows shown."
    page.get_by_role("searchbox").fill("")
    page.get_by_role("checkbox").check()
    assert top1(page) == [77.5, 76.4]


def test_a_label_is_found_and_both_cards_give_the_pick(visit, runs, tmp_path):
    runs.add(range(200), model="lucky", val=20)
    runs.add(range(197), model="chosen", val=30, label="Second try")
    page = visit(write_report([runs.folder], tmp_path / "report").parent)
    assert page.locator(".headline").all_inner_texts() == ["chosen 16 × 2", "No clear winner"]
    assert page.locator(".choices td").first.inner_text() == "chosen"
    assert column(page, "vs pick") == ["≈ tie\n+1.2", "pick"]
    page.get_by_role("searchbox").fill("second")
    assert top1(page) == [76.4]


def test_details_hold_the_command_and_the_signers(visit, sweep):
    page = visit(sweep)
    page.locator(".open").nth(1).click()
    command = page.locator("dialog pre").inner_text()
    assert command == "slr-bench train model=mvit_v2_s sampler.frames=32 sampler.interval=2 output=OUTPUT"
    assert page.locator("dialog .signers td:first-child").all_inner_texts() == ["s0", "s1", "s2"]
    click(page, "Close")
    expect(page.locator("dialog")).to_be_hidden()


def test_a_phone_in_dark_mode(visit, sweep):
    page = visit(sweep, viewport={"width": 375, "height": 700}, color_scheme="dark")
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(18, 18, 18)"
    verdict = page.locator(".verdict").first.bounding_box()
    assert verdict["x"] + verdict["width"] <= 375


def test_text_stays_text(visit, awkward_report):
    report, texts = awkward_report
    page = visit(report)
    assert {text.replace("\x1b", " ") for text in page.locator(".open").all_text_contents()} == set(texts)
    for panel in page.locator("details").all():
        panel.locator("summary").click()
        expect(panel.locator(".list")).to_contain_text("<img src=x>")
    page.locator(".open").first.click()
    assert page.locator("dialog pre").inner_text() == "<img src=x>"
    assert "50% & a_b" in page.locator("dialog td").all_inner_texts()
    assert page.locator("img:not(figure img)").count() == 0
    assert page.locator("script").count() == 1


def test_sentence_tables_and_a_fusion_on_a_phone(visit, mixed):
    page = visit(mixed, viewport={"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    glosses = page.locator("#how2sign-official-ctc")
    assert (
        "Validation picks good all × 3, whose validation WER is 25.0%"
        in glosses.locator(".answers").inner_text()
    )
    for title, order in ("Model", ["bad", "good"]), ("WER", ["good", "bad"]):
        glosses.get_by_role("button", name=title).click()
        assert glosses.locator(".open").all_inner_texts() == order
    outputs = page.locator("#how2sign-official-translation .examples td:last-child").all_inner_texts()
    assert [text[-11:] for text in outputs] == ["<img src=x>"] * 5
    click(page, "fusion")
    assert page.locator("dialog .parts .words").all_inner_texts() == ["wlasl100-a-000", "wlasl100-b-001"]


def lines(panel):
    expect(panel.locator(".list tbody tr").first).to_be_visible()
    return [line.split("\t") for line in panel.locator(".list tbody tr").all_inner_texts()]


def test_comparing_two_rows_gives_what_the_command_gives(visit, sweep):
    page = visit(sweep)
    panel = page.locator(".compare")
    panel.locator("summary").click()
    panel.locator("select").first.select_option(label="4. mvit_v2_s 8 × 2")
    found = comparison(load_pair(sweep.parent / "runs/folder-3", sweep.parent / "runs/folder-7"))
    low, high = signed(found["low"]), signed(found["high"])
    expect(panel.locator(".gap")).to_have_text(
        f"A − B: −10.5 points (95% interval {low} to {high}). A does better on 0 clips, and B on 27."
    )
    assert len(lines(panel)) == 25
    click(page, "Show more")
    assert lines(panel) == [
        [clip["id"], clip["label"], clip["signer"], *clip["first"], "✓", "B"]
        for clip in found["disagreements"]
    ]


def test_errors_by_sign_signer_and_confusion_and_the_clips_that_all_miss(visit, runs, tmp_path):
    ours = runs.add(range(200), val=30)
    runs.add(range(20, 250), model="other")
    rows = [row for row in read_predictions(ours) if row.split == "test"]
    page = visit(write_report([runs.folder], tmp_path / "report").parent)
    panel = page.locator(".errors")
    panel.locator("summary").click()
    for view, key in ("Signs", "label"), ("Signers", "signer"):
        panel.get_by_role("button", name=view).click()
        groups = {
            getattr(row, key): [r.rank == 1 for r in rows if getattr(r, key) == getattr(row, key)]
            for row in rows
        }
        expected = [[name, str(len(hits)), f"{100 * fmean(hits):.1f}"] for name, hits in groups.items()]
        expect(panel.locator(".list tbody tr")).to_have_count(len(expected))
        panel.locator(".list th button").first.click()
        assert [[cell.strip() for cell in line[:3]] for line in lines(panel)] == expected
    panel.get_by_role("button", name="Confusions").click()
    expect(panel.locator(".list")).to_contain_text("Guessed")
    click(page, "Show more")
    shown = {(line[0], line[1], clip) for line in lines(panel) for clip in line[3].split()}
    assert shown == {(row.label, row.predicted, row.id) for row in rows if row.rank > 1}
    panel.get_by_role("button", name="Missed by all").click()
    expect(panel.locator(".list code")).to_have_text([f"{n:05}" for n in range(250, 258)])


def test_a_wrong_clip_plays_beside_its_true_and_its_guessed_sign(browser, runs, tmp_path):
    """The clip is a span of a long recording, and the guessed sign's example is in no browser's codec."""
    root, out = tmp_path / "my #1 data", tmp_path / "report"
    root.mkdir()
    rng = np.random.default_rng(0)
    for name, frames in ("long 100%.mp4", 100), ("a.mp4", 10), ("b.flv", 10):
        write_video(root / name, rng.integers(0, 255, (frames, 32, 32, 3), np.uint8), fps=25)
    table = "path,label,split,start,end\na.mp4,a,train,,\nb.flv,b,train,,\nlong 100%.mp4,a,test,2,2.4\n"
    (root / "clips.csv").write_text(table)
    manifest = load_manifest("csv", root / "clips.csv", protocol="official")
    (tmp_path / "theirs.csv").write_text(f"id,predicted\n{manifest.split('test')[0].id},b\n")
    import_predictions(tmp_path / "theirs.csv", manifest, name="net", output=runs.folder)

    def play(*flags):
        assert (
            run(["report", str(runs.folder), "--out", str(out), "--root", str(root / "clips.csv"), *flags])
            == 0
        )
        page.goto((out / "leaderboard.html").as_uri())
        page.locator(".errors summary").click()
        page.locator(".play").click()
        expect(page.locator("dialog figcaption")).to_have_text(
            ["The clip", "True sign: a", "Guessed sign: b"]
        )
        for video in page.locator("video").element_handles()[:2]:
            while not video.evaluate("v => v.error || v.played.length"):
                page.wait_for_timeout(30)
            assert video.evaluate("v => [v.error, v.videoWidth > 0]") == [None, True]
        return page.locator("video").first

    page = browser.new_page()
    assert play("--copy-videos").evaluate("v => v.duration") == pytest.approx(0.4)
    assert len(list(out.rglob("*.mp4"))) == page.locator("video").count() == 3
    clip = play()
    page.wait_for_timeout(700)
    assert 1.95 <= clip.evaluate("v => v.currentTime") < 3
    expect(page.locator("dialog figure").last).to_contain_text("--copy-videos")
    assert list(out.rglob("*.mp4")) == []
    page.close()
    (root / "clips.csv").write_text(table.replace("a,test", "b,test"))
    with pytest.raises(InputError, match="no video of a scored clip"):
        write_report([runs.folder], out, roots=[root / "clips.csv"])


def test_the_filter_finds_a_run_and_survives_back(visit, sweep):
    page = visit(sweep)
    page.get_by_role("searchbox").fill("runs/run-6/")
    assert top1(page) == [76.4]
    page.goto("about:blank")
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("runs/run-6/")
    assert top1(page) == [76.4]


def test_printed_upright_it_keeps_every_column_and_the_heat_maps_colours(visit, sweep):
    page = visit(sweep, color_scheme="dark")
    titles = page.locator(".ranking th button").all_text_contents()
    fill = page.locator(".heat td.leader").evaluate("cell => getComputedStyle(cell).backgroundColor")
    pages = PdfReader(io.BytesIO(page.pdf(format="A4"))).pages
    printed = "".join("".join(page.extract_text() for page in pages).split())
    assert [title for title in [*titles, "Some GPU"] if title.replace(" ", "") not in printed] == []
    colours = {
        "rgb({}, {}, {})".format(*(round(255 * part) for part in parts))
        for parts, operator in pages[0].get_contents().operations
        if operator == b"rg"
    }
    assert fill in colours
    page.set_viewport_size({"width": 700, "height": 900})  # A4 less its margins
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.evaluate("document.documentElement.scrollWidth") == 700


def test_on_a_phone_rows_that_differ_late_can_be_told_apart(visit, runs, tmp_path):
    for n in range(3):
        recipe = {"name": "strong", **{f"setting_{key}": n > 0 for key in range(6)}, "z": n}
        runs.add(range(100 + n), config={"recipe": recipe})
    page = visit(write_report([runs.folder], tmp_path / "out").parent, viewport={"width": 375, "height": 700})
    assert len(set(page.locator(".model small").all_inner_texts())) == 3
    for setup in page.locator(".model small").all():
        assert len(setup.inner_text()) < 70
        assert setup.evaluate("text => text.scrollHeight <= text.clientHeight + 1")
