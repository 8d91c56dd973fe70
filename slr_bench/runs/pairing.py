"""Decide which runs are fused with which, and refuse those whose fusion would leak or mean nothing."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from slr_bench.console import console
from slr_bench.errors import InputError
from slr_bench.reports.finding import runs_by_name
from slr_bench.reports.grouping import Seeds, group_runs
from slr_bench.reports.partition import partition
from slr_bench.reports.runs import Run, load_runs
from slr_bench.results.record import RECORD_FILE, read_record
from slr_bench.results.scores import SCORES_FILE
from slr_bench.storage import value_digest

_LEAK = "One may have been trained on the other's test clips."


def pair_runs(folders: Sequence[Path], *, stem: str) -> list[list[Run]]:
    """The parts of each fusion: one for every fold and seed. A lone setting's seeds are fused together.

    `stem` stands between the dataset and the digest in the names of the fusions that are to be made.
    """
    runs, texts = _candidates(list(map(_located, folders)), stem)
    if tuned := [run for run in runs if run.split == "val"]:
        console.print(f"{tuned[0].record.name} was not scored on test, so only validation clips are fused.")
        runs = [replace(run, test=tuned[0].test) for run in runs]
    for run in runs:
        _check_same_task(runs[0], run)
    for of_fold in partition(runs, lambda run: run.record.data.fold):
        for run in of_fold:
            _check_same_clips(of_fold[0], run, texts)
    rows = [seeds for table in group_runs(runs) for seeds in table]
    rows.sort(key=lambda seeds: (seeds[0][0].settings.get("model.name"), value_digest(seeds[0][0].settings)))
    for seeds in rows:
        _check_same_folds(rows[0], seeds)
    if len(rows) == 1:
        rows = [[folds] for folds in rows[0]]
    if len(rows) == 1 and len(runs) > 1:
        raise InputError(
            f"{runs[0].folder} and {runs[1].folder} are different folds of one model. {_LEAK} Add another "
            "model's runs on the same folds, or pool these with slr-bench report."
        )
    if len(rows) == 1:
        raise InputError(f"{runs[0].folder} is the only run to fuse. Give two or more different runs.")
    most = max(rows, key=len)
    for seeds in rows:
        if len(seeds) not in (1, len(most)):
            raise InputError(
                f"The setting of {most[0][0].folder} has {len(most)} seeds, and that of {seeds[0][0].folder} "
                f"has {len(seeds)}. Give each setting the same number of seeds, or one."
            )
    return [
        [seeds[seed % len(seeds)][fold] for seeds in rows]
        for seed in range(len(most))
        for fold in range(len(most[0]))
    ]


def _located(folder: Path) -> Path:
    """A fusion's command gives its parts by their own names, whatever their folders are called now."""
    found = None if folder.exists() else runs_by_name(folder.parent).get(folder.name)
    return found.folder if found else folder


def _is_fusion(folder: Path, stem: str) -> bool:
    try:
        return bool(read_record(folder).parts)
    except InputError:
        return bool(re.fullmatch(f".+-{re.escape(stem)}-[0-9a-f]{{10}}", folder.name))


def _candidates(folders: Sequence[Path], stem: str) -> tuple[list[Run], list[str]]:
    """A run that is named must be fit to fuse. In a folder, what is plainly not meant is passed over."""
    named = {folder.resolve() for folder in folders if (folder / RECORD_FILE).exists()}
    for folder in sorted(named):
        if (record := read_record(folder)).status != "finished" or record.task != "classification":
            what = f"a {record.task} run" if record.status == "finished" else record.status
            raise InputError(f"{folder} is {what}. Only finished classification runs can be fused.")
        if "corruption" in record.config:
            raise InputError(f"{folder} was scored on corrupted clips, and cannot be fused. Leave it out.")
    found = load_runs(folders)
    # A damaged fusion is no part, and must not stand in the way of being made again.
    if causes := [cause for at, cause in found.left_out if at.resolve() in named or not _is_fusion(at, stem)]:
        raise InputError("\n".join(causes))
    runs, names = [], {read_record(folder).name for folder in named}
    for record in found.unscored:
        state = "has scored no clips" if record.status == "finished" else f"is {record.status}"
        if record.name in names:
            raise InputError(
                f"{record.name} {state}. Repeat its slr-bench train command with trainer.score_test=true."
            )
        console.print(f"Passed over {record.name}, which {state}.")
    for run in found.runs:
        if run.record.name not in names and (run.record.parts or run.record.task != "classification"):
            kind = "a fusion; name it to fuse it again" if run.record.parts else f"a {run.record.task} run"
            console.print(f"Passed over {run.record.name}, which is {kind}.")
            continue
        if "imported" in run.settings:
            raise InputError(
                f"{run.folder} holds imported predictions, and so no {SCORES_FILE} with every class's score. "
                "Leave it out."
            )
        runs.append(run)
    # A folder's runs for tuning must not cost its finished ones their test scores.
    if any(run.split == "test" for run in runs) and all(
        r.split == "test" for r in runs if r.record.name in names
    ):
        for run in filter(lambda run: run.split == "val", runs):
            console.print(f"Passed over {run.record.name}, which was not scored on test; name it to fuse it.")
        runs = [run for run in runs if run.split == "test"]
    if not runs:
        raise InputError(f"{', '.join(map(str, folders))} holds no run to fuse. Give finished runs.")
    return runs, found.texts


def _check_same_task(first: Run, second: Run) -> None:
    ours, theirs, pair = first.record.data, second.record.data, f"{first.folder} and {second.folder}"
    a, b = (
        f"{data.name}, {data.protocol} protocol" + f" with {data.folds} folds" * (data.folds > 1)
        for data in (ours, theirs)
    )
    if a != b:
        leak = f" {_LEAK}" if ours.name == theirs.name else ""
        raise InputError(f"{pair} have different splits ({a}; {b}).{leak} Give runs on the same one.")
    if odd := set(ours.classes) ^ set(theirs.classes):
        raise InputError(
            f"{pair} have different classes: only one has {min(odd)!r}. Give runs on the same classes."
        )


def _check_same_clips(first: Run, second: Run, texts: list[str]) -> None:
    pair = f"{first.folder} and {second.folder}"
    remedy = (
        "Score both on one copy of the data, with the same split: slr-bench evaluate run=RUN dataset.root=..."
    )
    if bool(len(first.val.id)) != bool(len(second.val.id)):
        raise InputError(
            f"Only one of {pair} has validation clips, and the other may have been trained on them. Give "
            "runs that all have the same validation split, or that all have none."
        )
    for split, ours, theirs in ("val", first.val, second.val), ("test", first.test, second.test):
        if len(odd := np.setxor1d(ours.keys(), theirs.keys()) >> 32):
            raise InputError(
                f"{pair} have different {split} clips: {len(np.unique(odd)):,} are in only one or have two "
                f"labels, such as {texts[odd[0]]!r}. {remedy}"
            )
    if first.split == "test" and first.record.data.test_digest != second.record.data.test_digest:
        raise InputError(f"{pair} have test clips of the same names, but other bytes or spans. {remedy}")


def _check_same_folds(first: Seeds, second: Seeds) -> None:
    ours, theirs = (", ".join(str(run.record.data.fold) for run in seeds[0]) for seeds in (first, second))
    if ours != theirs:
        raise InputError(
            f"{first[0][0].folder} and {second[0][0].folder} come with different folds ({ours} against "
            f"{theirs}). Across folds, {_LEAK.lower()} Give every setting and seed the same folds."
        )
