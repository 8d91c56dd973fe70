"""Photograph a leaderboard for the README: `python benchmarks/screenshot.py PATH/leaderboard.html`."""

import argparse
import shutil
from pathlib import Path

from playwright.sync_api import sync_playwright


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", type=Path)
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[1] / "docs" / "leaderboard.png")
    arguments = parser.parse_args()
    if not (chromium := shutil.which("chromium")):
        parser.error("chromium is not on PATH. Install it with your system's package manager.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 1240, "height": 960}, device_scale_factor=1.5)
        page.goto(arguments.page.resolve().as_uri())
        page.screenshot(path=arguments.out)
    print(arguments.out)


if __name__ == "__main__":
    main()
