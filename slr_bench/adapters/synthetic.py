"""The built-in dataset: rendered signers, written as MP4 files and a table like a user's own.

Each of three hand paths is signed in two directions, slowly or quickly. A sign starts at a random point of
its closed path, so one frame tells the path and nothing else: no model can expect over 25% from it.
"""

import csv
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from slr_bench.adapters.avatar import Avatar, Handshape, Point
from slr_bench.adapters.listing import Listing
from slr_bench.adapters.own_data import list_csv
from slr_bench.adapters.spec import OUR_LICENCE, DatasetSpec
from slr_bench.console import progress_bar
from slr_bench.generated import ensure_generated
from slr_bench.storage import cache_path, replacing
from slr_bench.video.pictures import Pixels
from slr_bench.video.writing import write_video

FPS = 25
_VERSION = 1  # raise it when the pictures change
_SIGNERS = ["train"] * 16 + ["val"] * 4 + ["test"] * 8
_PATHS = ("circle", "triangle", "wheels")
_DIRECTIONS = {"out": 1, "in": -1}
_TURNS = {"slow": 1.0, "quick": 2.25}
_TRIANGLE = np.array([(-0.4, -0.75), (-0.75, 0.2), (0.3, 0.1), (-0.4, -0.75)])  # temple, side, chest
_RESTING_LEFT = np.array([0.55, 0.8])

Clips = Iterator[tuple[str, Iterator[Pixels]]]  # each clip's label and frames


def _hands(path: str, turn: float) -> tuple[Point, Point, tuple[Handshape, Handshape]]:
    """The right hand, the left hand and their shapes, `turn` of the way round the path."""
    ring = np.array([-np.sin(2 * np.pi * turn), -np.cos(2 * np.pi * turn)])
    if path == "circle":
        return np.array([-0.25, 0.15]) + 0.42 * ring, _RESTING_LEFT, ("open", "fist")
    if path == "wheels":
        right = np.array([-0.52, 0.05]) + 0.36 * ring
        return right, right * (-1, 1), ("fist", "fist")
    corner, along = divmod(3 * (turn % 1), 1)
    eased = along * along * (3 - 2 * along)  # the hand lingers at each corner
    return (
        (1 - eased) * _TRIANGLE[int(corner)] + eased * _TRIANGLE[int(corner) + 1],
        _RESTING_LEFT,
        ("point", "fist"),
    )


def _sign(avatar: Avatar, path: str, turns: float, rng: np.random.Generator) -> Iterator[Pixels]:
    start, offset = rng.random(), rng.uniform(-0.06, 0.06, 2)
    for progress in np.linspace(0, 1, round(32 / avatar.speed * rng.uniform(0.95, 1.05))):
        right, left, shapes = _hands(path, start + turns * progress)
        yield avatar.draw(right + offset, left + offset, shapes)


def _signs(avatar: Avatar, rng: np.random.Generator) -> Clips:
    for path, direction, pace in product(_PATHS, _DIRECTIONS, _TURNS):
        yield f"{path}-{direction}-{pace}", _sign(avatar, path, _DIRECTIONS[direction] * _TURNS[pace], rng)


def ensure_rendered() -> Path:
    """The dataset's table, in the cache. The videos are rendered on first use."""
    return render_once(f"synthetic/v{_VERSION}", _SIGNERS, _signs)


def render_once(
    name: str, splits: Sequence[str], signs: Callable[[Avatar, np.random.Generator], Clips]
) -> Path:
    """The table of the cache folder `name`, with one signer for each entry of `splits`."""
    folder = cache_path(name)
    table = folder / "clips.csv"

    def render() -> None:
        with (
            replacing(table) as temporary,
            temporary.open("w", newline="", encoding="utf-8") as file,
            progress_bar() as progress,
        ):
            rows = csv.writer(file)
            rows.writerow(["path", "label", "signer", "split"])
            for number, split in enumerate(progress.track(splits, description="Rendering signers")):
                rng, signer = np.random.default_rng(number), f"avatar{number:02}"
                for label, frames in signs(Avatar.random(rng), rng):
                    video = folder / f"{signer}_{label}.mp4"
                    write_video(video, frames, fps=FPS)
                    rows.writerow([video.name, label, signer, split])

    ensure_generated(folder, render)
    return table


def _list() -> Listing:
    return replace(list_csv(ensure_rendered()), fps=FPS)


SPECS = {"synthetic": DatasetSpec(_list, family="synthetic", licence=OUR_LICENCE, synthetic=True)}
