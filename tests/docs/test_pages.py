"""The manual agrees with the repository."""

import re
import runpy
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

import yaml
from markdown_it import MarkdownIt

import slr_bench

ROOT = Path(__file__).parents[2]


@cache
def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def anchors(page):
    """As GitHub makes them."""
    found = tokens(page)
    titles = (found[place + 1].content for place, token in enumerate(found) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def broken_links(page):
    inline = (child for token in tokens(page) for child in token.children or ())
    for link in filter(None, (token.attrGet("href") or token.attrGet("src") for token in inline)):
        scheme, _, path, _, anchor = urlsplit(link)
        target = page.parent / unquote(path) if path else page
        if not scheme and not (target.exists() and (not anchor or anchor in anchors(target.resolve()))):
            yield link


def test_a_broken_link_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# A `run`'s folder\n\n|a|\n|-|\n|[1](#a-runs-folder) [2](page.md#gone) ![3](gone.png)|")
    assert list(broken_links(page)) == ["page.md#gone", "gone.png"]


def test_relative_links_and_their_anchors_exist():
    patterns = "*.md", "docs/*.md", "datasets/*/README.md", "experiments/*/README.md"
    pages = [page for pattern in patterns for page in ROOT.glob(pattern)]
    assert ROOT / "docs/datasets.md" in pages
    assert [f"{page.relative_to(ROOT)}: {link}" for page in pages for link in broken_links(page)] == []


def test_the_page_of_settings_is_current():
    script = runpy.run_path(str(ROOT / "docs/write_settings.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["page"](), "run python docs/write_settings.py"


def test_the_citation_is_of_this_version():
    assert yaml.safe_load((ROOT / "CITATION.cff").read_bytes())["version"] == slr_bench.__version__
