"""Make the run folder of a late fusion from its parts' folders. It needs neither the data nor torch."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from slr_bench import __version__
from slr_bench.errors import InputError
from slr_bench.reports.board import slug
from slr_bench.reports.finding import runs_by_name
from slr_bench.reports.runs import Run
from slr_bench.reports.settings import model_name, sampling_of, views_of
from slr_bench.results.calibration import Scores
from slr_bench.results.fusion import equal_fusion, fit_fusion, held_out_top1
from slr_bench.results.predictions import PREDICTIONS_FILE, Prediction, read_predictions
from slr_bench.results.record import Cost, Part, Record, write_record
from slr_bench.results.scores import SCORES_FILE, ranks_of, read_scores, write_scored
from slr_bench.runs.bundling import Held, bundle, keeps_model, model_of
from slr_bench.runs.naming import run_name
from slr_bench.runs.pairing import pair_runs
from slr_bench.runs.provenance import commit_of, now
from slr_bench.storage import value_digest

DEFAULT_NAME = "fusion"


class Fused(NamedTuple):
    folder: Path
    record: Record
    parts: list[Run]
    why_no_model: list[str]  # empty if its folder is a model
    held_out: float | None  # of a fusion with no test scores: see `held_out_top1`


def fuse_runs(
    folders: Sequence[Path], *, output: Path | None = None, name: str = DEFAULT_NAME
) -> list[Fused]:
    """One fusion for each fold and seed of the runs in or under `folders`, by default beside its parts."""
    if not name.strip():
        raise InputError("The fusion's name is empty. Give the name that its row should have.")
    groups = pair_runs(folders, stem=_stem(name))
    models = {}
    for parts in groups:  # so that a fault in the last fold leaves no half of a row behind
        for run in parts:
            _read(run, run.record.data.classes)
            models[run.folder] = model_of(run)
    output = output or groups[0][0].folder.resolve().parent
    earlier = {name: at for name, (at, _) in runs_by_name(output).items() if at.parent == output}
    return [_fuse(parts, [models[run.folder] for run in parts], output, name, earlier) for parts in groups]


def _stem(name: str) -> str:
    return slug(name) or DEFAULT_NAME


def _fuse(
    runs: list[Run], models: list[Held | str], output: Path, name: str, earlier: dict[str, Path]
) -> Fused:
    """It takes a moment, so it is done every time, which also mends a fusion whose files are damaged."""
    # Parts may have been trained on different clips. The fusion is marked as partial if any of them is.
    data = max((run.record.data for run in runs), key=lambda data: len(data.absent))
    answers, tables = zip(*(_read(run, data.classes) for run in runs), strict=True)
    index = {label: number for number, label in enumerate(data.classes)}
    labels = np.array([index[row.label] for row in answers[0]])
    val = np.array([row.split == "val" for row in answers[0]])
    on_val = [table[val] for table in tables], labels[val]
    fusion = fit_fusion(*on_val) if val.any() else equal_fusion(len(runs))
    table = fusion(tables)
    rows = [
        clip[0]._replace(
            predicted=data.classes[scores.argmax()],
            rank=int(rank),
            score=round(float(np.exp(scores.max())), 6),
            seen_signer=any(row.seen_signer for row in clip) or clip[0].seen_signer,
            repeats_train=any(row.repeats_train for row in clip),
        )
        for *clip, scores, rank in zip(*answers, table, ranks_of(labels, table), strict=True)
    ]

    seeds = list(dict.fromkeys(run.seed for run in runs))
    config = {
        "seed": seeds[0] if len(seeds) == 1 else "+".join(map(str, seeds)),
        "dataset": {"name": data.name, "protocol": data.protocol, "fold": data.fold},
        "model": {"name": name},
        # The same for every fold and seed, so that they make one row.
        "fusion": {
            "parts": list(map(_label, runs)),
            "settings": value_digest([r.settings for r in runs])[:12],
            **({} if val.any() else {"weights": "equal"}),
        },
    }
    names = [run.record.name for run in runs]
    parts = [
        Part(name=run.record.name, temperature=temperature, weight=weight, models=_models(run.record))
        for run, temperature, weight in zip(runs, *fusion, strict=True)
    ]
    record = Record(
        # A part keeps its name once it is scored on test, and a fusion for tuning must not replace that one.
        name=run_name(data.name, _stem(name), identity=[config, names, *["val"] * bool(val.all())]),
        status="finished",
        config=config,
        command=shlex.join(["slr-bench", "fuse", *names, *(["--name", name] * (name != DEFAULT_NAME))]),
        date=now(),
        commit=commit_of(Path.cwd()),
        data=data.model_copy(
            update={"padding": 0.0, "no_person": max(r.record.data.no_person for r in runs)}
        ),
        parts=parts,
        cost=_cost(runs),
        environment=_environment(runs),
    )
    folder = earlier.get(record.name, output / record.name)  # its folder may have been renamed
    folder.mkdir(parents=True, exist_ok=True)
    record.metrics = write_scored(folder, rows, table)
    write_record(folder, record)
    lacking = [model for model in models if isinstance(model, str)]
    if not lacking:
        bundle(folder, record, runs, [model for model in models if isinstance(model, Held)])
    elif keeps_model(folder, record):
        lacking = []
    held_out = held_out_top1(*on_val) if val.all() and len(val) > 1 else None
    return Fused(folder, record, runs, lacking, held_out)


def _read(run: Run, classes: Sequence[str]) -> tuple[list[Prediction], Scores]:
    """A part's val and then its test rows, by id, with their scores [rows, classes] in the order given."""
    rows = [row for row in read_predictions(run.folder) if row.split in ("val", run.split)]
    rows.sort(key=lambda row: (row.split != "val", row.id))
    scores, own = read_scores(run.folder), run.record.data.classes
    index = {label: number for number, label in enumerate(own)}
    if all(row.label in index and np.shape(scores.get(row.id, ())) == (len(own),) for row in rows):
        table = np.stack([scores[row.id] for row in rows])
        labels = np.array([index[row.label] for row in rows])
        if np.isfinite(table.max(1)).all() and ranks_of(labels, table).tolist() == [row.rank for row in rows]:
            return rows, table[:, [index[label] for label in classes]]
    raise InputError(
        f"{run.folder / SCORES_FILE} does not give the ranks in {PREDICTIONS_FILE}, so one is from another "
        "run. Copy both again, or repeat the run."
    )


def _label(run: Run) -> str:
    settings = run.settings
    if run.record.parts:
        return f"({' + '.join(settings['fusion.parts'])})"
    return f"{model_name(settings)} {sampling_of(settings)}".strip()


def _environment(runs: list[Run]) -> dict[str, str]:
    used = {name for run in runs for name in run.record.environment.get("precision", "").split("+") if name}
    return {"slr_bench": __version__} | ({"precision": "+".join(sorted(used))} if used else {})


def _models(record: Record) -> list[str]:
    return [model for part in record.parts for model in part.models] or [record.name]


def _cost(runs: list[Run]) -> Cost | None:
    """Of running every part in turn on one clip. Unknown if a part's is, or if a model would count twice."""
    costs = [(cost, views_of(run.settings) or 1) for run in runs if (cost := run.record.cost)]
    models = [model for run in runs for model in _models(run.record)]
    if len(costs) < len(runs) or len(set(models)) < len(models):
        return None

    def total(name: str, *, per_view: bool = False) -> float:
        """0, which stands for not measured, if a part was not."""
        values = [(getattr(cost, name) or 0) * (views if per_view else 1) for cost, views in costs]
        return sum(values) if all(values) else 0

    return Cost(
        device=" + ".join(dict.fromkeys(cost.device for cost, _ in costs)),
        devices=max(cost.devices for cost, _ in costs),
        parameters=int(total("parameters")),
        gflops=total("gflops", per_view=True) or None,
        latency_ms=total("latency_ms", per_view=True) or None,
        peak_memory_mb=max(cost.peak_memory_mb for cost, _ in costs),
        train_seconds=total("train_seconds"),
        clips_per_second=0,
        data_wait_share=0,
    )
