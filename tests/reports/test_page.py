import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from slr_bench.reports import write_report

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
