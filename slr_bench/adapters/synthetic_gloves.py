"""Rendered signers in coloured gloves, as in LSA64, for the glove tracker and `model=hmm_gmm`.

Every place goes with every movement and every handshape, and all movements share their first and last
point. So position, movement and handshape each tell one thing about a sign, and only all three name it.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from slr_bench.adapters.avatar import Avatar, Handshape, Point
from slr_bench.adapters.listing import Listing
from slr_bench.adapters.own_data import list_csv
from slr_bench.adapters.spec import OUR_LICENCE, DatasetSpec
from slr_bench.adapters.synthetic import Clips, render_once
from slr_bench.video.pictures import Pixels

_VERSION = 1  # raise it when the pictures change
_SIGNERS = ["train"] * 10 + ["val"] * 4 + ["test"] * 8
_PLACES = {"head": (-0.7, -0.45), "chest": (-0.5, 0.1)}
_HALF_WAVES = {"line": 0, "arc": 1, "wave": 2}  # sideways, on the way down
_SHAPES: tuple[Handshape, ...] = ("open", "point")
_MAGENTA, _RED, _GREEN = np.array([(235, 40, 125), (250, 45, 45), (70, 240, 80)])
_IN_THE_LAP, _OUT_OF_SIGHT, _BASE = np.array([(0.55, 0.85), (0.55, 1.8), (0.15, 0.3)])


class Sign(NamedTuple):
    place: str
    movement: str
    shape: Handshape
    left: str = ""  # "mirrored", or held still as a "base"; otherwise the left hand is idle


SIGNS = (
    *(Sign(*parts) for parts in product(_PLACES, _HALF_WAVES, _SHAPES)),
    # Each of these differs from a one-handed sign in the left hand alone.
    *(Sign("chest", "arc", shape, "mirrored") for shape in _SHAPES),
    *(Sign("chest", "line", shape, "base") for shape in _SHAPES),
)


def _sign(avatar: Avatar, sign: Sign, idle: Point, rng: np.random.Generator) -> Iterator[Pixels]:
    avatar = replace(avatar, tilt=avatar.tilt + rng.normal(0, 8))
    count = round(28 / avatar.speed * rng.uniform(0.9, 1.1))
    progress = np.linspace(-0.1, 1.1, count).clip(0, 1) ** rng.uniform(0.8, 1.25)  # held at both ends
    path = np.column_stack(
        [-0.2 * np.sin(np.pi * _HALF_WAVES[sign.movement] * progress), 0.5 * (progress - 0.5)]
    )
    right = _PLACES[sign.place] + rng.uniform(0.8, 1.2) * path
    left = {"mirrored": right * (-1, 1), "base": _BASE}.get(sign.left, idle)
    # Each hand misses its place a little, and then drifts.
    right, left = (
        hand + rng.normal(0, 0.06, 2) + rng.normal(0, 0.008, (count, 2)).cumsum(0) for hand in (right, left)
    )
    shapes: tuple[Handshape, Handshape] = sign.shape, sign.shape if sign.left == "mirrored" else "fist"
    return (avatar.draw(*hands, shapes) for hands in zip(right, left, strict=True))


def _signs(avatar: Avatar, rng: np.random.Generator) -> Clips:
    redness, light = rng.random(), rng.uniform(0.6, 1)
    right, left = (
        tuple((light * colour).astype(int).tolist())
        for colour in (redness * _RED + (1 - redness) * _MAGENTA, _GREEN)
    )
    avatar = replace(avatar, gloves=(right, left), tilt=rng.normal(0, 10))
    for sign in SIGNS:
        idle = _IN_THE_LAP if rng.random() < 0.5 else _OUT_OF_SIGHT
        yield "-".join(filter(None, sign)), _sign(avatar, sign, idle, rng)


def ensure_rendered() -> Path:
    """The dataset's table, in the cache. The videos are rendered on first use."""
    return render_once(f"synthetic_gloves/v{_VERSION}", _SIGNERS, _signs)


def _list() -> Listing:
    return list_csv(ensure_rendered())


SPECS = {
    "synthetic_gloves": DatasetSpec(_list, family="synthetic_gloves", licence=OUR_LICENCE, synthetic=True)
}
