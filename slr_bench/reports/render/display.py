"""The words that all formats share."""

from collections import Counter
from collections.abc import Sequence

from slr_bench.plugins import TARGET
from slr_bench.reports.board import Table
from slr_bench.reports.rows import PLAIN_PRECISION, Row
from slr_bench.reports.stats.uncertainty import Score

BEST = "★"
TIED = "≈"
LEGEND = (
    f"{TIED} tied with the pick, or else with the leader: the gap could be chance (paired test, 5% level, "
    f"corrected for the number of rows). {BEST} the model's best setting on validation; equal scores are "
    "parted by loss, then by cost. Sampling is frames × interval."
)
PUBLISHED_NOTE = (
    "As reported by their authors on the whole dataset. They were not reproduced here and are not ranked "
    "with the runs above. Second-hand scores were copied from another work and not confirmed at their source."
)
FEW_SEEDS = "Seeds are too few to tell how much of a gap is luck in training."
FUSION_NOTE = "A fusion has no validation score: its weights were fitted to those clips."
TUNED_FUSION_NOTE = "A fusion's score here is optimistic: its weights were fitted to these validation clips."
EQUAL_FUSION_NOTE = "A fusion of runs that have no validation split gives them equal weights."
EXAMPLES_NOTE = "Evenly spaced from the best output to the worst, in the row's first run."


def percent(fraction: float) -> str:
    return f"{100 * fraction:.1f}"


def bounds(score: Score) -> str:
    return f"{percent(score.low)}–{percent(score.high)}"


def with_bounds(score: Score) -> str:
    return f"{percent(score.value)} ({bounds(score)})"


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "es" if noun.endswith("s") else "s")


def setup(row: Row) -> list[str]:
    """What, beside model and sampling, a reader must know to compare the row."""
    weights = "no pre-training" if row.weights == "none" else row.weights and f"from {row.weights}"
    if "evaluated" in row.settings:
        state = "the unfinished " * bool(row.settings.get("unfinished"))
        weights = f"evaluation of {state}{row.settings['evaluated']}"
    onnx = f"ONNX {row.settings['onnx']}" if "onnx" in row.settings else None
    probe = "linear probe" if row.settings.get("trainer.probe") else None
    window = None if row.frames else row.settings.get("sampler.frames")  # of a sentence, for an RGB model
    pose = any(key.startswith("pose.") for key in row.settings)
    reads = "keypoints" if pose else window and f"windows of {window} frames"
    fused = f"of {' + '.join(row.settings['fusion.parts'])}" if row.fused else None
    code = {section: row.settings.get(f"{section}.{TARGET}") for section in ("loss", "optimizer", "dataset")}
    parts = [
        row.settings.get("model.library"),
        reads,
        fused,
        weights,
        onnx,
        probe,
        row.recipe and f"{row.recipe} recipe",
        *(f"{section} {target}" for section, target in code.items() if target),
        row.views and counted(row.views, "view"),
    ]
    return [part for part in parts if part] + row.differences


def shared_setup(rows: Sequence[Row]) -> list[str]:
    return [part for part in setup(rows[0]) if all(part in setup(row) for row in rows)]


def brief_setups(rows: Sequence[Row]) -> list[list[str]]:
    """Of a long list of settings, each row keeps its rarest, and those that part it from its namesakes."""
    counts = Counter(part for row in rows for part in row.differences)

    def brief(row: Row) -> list[str]:
        if len(row.differences) <= 3:
            return setup(row)
        rarest = sorted(row.differences, key=counts.__getitem__)
        kept = set(rarest[:2])
        for other in rows:
            if row_name(other) == row_name(row) and kept <= set(other.differences):
                kept.update([part for part in rarest if part not in other.differences][:1])
        cut = set(rarest) - kept
        return [part for part in setup(row) if part not in cut] + [f"{len(cut)} more"] * bool(cut)

    return list(map(brief, rows))


def shared_flags(rows: Sequence[Row]) -> list[str]:
    return [flag for flag in rows[0].flags if all(flag in row.flags for row in rows)]


def facts(row: Row) -> list[str]:
    """Of the row's runs, and no setting: their studies and labels, and an unusual precision."""
    precision = row.precision if len(row.precision) == 1 else []  # a mix is among the flags
    return [
        *(f"study {name}" for name in row.studies),
        *(name for name in precision if name != PLAIN_PRECISION),
        *(f"label {text}" for text in row.labels),
    ]


def repeats(row: Row) -> list[str]:
    """Such as "3 seeds, sd 1.2"."""
    spreads = ("seed", row.seeds, row.seed_sd), ("fold", row.folds, row.fold_sd)
    return [f"{counted(number, noun)}, sd {percent(sd)}" for noun, number, sd in spreads if sd is not None]


def row_name(row: Row) -> str:
    return f"{row.model} {row.sampling}".strip()


def marks(row: Row) -> str:
    return BEST * row.best_on_val + TIED * (row.verdict == "tie")


def leader_word(table: Table) -> str:
    return "leader" if table.pick is None else "pick"


def verdict(table: Table, row: Row) -> str:
    return {"tie": f"{TIED} tie", "leader": leader_word(table)}.get(row.verdict, row.verdict)


def gap(table: Table, row: Row) -> str:
    """From the leader's score."""
    return signed(row.score.value - table.leader.score.value)


def signed(fraction: float) -> str:
    return ("−" if fraction < 0 else "+" if fraction else "") + percent(abs(fraction))


def gap_with_bounds(value: float, low: float, high: float) -> str:
    return f"{signed(value)} ({signed(low)}, {signed(high)})"


def split_word(table: Table) -> str:
    return "validation" if table.split == "val" else "test"


def score_title(table: Table) -> str:
    """A column that is copied into a paper must not pass validation scores off as test scores."""
    return f"Val {table.metric.word}" if table.split == "val" else table.metric.title


def size(table: Table) -> str:
    return counted(table.clips, f"{split_word(table)} {table.metric.noun}")


def extent(table: Table) -> str:
    runs = sum(len(row.runs) for row in table.rows)
    classes = [counted(table.classes, "class")] if table.classes else []
    return ", ".join([size(table), *classes, counted(runs, "run")])


def notes(table: Table) -> list[str]:
    direction = [f"Lower {table.metric.title} is better."] if table.metric.sign < 0 else []
    fitted = FUSION_NOTE if table.split == "test" else TUNED_FUSION_NOTE
    fusions = (
        EQUAL_FUSION_NOTE if "fusion.weights" in row.settings else fitted for row in table.rows if row.fused
    )
    return direction + table.notes + list(dict.fromkeys(fusions))


def span(table: Table) -> tuple[float, float]:
    """From the lowest bound to the highest. Never empty, though perfect sentences have no spread."""
    low = min(row.score.low for row in table.rows)
    return low, max(low + 0.001, *(row.score.high for row in table.rows))
