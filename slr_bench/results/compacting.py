"""A large table of scores in about a sixth of its size, with every prediction and rank as it was.

A clip's best scores stay exact. Each of the others becomes the middle of one of a few equal steps. The steps
are counted from the true label's score, so that no class crosses it, and rounding favours it as often as not.
"""

from collections.abc import Mapping, Sequence
from typing import Any, BinaryIO
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np

from slr_bench.results.calibration import Scores, Table, blocks

_BEST = 64
_STEPS = 24
_EXACT = 127  # in place of a count of steps


def write_compact(file: BinaryIO, table: Table, ranks: Sequence[int], **others: Any) -> None:
    """An .npz file with `others` and the arrays of `compact`. Its largest is never whole in memory."""
    exact, grids = [], []
    with ZipFile(file, "w", ZIP_DEFLATED) as archive:
        with archive.open("steps.npy", "w", force_zip64=True) as member:
            header = {"descr": "|i1", "fortran_order": False, "shape": (len(table), len(table[0]))}
            np.lib.format.write_array_header_1_0(member, header)
            for rows, scores in blocks(table):
                part = compact(scores, ranks[rows])
                member.write(part["steps"].tobytes())
                exact.append(part["exact"])
                grids.append(part["grid"])
        for name, array in {"exact": np.concatenate(exact), "grid": np.concatenate(grids), **others}.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array)


def compact(scores: Scores, ranks: Sequence[int]) -> dict[str, np.ndarray]:
    """`steps` int8 [clips, classes], the `exact` scores in reading order, and each clip's `grid` [3]."""
    ordered = np.sort(scores)[:, ::-1]
    own = np.take_along_axis(ordered, np.array(ranks)[:, None] - 1, 1)
    lowest = np.where(np.isfinite(scores), scores, np.inf).min(1, keepdims=True)
    cut = np.maximum(ordered[:, :_BEST][:, -1:], lowest)
    origin = np.clip(own, lowest, cut)
    step = np.maximum((cut - lowest) / _STEPS, 4 * np.spacing(np.maximum(abs(cut), abs(lowest))))
    kept = (scores >= cut) | (scores == origin) | np.isinf(scores)
    gaps = np.where(kept, 0, scores - origin)
    steps = np.where(kept, _EXACT, np.sign(gaps) * np.maximum(np.ceil(abs(gaps) / step), 1))
    return {"steps": steps.astype(np.int8), "exact": scores[kept], "grid": np.hstack([origin, step, cut])}


def expand(arrays: Mapping[str, np.ndarray]) -> Scores:
    """float32 [clips, classes]"""
    steps, grids = arrays["steps"], arrays["grid"]
    table = np.empty(steps.shape, np.float32)
    for rows, counts in blocks(steps):
        origin, step, cut = grids[rows].T[..., None]
        table[rows] = np.minimum(origin + (counts - np.sign(counts) / 2) * step, np.nextafter(cut, -np.inf))
    table[steps == _EXACT] = arrays["exact"]
    return table
